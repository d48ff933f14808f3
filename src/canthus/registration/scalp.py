"""Add the scalp to a registration when both scans show it bare. It holds the pose far better than a face does."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from canthus.detection.fitting.skin import SkinCloud
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.normal_equations import TWIST
from canthus.geometry.rigid import lengths, move
from canthus.geometry.sampling import voxel_means
from canthus.landmarks import MID_HEAD_MM
from canthus.model.calibration import Signs
from canthus.registration.fitted import Fitted
from canthus.registration.icp import FINE_STEPS, Step, align, first_estimate
from canthus.registration.pair import Pair
from canthus.registration.probes import OFF_FACE, Probes, with_anatomy
from canthus.registration.regions import NAMED
from canthus.registration.side import PROBE_SPACING_MM, Side

_VOXEL_MM = 2.0
_SPACING_MM = 2 * PROBE_SPACING_MM  # the scalp is smooth, and four times the face's area would outweigh the face
_PROBE_AREA_MM2 = _SPACING_MM**2 / 1.4
_HEAD_RADIUS_MM = 200.0
_LEAST_CROWN_MM2 = 2000.0  # with less, a second fit is not worth its time
_STEPS = (Step(1.8, 3), Step(1.1, 3), *FINE_STEPS)
_AGREEING_WITHIN_MM = 1.5
_BENDS = ("gradients", "stretch", "shear", "warp", "bowl")  # for which a smooth cap can pass


class ScalpFit(NamedTuple):
    fitted: Fitted
    """Its probes are the face's, and then the scalp's."""
    area_mm2: float
    """The area of scalp that both sides show."""
    signs: Signs
    """The signs that it is bare. Hair or a cap is rough or thick, or pulls against the face."""


class _Scalp(NamedTuple):
    points_mm: Floats
    """In its side's local frame."""
    added_roughness_mm: float
    """How much rougher it is than the face."""


def extend_to_scalp(pair: Pair, face: Fitted) -> ScalpFit | None:
    """Repeat the fit with the scalp, if both sides show one or something that lies over it."""
    if not (moving := _scalp_of(pair.moving)) or not (fixed := _scalp_of(pair.fixed)):
        return None
    pose = face.alignment.fixed_from_moving
    probes = face.probes.at(face.on_face).joined(_scalp_probes(face.probes, moving.points_mm))
    probes = replace(probes.kept_to(pair.are_used(probes, pose)), has_scalp=True)
    differences = pair.differences_at(probes)
    start = first_estimate(differences, pose, face.alignment.estimate.weights[: differences.expressions])
    alignment = align(probes, differences, _with_scalp(pair.fixed, fixed.points_mm), face.anchors, start, _STEPS)
    head = replace(face, probes=probes, differences=differences, alignment=alignment)
    if not (area_mm2 := float(alignment.overlap[~head.on_face].sum() * _PROBE_AREA_MM2)) > _LEAST_CROWN_MM2:
        return None
    signs = _signs_of_a_covering(face, head) | {
        "roughness": max(moving.added_roughness_mm, fixed.added_roughness_mm),
        "area": float(np.log(area_mm2 / _LEAST_CROWN_MM2)),
        "covering on the face": float(face.covered_mm2 > 0),
        "two images": float(pair.image_count == 2),
    }
    return ScalpFit(head, area_mm2, signs)


def _is_scalp(upright_mm: Floats, size: float) -> Mask:
    x, y, z = (upright_mm / size).T
    return NAMED["scalp"](np.abs(x), y, z) & (lengths(upright_mm - MID_HEAD_MM) < _HEAD_RADIUS_MM)


def _scalp_of(side: Side) -> _Scalp | None:
    if side.identity_face is None or side.prepared is None:
        return None
    upright_from_local = side.identity_face.upright_from_scan @ side.scan_from_local
    # The cloud about the face already tells whether a scan goes over the top of the head.
    near_mm = move(upright_from_local, side.cloud.points)
    on_crown = _is_scalp(near_mm, side.identity_face.size) & (near_mm[:, 2] < -50 * side.identity_face.size)
    if np.count_nonzero(on_crown) * side.cloud.spacing**2 < _LEAST_CROWN_MM2:
        return None
    roughness_mm = side.cloud.roughness(side.cloud.points[on_crown][::10])
    added_mm = 0.0 if side.scan.kind == "image" else float(np.sqrt(max(roughness_mm**2 - side.noise_mm**2, 0)))
    points_mm = side.prepared.surface_in(side.local_from_scan, side.mm_per_unit)
    on_scalp = _is_scalp(move(upright_from_local, points_mm), side.identity_face.size)
    return _Scalp(voxel_means(points_mm[on_scalp], _VOXEL_MM), added_mm)


def _scalp_probes(of_face: Probes, scalp_mm: Floats) -> Probes:
    assert of_face.face
    dense = Cloud(scalp_mm)
    # A mean over so wide a voxel would lie under the dome, so the nearest point stands for it.
    points_mm = scalp_mm[dense.nearest(voxel_means(scalp_mm, _SPACING_MM))[1]]
    probes = replace(of_face, points_mm=points_mm, normals=dense.normals_at(points_mm), skin=np.ones(len(points_mm)))
    probes = with_anatomy(probes, of_face.face, of_face.upright_from_moving)
    return replace(probes, rigidity=np.ones(len(points_mm))).at(probes.vertices == OFF_FACE)


def _with_scalp(side: Side, scalp_mm: Floats) -> Side:
    assert side.identity_face
    upright_mm = move(side.identity_face.upright_from_scan @ side.scan_from_local, side.cloud.points)
    is_kept = ~_is_scalp(upright_mm, side.identity_face.size)
    skin = np.concatenate([side.cloud.skin[is_kept], np.ones(len(scalp_mm))])
    return replace(side, cloud=SkinCloud(np.vstack([side.cloud.points[is_kept], scalp_mm]), skin))


def _signs_of_a_covering(face: Fitted, head: Fitted) -> dict[str, float]:
    alignment, weights = head.alignment, head.alignment.overlap * ~head.on_face
    disagrees = np.abs(alignment.heights_mm) > np.hypot(_AGREEING_WITHIN_MM, 2 * alignment.noise_mm)
    change = alignment.fixed_from_moving @ np.linalg.inv(face.alignment.fixed_from_moving)
    twist = np.concatenate([Rotation.from_matrix(change[:3, :3]).as_rotvec(), change[:3, 3]])
    return {
        "disagreeing share": float(np.average(disagrees, weights=weights)),
        "cover": float(np.sqrt(np.average(head.heights_of_mm("scalp", "cap") ** 2, weights=weights))),
        "bend": float(np.sqrt(np.average(head.heights_of_mm(*_BENDS) ** 2, weights=weights))),
        "pull": float(np.log1p(twist @ np.linalg.solve(face.alignment.covariance[TWIST, TWIST], twist))),
        "unmatched share": float(1 - weights.sum() / head.probes.skin[~head.on_face].sum()),
    }
