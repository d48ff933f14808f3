"""Fit the face model to a scan: robust Gauss-Newton on pose, identity and expression."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from canthus.arrays import Floats
from canthus.detection.face_model import FaceModel
from canthus.detection.heights import skin_heights
from canthus.detection.priors import expression_spread, geman_mcclure, robust_spread, sparse_expression_spread
from canthus.detection.skin import SkinCloud
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import from_twist, invert, move

_POSE_SPREAD = np.array([1, 1, 1, 100, 100, 100])  # radians and millimetres: no real prior, but never singular
_LANDMARK_SPREAD_MM = (3.0, 8.0)  # of the experts' visible and missing landmarks
_LEAST_NOISE_MM = 0.19
_CREASE_DOUBT = 3.3  # on a vertex's own sampling error, which is large in creases

_OUTLIER_NOISES = 2.0
_DETAIL_SCALES_MM = (4.0, 2.0)


class _Step(NamedTuple):
    vertex_share: float
    least_noise_mm: float
    is_sparse: bool


# Coarse to fine: the first steps see few vertices and believe them little.
_STEPS = (
    _Step(0.0, np.inf, False),
    *(_Step(0.3, noise_mm, False) for noise_mm in (3.0, 2.0, 1.4, 1.0)),
    *(_Step(0.6, noise_mm, True) for noise_mm in (0.8, 0.6)),
    *(_Step(1.0, 0.0, True) for _ in range(4)),
)


@dataclass(frozen=True, eq=False)
class Fit:
    """Positions are in the frame of the cloud that was fitted."""

    cloud_from_model: Floats
    weights: Floats
    covariance: Floats
    """Of the pose's twist, then the weights."""
    vertices: Floats
    """The model's shape, moved onto the skin wherever the scan shows what the model cannot express."""
    normals: Floats
    support: Floats
    """(V,): near 1 where scanned skin lies on the vertex."""
    misfit_mm: Floats
    """(V,): the skin's height above the model's own shape, with noise averaged out."""
    noise_mm: float
    size: float
    landmark_spread_mm: Floats
    """Each landmark's posterior root-mean-square error."""


def _vertex_jacobians(model: FaceModel, shape: Floats, count: int) -> Floats:
    """(count, 3, 6 + K + E): how the first vertices move with the twist and the weights."""
    turning = np.cross(np.eye(3), shape[:count, None]).swapaxes(1, 2)
    return np.concatenate([turning, np.broadcast_to(np.eye(3), turning.shape), model.basis[:count]], axis=2)


def _surface_rows(
    model: FaceModel, shape: Floats, cloud: SkinCloud, cloud_from_model: Floats, step: _Step
) -> tuple[Floats, Floats]:
    """Weighted point-to-plane equations. Vertices with no skin beside them are left out."""
    count = int(step.vertex_share * len(shape))
    shape, normals = shape[:count], vertex_normals(shape, model.triangles)[:count]
    heights_mm, is_skin = skin_heights(cloud, move(cloud_from_model, shape), normals @ cloud_from_model[:3, :3].T)
    heights_mm -= model.height_bias_mm[:count]
    scan_noise_mm = np.hypot(robust_spread(heights_mm, is_skin * (np.abs(heights_mm) < 4)), _LEAST_NOISE_MM)
    noise_mm = np.clip(np.hypot(scan_noise_mm, _CREASE_DOUBT * model.height_spread_mm[:count]), step.least_noise_mm, 3)
    roots = np.sqrt(is_skin * geman_mcclure(heights_mm, _OUTLIER_NOISES * noise_mm)) / noise_mm
    used = roots * noise_mm > 0.02
    scaled = (normals * roots[:, None]).astype(np.float32)
    shaping = np.einsum("vd,vdk->vk", scaled, model.basis[:count])
    rows = np.hstack([np.cross(shape, scaled), scaled, shaping], dtype=np.float32)
    return rows[used], (heights_mm * roots)[used].astype(np.float32)


def fit_face(model: FaceModel, cloud: SkinCloud, five_mm: Floats, visibility: Floats) -> Fit:
    """Start from the experts' five landmarks, which stay as a weak pull. The cloud must be roughly upright."""
    identities = len(model.identity)
    landmark_spread_mm = np.interp(visibility, (0, 1), _LANDMARK_SPREAD_MM[::-1]).repeat(3)
    broad_spread = np.concatenate([_POSE_SPREAD, np.ones(identities), expression_spread(model)])
    cloud_from_model, weights = np.eye(4), np.zeros(model.basis.shape[2])
    shape = model.shape(weights)

    for step in _STEPS:
        rows = _vertex_jacobians(model, shape, 5).reshape(15, -1) / landmark_spread_mm[:, None]
        information = rows.T @ rows
        pull = rows.T @ ((move(invert(cloud_from_model), five_mm) - shape[:5]).ravel() / landmark_spread_mm)
        if step.vertex_share:
            rows, heights = _surface_rows(model, shape, cloud, cloud_from_model, step)
            information += rows.T @ rows
            pull += heights @ rows
        spread = broad_spread.copy()
        if step.is_sparse:
            spread[6 + identities :] = sparse_expression_spread(model, weights[identities:])
        pull[6:] -= weights / spread[6:] ** 2
        change = cho_solve(cho_factor(information + np.diag(spread**-2.0), check_finite=False), pull)
        cloud_from_model, weights = cloud_from_model @ from_twist(change), weights + change[6:]
        shape = model.shape(weights)

    # An unseen part may be making any gesture, so the uncertainty takes the broad prior.
    covariance = cho_solve(cho_factor(information + np.diag(broad_spread**-2.0)), np.eye(len(information)))
    jacobians = _vertex_jacobians(model, shape, len(model.landmark_names))
    spread_mm = np.sqrt((jacobians @ covariance * jacobians).sum(axis=(1, 2)))
    vertices = move(cloud_from_model, shape)
    normals = vertex_normals(vertices, model.triangles)
    detailed, support, misfit_mm, noise_mm = _follow_detail(model, cloud, vertices, normals)
    return Fit(
        cloud_from_model,
        weights,
        covariance,
        detailed,
        normals,
        support,
        misfit_mm,
        noise_mm,
        model.size(shape),
        spread_mm,
    )


def _follow_detail(
    model: FaceModel, cloud: SkinCloud, vertices: Floats, normals: Floats
) -> tuple[Floats, Floats, Floats, float]:
    """Move vertices along their normals onto scanned skin, smoothly, so a swollen face keeps its own shape."""
    misfit_mm = np.zeros(len(vertices))
    for scale_mm in _DETAIL_SCALES_MM:
        heights_mm, is_skin = skin_heights(cloud, vertices + misfit_mm[:, None] * normals, normals)
        heights_mm -= model.height_bias_mm
        weights = is_skin * geman_mcclure(heights_mm, scale_mm)
        change_mm = model.smoothing @ (weights * heights_mm) / (model.smoothing @ weights + 0.1)
        misfit_mm += change_mm
    left_mm = heights_mm - change_mm
    noise_mm = min(robust_spread(left_mm, weights), 3.0)
    support = is_skin * (np.abs(left_mm) < 1.0 + 2.5 * noise_mm)
    # A small misfit is mostly noise, and the model's own shape is then the better guess.
    followed_mm = misfit_mm * (1 - geman_mcclure(misfit_mm, 1.0))
    return vertices + followed_mm[:, None] * normals, support, misfit_mm, noise_mm
