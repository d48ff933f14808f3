"""Register sparse digitised points of the scalp, as EEG and MEG record them, to a head surface."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import dots, from_twist, lengths, motion_rows, move, procrustes
from canthus.geometry.robust import geman_mcclure, robust_spread
from canthus.registration.bound import bound95_mm

FEWEST_POINTS = 30
_LEAST_NOISES_MM = (*np.geomspace(8, 1, 12), *[1.0] * 12)
_FIDUCIAL_SPREADS_MM = np.array([8.0, 3.0, 8.0])  # laboratories differ on the ear points far more than on the nasion
_MOST_FIDUCIAL_MM = np.array([22.0, 10.0, 22.0])
_MOST_SHAPE_MM = 1.0
_MOST_BOUND_MM = 4.0
_OFF_SCALP_MM = 6.0
_MOST_OFF_SCALP_SHARE = 0.15
_MOST_SCALE_ERROR = 0.03


@dataclass(frozen=True, eq=False)
class ScalpFit:
    surface_from_head: Floats
    """(4, 4), in millimetres."""
    distances_mm: Floats
    """From each digitised point to the surface."""
    fiducial_distances_mm: Floats
    bound95_mm: float
    """On the error at the middle of the digitised points."""
    scale: float
    shape_rms_mm: float
    doubts: tuple[str, ...] = ()
    """Reasons against it that lie in the inputs."""

    @property
    def reasons(self) -> list[str]:
        return [*self.doubts, *self._objections()]

    def _objections(self) -> Iterator[str]:
        if len(self.distances_mm) < FEWEST_POINTS:
            yield f"Only {len(self.distances_mm)} points were digitised, and a check needs {FEWEST_POINTS}."
        if self.shape_rms_mm > _MOST_SHAPE_MM:
            yield f"The head shapes differ by {self.shape_rms_mm:.1f} mm: a thick cap, or another person's MRI."
        if (off_share := np.mean(self.distances_mm > _OFF_SCALP_MM)) > _MOST_OFF_SCALP_SHARE:
            yield f"{off_share:.0%} of the points are over {_OFF_SCALP_MM:.0f} mm from the scalp."
        if abs(self.scale - 1) > _MOST_SCALE_ERROR:
            yield f"The two heads differ in size by {abs(self.scale - 1):.0%}."
        if (self.fiducial_distances_mm > _MOST_FIDUCIAL_MM).any():
            yield f"A digitised fiducial lies {self.fiducial_distances_mm.max():.0f} mm from the MRI's."
        if self.bound95_mm > _MOST_BOUND_MM:
            yield f"The points do not hold the pose firmly ({self.bound95_mm:.1f} mm); digitise the nose and brow too."


def _shape_rms_mm(points: Floats, normals: Floats, heights_mm: Floats) -> float:
    """The part of the residual that neighbouring points share, which the digitiser's noise is not."""
    residuals = normals * np.clip(heights_mm, -_OFF_SCALP_MM, _OFF_SCALP_MM)[:, None]
    others = Cloud(points).neighbours(points, 4)[1][:, 1:]
    return float(np.sqrt(max(dots(residuals[others], residuals[:, None]).sum() / max(others.size, 1), 0)))


def fit_scalp(points_mm: Floats, fiducials_mm: Floats, surface: Cloud, surface_fiducials_mm: Floats) -> ScalpFit:
    """Start from the fiducials (left, nasion, right), keep them as a weak pull, and fit point to plane."""
    surface_from_head = procrustes(fiducials_mm, surface_fiducials_mm, _FIDUCIAL_SPREADS_MM**-2.0)
    axes, precisions = np.tile(np.eye(3), (3, 1)), _FIDUCIAL_SPREADS_MM.repeat(3) ** -2.0
    for least_noise_mm in _LEAST_NOISES_MM:
        points, marks = move(surface_from_head, points_mm), move(surface_from_head, fiducials_mm)
        gaps_mm, nearest = surface.nearest(points)
        normals = surface.normals_at(surface.points[nearest])
        heights_mm = dots(surface.points[nearest] - points, normals)
        noise_mm = max(robust_spread(heights_mm, np.ones(len(points))), least_noise_mm)
        weights = geman_mcclure(gaps_mm, 4 * noise_mm) / noise_mm**2
        rows = motion_rows(points, normals)[:, :6]
        anchoring = motion_rows(marks.repeat(3, axis=0), axes)[:, :6]
        information = rows.T * weights @ rows + anchoring.T * precisions @ anchoring
        pull = weights * heights_mm @ rows + precisions * (surface_fiducials_mm - marks).ravel() @ anchoring
        surface_from_head = from_twist(np.linalg.solve(information, pull)) @ surface_from_head

    growing = motion_rows(points, normals) * np.sqrt(weights)[:, None]
    growth = np.linalg.lstsq(growing, heights_mm * np.sqrt(weights))[0][6]
    distances_mm = np.where(gaps_mm < 2 * surface.spacing, np.abs(heights_mm), gaps_mm)
    bound_mm = bound95_mm(np.linalg.inv(information), points.mean(axis=0))
    return ScalpFit(
        surface_from_head,
        distances_mm,
        lengths(marks - surface_fiducials_mm),
        bound_mm,
        1 + growth,
        _shape_rms_mm(points, normals, heights_mm),
    )
