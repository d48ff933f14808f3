"""Fit the face model to a scan: robust Gauss-Newton on pose, expression and identity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from canthus.detection.bundle.face_model import FaceModel
from canthus.detection.fitting.heights import skin_heights
from canthus.detection.fitting.priors import expression_spread, geman_mcclure, robust_spread, sparse_expression_spread
from canthus.detection.fitting.skin import SkinCloud
from canthus.geometry.arrays import Floats
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import cross, from_twist, invert, move

_POSE_SPREAD = np.array([1, 1, 1, 100, 100, 100])  # radians and millimetres: no real prior, but never singular
_LANDMARK_SPREAD_MM = (6.0, 2.5)  # of the experts' missing and visible landmarks
_LEAST_NOISE_MM = 0.16
_CREASE_DOUBT = 3.1  # on a vertex's own sampling error, which is large in creases
_OUTLIER_NOISES = 2.2
_DETAIL_SCALES_MM = (4.0, 2.0)


class Step(NamedTuple):
    vertex_share: float
    identity_modes: int
    least_noise_mm: float
    is_sparse: bool = True
    reuses_information: bool = False
    """The information matrix is half a step's cost, and hardly changes at the very end."""


_ALL = 10_000
# Coarse to fine: the first steps see few vertices and modes, and believe the scan little.
QUICK = (
    Step(0.0, 30, np.inf, is_sparse=False),
    Step(0.2, 30, 3.0, is_sparse=False),
    Step(0.2, 50, 2.0, is_sparse=False),
    Step(0.3, 80, 1.3, is_sparse=False),
    Step(0.5, 130, 0.8),
    Step(0.5, 130, 0.55),
)
"""Enough for a registration, which needs the face's regions and rough identity but no fine landmark."""
FULL = (
    *QUICK,
    *[Step(0.6, 250, 0.4)] * 2,
    *[Step(1.0, _ALL, 0.0)] * 2,
    *[Step(1.0, _ALL, 0.0, reuses_information=True)] * 2,
)


@dataclass(frozen=True, eq=False)
class Fit:
    """Positions are in the frame of the cloud that was fitted."""

    cloud_from_model: Floats
    expression: Floats
    identity: Floats
    information_root: Floats
    """Lower Cholesky factor of the posterior information of the pose's twist, the expression and the identity."""
    vertices: Floats
    """The model's shape, moved onto the skin wherever the scan shows what the model cannot express."""
    support: Floats
    """(V,): near 1 where scanned skin lies on the vertex."""
    misfit_mm: Floats
    """(V,): the skin's height above the model's own shape, with noise averaged out."""
    noise_mm: float
    size: float
    landmark_spread_mm: Floats
    """Each landmark's posterior root-mean-square error."""


def _vertex_jacobians(basis: Floats, vertices: Floats) -> Floats:
    """(6 + K, 3 * count): how the first vertices move with the twist and the weights."""
    turning = cross(np.eye(3)[:, None], vertices).reshape(3, -1)
    shaping = basis[:, :, : len(vertices)].swapaxes(1, 2).reshape(len(basis), -1)
    return np.vstack([turning, np.tile(np.eye(3), len(vertices)), shaping])


def _surface_terms(
    model: FaceModel, basis: Floats, shape: Floats, cloud: SkinCloud, cloud_from_model: Floats, step: Step
) -> tuple[Floats | None, Floats]:
    """The information and pull of point-to-plane residuals. Vertices with no skin beside them have no weight."""
    count = int(step.vertex_share * len(shape))
    shape, normals, basis = shape[:count], vertex_normals(shape, model.triangles)[:count], basis[:, :, :count]
    heights_mm, is_skin = skin_heights(cloud, move(cloud_from_model, shape), normals @ cloud_from_model[:3, :3].T)
    heights_mm -= model.height_bias_mm[:count]
    scan_noise_mm = np.hypot(robust_spread(heights_mm, is_skin * (np.abs(heights_mm) < 4)), _LEAST_NOISE_MM)
    noise_mm = np.clip(np.hypot(scan_noise_mm, _CREASE_DOUBT * model.height_spread_mm[:count]), step.least_noise_mm, 3)
    roots = np.sqrt(is_skin * geman_mcclure(heights_mm, _OUTLIER_NOISES * noise_mm)) / noise_mm
    roots[roots < 0.01] = 0  # denormal products would slow the arithmetic many times over
    scaled, residuals = (normals * roots[:, None]).astype(np.float32), (heights_mm * roots).astype(np.float32)
    if step.reuses_information:
        forces = scaled * residuals[:, None]
        shaping = basis.reshape(len(basis), -1) @ forces.T.ravel()
        return None, np.concatenate([cross(shape, forces).sum(axis=0), forces.sum(axis=0), shaping])
    rows = np.empty((6 + len(basis), count), np.float32)
    rows[:3], rows[3:6] = cross(shape, scaled).T, scaled.T
    np.einsum("kdv,dv->kv", basis, rows[3:6], out=rows[6:])
    return rows @ rows.T, rows @ residuals


def fit_face(
    model: FaceModel, cloud: SkinCloud, five_mm: Floats, visibility: Floats, steps: Sequence[Step] = FULL
) -> Fit:
    """Start from the experts' five landmarks, which stay as a weak pull. The cloud must be roughly upright."""
    expressions = len(model.expression)
    five_spread_mm = np.interp(visibility, (0, 1), _LANDMARK_SPREAD_MM).repeat(3)
    cloud_from_model: Floats = np.eye(4)
    weights, shape = np.zeros(0), model.mean.astype(float)
    surface_information: Floats = np.zeros(())

    for step in steps:
        basis = model.basis[: expressions + step.identity_modes]
        weights = np.concatenate([weights, np.zeros(len(basis) - len(weights))])
        rows = _vertex_jacobians(basis, shape[:5]) / five_spread_mm
        pull = rows @ ((move(invert(cloud_from_model), five_mm) - shape[:5]).ravel() / five_spread_mm)
        information = rows @ rows.T
        if step.vertex_share:
            fresh, surface_pull = _surface_terms(model, basis, shape, cloud, cloud_from_model, step)
            surface_information = surface_information if fresh is None else fresh
            information, pull = information + surface_information, pull + surface_pull
        broad_spread = np.concatenate([_POSE_SPREAD, expression_spread(model), np.ones(len(basis) - expressions)])
        spread = broad_spread.copy()
        if step.is_sparse:
            spread[6 : 6 + expressions] = sparse_expression_spread(model, weights[:expressions])
        pull[6:] -= weights / spread[6:] ** 2
        change = cho_solve(cho_factor(information + np.diag(spread**-2.0), check_finite=False), pull)
        cloud_from_model, weights = cloud_from_model @ from_twist(change), weights + change[6:]
        shape = model.shape(weights)

    # An unseen part may be making any gesture, so the uncertainty takes the broad prior.
    root = np.linalg.cholesky(information + np.diag(broad_spread**-2.0))
    whitened = solve_triangular(root, _vertex_jacobians(basis, shape[: len(model.landmark_names)]), lower=True)
    spread_mm = np.sqrt(np.square(whitened).sum(axis=0).reshape(-1, 3).sum(axis=1))
    detail = _follow_detail(model, cloud, move(cloud_from_model, shape))
    return Fit(
        cloud_from_model, weights[:expressions], weights[expressions:], root, *detail, model.size(shape), spread_mm
    )


def _follow_detail(model: FaceModel, cloud: SkinCloud, vertices: Floats) -> tuple[Floats, Floats, Floats, float]:
    """Move vertices along their normals onto scanned skin, smoothly, so a swollen face keeps its own shape."""
    normals, misfit_mm = vertex_normals(vertices, model.triangles), np.zeros(len(vertices))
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
