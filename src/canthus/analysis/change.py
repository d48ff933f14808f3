"""What changed between two scans of one face."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from canthus.analysis.measure import Measurement
from canthus.analysis.measured import Measured
from canthus.analysis.shape import FaceShape
from canthus.analysis.superimpose import CORRELATION_AREA_MM2, Gap
from canthus.detection.face import Face
from canthus.errors import UsageError
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.mesh import vertex_areas
from canthus.geometry.normal_equations import point_jacobian
from canthus.geometry.rigid import dots, motion_rows, move
from canthus.geometry.sampling import area_vectors
from canthus.landmarks import Landmark
from canthus.registration.bound import radius95_mm
from canthus.registration.regions import Places
from canthus.registration.result import Registration
from canthus.result import Result

STABLE_REGIONS = ("forehead", "bridge")
REPORTED_REGIONS = ("right-cheek", "left-cheek", "nose", "lips", "chin", "jaw")

_DEVIATIONS_95 = 1.96
_MM3_PER_ML = 1000.0


class RegionChange(NamedTuple):
    """The change where both scans show a region. A swelling is positive; with nothing shown, the figures are NaN."""

    volume_ml: float
    volume_margin95_ml: float
    mean_mm: float
    mean_margin95_mm: float
    largest_mm: float
    shown_share: float


class Displacement(NamedTuple):
    move_mm: Floats
    """(3,): to the subject's left, up and forward."""
    radius95_mm: float | None
    observed: bool
    """On both scans."""


def vertices_in(face: Face, shape: FaceShape, include: Sequence[str], exclude: Sequence[str] = ()) -> Mask:
    """Which of the fitted surface's vertices lie in regions that are named as for a registration."""
    landmarks_mm = {name: move(shape.level_from_scan, mark.position) for name, mark in face.landmarks.items()}
    places = Places(shape.vertices_mm, face.model.surface.mean, landmarks_mm, shape.level_from_scan)
    return places.are_used(include, exclude)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Change(Result):
    """What changed between two scans of one face. Regions and results are in the earlier scan's coordinates."""

    before: Face
    after: Face
    registration: Registration
    """The later scan's registration to the earlier, which gives the verdict."""
    is_forced: bool
    shapes: tuple[FaceShape, FaceShape]
    measured: tuple[Measured, Measured]
    gap: Gap

    @property
    def trusted(self) -> bool:
        """Whether the superimposition is."""
        return self.registration.trusted

    @property
    def reasons(self) -> list[str]:
        """Why it is not trusted, in plain words."""
        return self.registration.reasons

    @property
    def is_usable(self) -> bool:
        return self.trusted or self.is_forced

    @property
    def matrix(self) -> Floats:
        """(4, 4), from the later scan's own coordinates to the earlier's."""
        before_from_after: Floats = np.linalg.inv(self.shapes[0].level_from_scan) @ self.gap.level_from_after
        return before_from_after

    @property
    def notes(self) -> list[str]:
        """What the user should know before relying on this result, in plain words."""
        notes = [
            f"{role}: {note}" for role, face in (("Before", self.before), ("After", self.after)) for note in face.notes
        ]
        notes += self.registration.remarks
        first, second = (set(shape.gestures) for shape in self.shapes)
        only = [
            f"{gesture} {when}"
            for when, made in (("before", first - second), ("after", second - first))
            for gesture in sorted(made)
        ]
        return [*notes, f"The expressions differ, with {' and '.join(only)}. That counts as change."] if only else notes

    @cached_property
    def heights_mm(self) -> Floats:
        """(V,): how far the skin has moved outward at each vertex of `before.surface`. NaN unless both show it."""
        return self.before.model.surface.smoothed(self.gap.heights_mm)

    def volume_ml(self, region: str) -> float:
        """Return a region's change in volume, positive for a swelling. It is named as for a registration."""
        return self.region(region).volume_ml

    def region(self, region: str) -> RegionChange:
        """Return the volume, and the mean and largest change, of a region that is named as for a registration."""
        self._require_usable()
        if not (is_in := vertices_in(self.before, self.shapes[0], [region])).any():
            raise UsageError(f"the region {region!r} holds none of the face")
        gap, triangles = self.gap, self.before.model.surface.triangles
        areas_mm2, is_used = vertex_areas(gap.before_mm, triangles), is_in & np.isfinite(gap.heights_mm)
        if not (area_mm2 := float(areas_mm2[is_used].sum())):
            return RegionChange(np.nan, np.nan, np.nan, np.nan, np.nan, shown_share=0.0)
        by_twist = areas_mm2[is_used] @ motion_rows(gap.before_mm[is_used], gap.directions[is_used])[:, :6]
        by_scanner_mm6 = gap.repeatability_mm**2 * area_mm2 * min(area_mm2, CORRELATION_AREA_MM2)
        margin_mm3 = _DEVIATIONS_95 * float(np.sqrt(by_twist @ gap.twist_covariance @ by_twist + by_scanner_mm6))
        heights_mm = self.heights_mm[is_used]
        return RegionChange(
            volume_ml=float(self._volumes_mm3[is_used].sum()) / _MM3_PER_ML,
            volume_margin95_ml=margin_mm3 / _MM3_PER_ML,
            mean_mm=float(np.average(heights_mm, weights=areas_mm2[is_used])),
            mean_margin95_mm=margin_mm3 / area_mm2,
            largest_mm=float(heights_mm[np.abs(heights_mm).argmax()]),
            shown_share=area_mm2 / float(areas_mm2[is_in].sum()),
        )

    @cached_property
    def _volumes_mm3(self) -> Floats:
        """What each vertex's share of its triangles sweeps. Areas are quadratic in the move, so Simpson is exact."""
        gap, triangles = self.gap, self.before.model.surface.triangles
        moves_mm = np.nan_to_num(gap.heights_mm)[:, None] * gap.directions
        start, middle, end = (area_vectors(gap.before_mm + share * moves_mm, triangles) for share in (0, 0.5, 1))
        swept_mm3 = dots(moves_mm[triangles], (start + 4 * middle + end)[:, None] / 6) / 3
        return np.bincount(triangles.ravel(), swept_mm3.ravel(), len(moves_mm)).astype(float)

    @property
    def displacements(self) -> dict[str, Displacement]:
        """How each landmark moved, in the earlier face's anatomical frame."""
        self._require_usable()
        firsts = self.before.landmark_set.moved(self.shapes[0].level_from_scan).landmarks
        seconds = self.after.landmark_set.moved(self.gap.level_from_after).landmarks
        return {
            name: Displacement(
                move_mm=second.position - first.position,
                radius95_mm=self._radius_of_move_mm(name, first, second),
                observed=first.observed and second.observed,
            )
            for name, first in firsts.items()
            if (second := seconds.get(name))
        }

    def _radius_of_move_mm(self, name: str, first: Landmark, second: Landmark) -> float | None:
        """Return the move's 95 % radius, which comes from each scan's own fit and from the superimposition."""
        if not (first.radius95_mm and second.radius95_mm):
            return None
        radii_mm, ours = [first.radius95_mm, second.radius95_mm], self.before.model.landmark_names
        if name in ours and np.allclose(first.position, self.shapes[0].vertices_mm[ours.index(name)], atol=0.01):
            radii_mm = [shape.fit_radius95_mm(ours.index(name)) for shape in self.shapes]
        by_twist = point_jacobian(first.position)
        return math.hypot(*radii_mm, radius95_mm(np.zeros(3), by_twist @ self.gap.twist_covariance @ by_twist.T))

    @property
    def measurements(self) -> dict[str, Measurement]:
        """Each one's value after, less its value before. These need no superimposition."""
        first, second = (measured.measurements for measured in self.measured)
        return {name: second[name].less(first[name]) for name in first}

    def _require_usable(self) -> None:
        if not self.is_usable:
            raise UsageError(f"the superimposition is not trusted (`force` overrides): {' '.join(self.reasons)}")

    def __repr__(self) -> str:
        verdict = "trusted" if self.trusted else "NOT TRUSTED"
        return "\n".join([f"Change from {self.before.scan.name} to {self.after.scan.name}: {verdict}", *self.reasons])
