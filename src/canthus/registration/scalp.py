"""Add the scalp to a registration when both scans show it bare. It holds the pose far better than a face does."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from canthus.detection.fitting.skin import SkinCloud
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import lengths, move
from canthus.geometry.sampling import voxel_means
from canthus.landmarks import MID_HEAD_MM
from canthus.registration.differences import Differences
from canthus.registration.icp import TWIST, Alignment
from canthus.registration.probes import OFF_FACE, Probes, with_anatomy
from canthus.registration.regions import NAMED
from canthus.registration.side import PROBE_SPACING_MM, Side

# Chosen by reasoning, and checked on generated validation pairs, bald and with hair and caps.
_VOXEL_MM = 2.0
_SPACING_MM = 2 * PROBE_SPACING_MM  # the scalp is smooth, and four times the face's area would outweigh the face
_PROBE_AREA_MM2 = _SPACING_MM**2 / 1.4
_HEAD_RADIUS_MM = 200.0
_LEAST_CROWN_MM2 = 2000.0
_LEAST_SCALP_MM2 = 8000.0
_MOST_ROUGHNESS_MM = 0.45  # more than the face's, as hair is
_AGREEING_WITHIN_MM = 1.5
_LEAST_AGREEING_SHARE = 0.75
_MOST_COVER_MM = 0.8  # the root-mean-square of what lies on one scalp and not on the other
_MOST_POSE_CHI_SQUARE = 40.0
_MOST_ADDED_BEND_MM = 0.8  # over what the face alone needs; a smooth cap can pass for an MRI's gradients


class Scalps(NamedTuple):
    probes: Probes
    """The face's, and then the scalp's."""
    fixed: Side
    """With its scalp in its cloud."""


def _is_scalp(upright_mm: Floats, size: float) -> Mask:
    x, y, z = (upright_mm / size).T
    return NAMED["scalp"](np.abs(x), y, z) & (lengths(upright_mm - MID_HEAD_MM) < _HEAD_RADIUS_MM)


def _scalp_points_mm(side: Side) -> Floats | None:
    """In the side's local frame. None if it shows too little, or shows hair."""
    if side.witness is None or side.prepared is None:
        return None
    upright_from_local = side.witness.upright_from_scan @ side.scan_from_local
    # The cloud about the face already tells whether a scan goes over the top of the head.
    near_mm = move(upright_from_local, side.cloud.points)
    on_crown = _is_scalp(near_mm, side.witness.size) & (near_mm[:, 2] < -50 * side.witness.size)
    if np.count_nonzero(on_crown) * side.cloud.spacing**2 < _LEAST_CROWN_MM2:
        return None
    roughness_mm = side.cloud.roughness(side.cloud.points[on_crown][::10])
    if side.scan.kind != "image" and roughness_mm > np.hypot(side.noise_mm, _MOST_ROUGHNESS_MM):
        return None
    points_mm = side.prepared.surface_in(side.local_from_scan, side.mm_per_unit)
    return voxel_means(points_mm[_is_scalp(move(upright_from_local, points_mm), side.witness.size)], _VOXEL_MM)


def with_scalps(probes: Probes, moving: Side, fixed: Side) -> Scalps | None:
    """None unless both sides may show a bare scalp."""
    if probes.face is None or (moving_mm := _scalp_points_mm(moving)) is None:
        return None
    if (fixed_mm := _scalp_points_mm(fixed)) is None or fixed.witness is None:
        return None
    points_mm = voxel_means(moving_mm, _SPACING_MM)
    dense = Cloud(moving_mm)
    points_mm = moving_mm[dense.nearest(points_mm)[1]]  # a mean over so wide a voxel would lie under the dome
    scalp = replace(probes, points_mm=points_mm, normals=dense.normals_at(points_mm), skin=np.ones(len(points_mm)))
    scalp = with_anatomy(scalp, probes.face, probes.upright_from_moving)
    scalp = replace(scalp, rigidity=np.ones(len(points_mm))).at(scalp.vertices == OFF_FACE)

    is_near_face = ~_is_scalp(
        move(fixed.witness.upright_from_scan @ fixed.scan_from_local, fixed.cloud.points), fixed.witness.size
    )
    cloud = SkinCloud(
        np.vstack([fixed.cloud.points[is_near_face], fixed_mm]),
        np.concatenate([fixed.cloud.skin[is_near_face], np.ones(len(fixed_mm))]),
    )
    return Scalps(probes.at(probes.vertices != OFF_FACE).joined(scalp), replace(fixed, cloud=cloud))


def scalp_area_mm2(probes: Probes, alignment: Alignment) -> float:
    return float(alignment.overlap[probes.vertices == OFF_FACE].sum() * _PROBE_AREA_MM2)


def is_bare_scalp(probes: Probes, differences: Differences, with_scalp: Alignment, face_alone: Alignment) -> bool:
    """Whether the scalps matched as skin does. Hair or a cap on one is rough or thick, or pulls against the face."""
    if scalp_area_mm2(probes, with_scalp) < _LEAST_SCALP_MM2:
        return False
    on_scalp = probes.vertices == OFF_FACE
    overlap = with_scalp.overlap[on_scalp]
    agrees = np.abs(with_scalp.heights_mm[on_scalp]) < np.hypot(_AGREEING_WITHIN_MM, 2 * with_scalp.noise_mm)
    weights = differences.only(with_scalp.estimate.weights, "scalp", "cap")
    cover_mm = lengths(differences.displacements_mm(weights, probes.normals))[on_scalp]

    change = with_scalp.fixed_from_moving @ np.linalg.inv(face_alone.fixed_from_moving)
    twist = np.concatenate([Rotation.from_matrix(change[:3, :3]).as_rotvec(), change[:3, 3]])
    added_bend_mm = with_scalp.estimate.spreads_mm["gradients"] - face_alone.estimate.spreads_mm["gradients"]
    return bool(
        np.average(agrees, weights=overlap) > _LEAST_AGREEING_SHARE
        and np.average(cover_mm**2, weights=overlap) < _MOST_COVER_MM**2
        and added_bend_mm < _MOST_ADDED_BEND_MM
        and twist @ np.linalg.solve(face_alone.covariance[TWIST, TWIST], twist) < _MOST_POSE_CHI_SQUARE
    )
