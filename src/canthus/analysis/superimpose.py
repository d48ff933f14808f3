"""Lay a later scan on an earlier one, rigidly and at the scans' own resolution, and measure the gap between them."""

from dataclasses import dataclass

import numpy as np

from canthus.analysis.heights import cast_rays
from canthus.analysis.shape import FaceShape
from canthus.analysis.swellings import with_swellings
from canthus.detection.face import Face
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.mesh import vertex_areas, vertex_normals
from canthus.geometry.normal_equations import TWIST, NormalEquations
from canthus.geometry.rigid import dots, from_twist, invert, lengths, motion_rows, move, normalised
from canthus.geometry.robust import geman_mcclure, robust_sigma
from canthus.geometry.sampling import voxel_means
from canthus.landmarks import MID_HEAD_MM

CORRELATION_AREA_MM2 = 600.0
"""Two scans of an unchanged face differ in patches of about this size."""

_HEAD_RADIUS_MM, _VOXEL_MM = 150.0, 1.0
_DIRECTION_SMOOTHINGS = 12  # so that rays from the sides of a crease do not cross
_STEPS, _KERNEL_WIDTH_IN_NOISES, _LEAST_NOISE_MM = 4, 4.0, 0.05
_MOST_NOISE_MM = 5.0
_LEAST_REPEATABILITY_MM = 0.03
_WHOLE_PER_LEFT = 2.5  # the fit absorbs most of a scanner's smooth error where it is made; set on generated pairs
_START_SIGMAS = np.array([0.02, 0.02, 0.02, 2, 2, 2])  # of the registration, in radians and millimetres
_LEAST_SKIN = 0.25  # a probability; lower than for a landmark, since a swelling looks a little like a covering


@dataclass(frozen=True, eq=False, kw_only=True)
class Gap:
    """The gap between two scans, at the vertices of the earlier face's fitted surface and in its level frame."""

    level_from_after: Floats
    """(4, 4), from the later scan's own coordinates."""
    before_mm: Floats
    directions: Floats
    heights_mm: Floats
    """How far the later skin lies above the earlier, along the directions. NaN unless both scans show skin there."""
    twist_covariance: Floats
    """(6, 6), of the superimposition."""
    repeatability_mm: float
    """The scanner's smooth error, judged from what is left where the two were superimposed."""


def _fine_cloud(face: Face, level_from_scan: Floats) -> Cloud:
    points_mm = face.prepared.surface_in(level_from_scan, face.mm_per_unit)
    return Cloud(voxel_means(points_mm[lengths(points_mm - MID_HEAD_MM) < _HEAD_RADIUS_MM], _VOXEL_MM))


def _is_skin(face: Face, scan_from_level: Floats, points_mm: Floats) -> Mask:
    cloud = face.skin_cloud
    nearest = cloud.neighbours(move(face.upright_from_scan @ scan_from_level, np.nan_to_num(points_mm)), 4)[1]
    is_skin: Mask = np.isfinite(points_mm).all(axis=1) & (cloud.skin[nearest].mean(axis=1) > _LEAST_SKIN)
    return is_skin


def superimpose(before: Face, shape: FaceShape, after: Face, before_from_after: Floats, is_stable: Mask) -> Gap:
    """Start from a registration, and refine it on the vertices of `shape` that are taken not to have changed."""
    surface, vertices_mm = before.model.surface, shape.vertices_mm.astype(float)
    directions = vertex_normals(vertices_mm, surface.triangles)
    for _ in range(_DIRECTION_SMOOTHINGS):
        directions = normalised(surface.averaging @ directions)
    own_heights_mm = cast_rays(_fine_cloud(before, shape.level_from_scan), vertices_mm, directions).heights_mm
    is_shown = with_swellings(
        shape.observed & np.isfinite(own_heights_mm), own_heights_mm, vertices_mm, surface.triangles
    )
    before_mm = vertices_mm + np.where(is_shown, own_heights_mm, 0)[:, None] * directions

    start = shape.level_from_scan @ before_from_after
    cloud, used = _fine_cloud(after, start), np.flatnonzero(is_shown & is_stable)
    areas_mm2, twist, information = vertex_areas(before_mm, surface.triangles), np.zeros(6), np.zeros((6, 6))

    def gaps(rows: Indices) -> tuple[Floats, Floats, Mask]:
        """The heights, the later scan's normals, and whether it is skin there.

        It is the rays that move, which saves moving its cloud.
        """
        pose = from_twist(twist)
        origins_mm, turned = move(pose, before_mm[rows]), directions[rows] @ pose[:3, :3].T
        heights_mm, normals = cast_rays(cloud, origins_mm, turned)
        is_skin = _is_skin(after, np.linalg.inv(start), origins_mm + heights_mm[:, None] * turned)
        return heights_mm, normals, is_skin

    for _ in range(_STEPS if len(used) else 0):
        heights_mm, normals, is_hit = gaps(used)
        residuals_mm = np.nan_to_num(heights_mm) * dots(normals, directions[used])
        noise_mm = float(np.clip(robust_sigma(residuals_mm, 1.0 * is_hit), _LEAST_NOISE_MM, _MOST_NOISE_MM))
        weights = is_hit * geman_mcclure(residuals_mm, _KERNEL_WIDTH_IN_NOISES * noise_mm)
        rows = motion_rows(before_mm[used], normals)[:, TWIST]
        of_surface = NormalEquations.of_residuals(rows, residuals_mm, np.sqrt(weights) / noise_mm)
        twist = twist + (of_surface + NormalEquations.of_prior(_START_SIGMAS, twist)).solve()
        information = rows.T * (weights * areas_mm2[used] / CORRELATION_AREA_MM2) @ rows

    heights_mm, _, is_skin = gaps(np.arange(len(before_mm)))
    is_skin = with_swellings(is_skin, heights_mm, before_mm, surface.triangles)
    heights_mm = np.where(is_shown & is_skin, heights_mm, np.nan)
    left_mm = surface.smoothed(surface.smoothed(heights_mm))[used]
    sigma_mm = robust_sigma(np.nan_to_num(left_mm), 1.0 * np.isfinite(left_mm))
    repeatability_mm = float(np.clip(_WHOLE_PER_LEFT * sigma_mm, _LEAST_REPEATABILITY_MM, _MOST_NOISE_MM))
    return Gap(
        level_from_after=invert(from_twist(twist)) @ start,
        before_mm=before_mm,
        directions=directions,
        heights_mm=heights_mm,
        twist_covariance=np.linalg.inv(information / repeatability_mm**2 + np.diag(_START_SIGMAS**-2.0)),
        repeatability_mm=repeatability_mm,
    )
