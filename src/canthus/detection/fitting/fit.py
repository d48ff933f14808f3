"""Fit the face model to a scan, by robust Gauss-Newton.

The unknowns are a pose T, expression weights e and identity weights a. Vertex i lies at
x_i = T (mean_i + E_i e + A_i a). The cost is

    sum over vertices   skin_i rho(h_i / noise_i)        h_i is the scan's height above x_i, along its normal
  + sum over the five   |x_k - expert_k|^2 / spread_k^2  a weak pull to the experts' landmarks
  + |e / spread_e|^2 + |a|^2                             the priors

where rho is Geman-McClure's function, and skin_i is the probability that scanned skin lies over the vertex. Each
step solves `information @ change = pull`, in which the pose changes by a twist in the model's own frame.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from canthus.detection.bundle.face_model import FaceModel
from canthus.detection.fitting.detail import MOST_NOISE_MM, follow_detail
from canthus.detection.fitting.heights import skin_heights
from canthus.detection.fitting.priors import expression_spread, sparse_expression_spread
from canthus.detection.fitting.schedule import ALL_STEPS, Step
from canthus.detection.fitting.skin import SkinCloud
from canthus.geometry.arrays import Floats
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import cross, from_twist, invert, move
from canthus.geometry.robust import geman_mcclure, robust_spread

# The order of the unknowns: the twist, then the weights, which are the expression's and then the identity's.
_ROTATION, _TRANSLATION, _TWIST, _WEIGHTS = slice(0, 3), slice(3, 6), slice(0, 6), slice(6, None)

_TWIST_SPREAD = np.array([1, 1, 1, 100, 100, 100])  # radians and millimetres: no real prior, but never singular
_NEGLIGIBLE_ROOT_WEIGHT = 0.01  # smaller ones give denormal products, which slow the arithmetic many times over

# Set by trial on generated heads whose relief the model cannot express.
_MISSING_LANDMARK_SPREAD_MM, _VISIBLE_LANDMARK_SPREAD_MM = 6.0, 2.5  # about twice the experts' mean errors
_LEAST_NOISE_MM = 0.16  # stands for the model's own error, on a flawless scan
_NOISE_SAMPLE_MM = 4.0  # heights beyond this are left out of the estimate of the scan's noise
_SAMPLING_ERROR_FACTOR = 3.1  # on a vertex's sampling error, which is large in creases and shared with its neighbours
_KERNEL_WIDTH_IN_NOISES = 2.2


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """Positions are in the frame of the cloud that was fitted."""

    cloud_from_model: Floats
    expression: Floats
    identity: Floats
    vertices: Floats
    """The model's shape, moved onto the skin wherever the scan shows what the model cannot express."""
    support: Floats
    """(V,): near 1 where scanned skin lies on the vertex."""
    misfit_mm: Floats
    """(V,): the skin's height above the model's own shape, with noise averaged out."""
    noise_mm: float
    size: float
    """Relative to the mean adult's face."""
    landmark_spread_mm: Floats
    """Each landmark's posterior root-mean-square error."""


class _Estimate(NamedTuple):
    cloud_from_model: Floats
    weights: Floats
    shape: Floats
    """(V, 3): the vertices for these weights, in the model's frame."""


class _Terms(NamedTuple):
    """One part of the cost's share of the normal equations: J^T W J and J^T W r."""

    information: Floats
    pull: Floats


def fit_face(
    model: FaceModel, cloud: SkinCloud, five_mm: Floats, visibility: Floats, steps: Sequence[Step] = ALL_STEPS
) -> Fit:
    """Start from the experts' five landmarks and their visibilities. The cloud must be roughly upright."""
    five_spread_mm = np.interp(visibility, (0, 1), (_MISSING_LANDMARK_SPREAD_MM, _VISIBLE_LANDMARK_SPREAD_MM))
    expressions = len(model.expression)
    estimate = _Estimate(cloud_from_model=np.eye(4), weights=np.zeros(0), shape=model.mean.astype(float))
    surface: _Terms | None = None
    for step in steps:
        basis = model.basis[: expressions + (step.identity_modes or len(model.identity))]
        weights = np.pad(estimate.weights, (0, len(basis) - len(estimate.weights)))

        information, pull = _landmark_terms(basis, estimate, five_mm, five_spread_mm)
        if step.vertex_share > 0:
            surface = _surface_terms(model, basis, estimate, cloud, step, surface)
            information, pull = information + surface.information, pull + surface.pull
        spread = _prior_spread(model, weights, is_sparse=step.has_sparse_prior)
        pull[_WEIGHTS] -= weights / spread[_WEIGHTS] ** 2

        change = cho_solve(cho_factor(information + np.diag(spread**-2.0), check_finite=False), pull)
        weights = weights + change[_WEIGHTS]
        estimate = _Estimate(estimate.cloud_from_model @ from_twist(change[_TWIST]), weights, model.shape(weights))

    # An unseen part may be making any gesture, so the uncertainty takes the broad prior.
    broad_spread = _prior_spread(model, estimate.weights, is_sparse=False)
    information_root = np.linalg.cholesky(information + np.diag(broad_spread**-2.0))
    detail = follow_detail(model, cloud, move(estimate.cloud_from_model, estimate.shape))
    return Fit(
        cloud_from_model=estimate.cloud_from_model,
        expression=estimate.weights[:expressions],
        identity=estimate.weights[expressions:],
        vertices=detail.vertices,
        support=detail.support,
        misfit_mm=detail.misfit_mm,
        noise_mm=detail.noise_mm,
        size=model.size(estimate.shape),
        landmark_spread_mm=_posterior_spread_mm(information_root, basis, estimate.shape[: len(model.landmark_names)]),
    )


def _prior_spread(model: FaceModel, weights: Floats, *, is_sparse: bool) -> Floats:
    """Each unknown's prior standard deviation."""
    expression, identity = np.split(weights, [len(model.expression)])
    of_expression = sparse_expression_spread(model, expression) if is_sparse else expression_spread(model)
    return np.concatenate([_TWIST_SPREAD, of_expression, np.ones(len(identity))])


def _vertex_jacobian(basis: Floats, vertices: Floats) -> Floats:
    """(unknowns, 3 N): how the model's first N vertices move with each unknown."""
    by_rotation = cross(np.eye(3)[:, None], vertices).reshape(3, -1)
    by_translation = np.tile(np.eye(3), len(vertices))
    by_weights = basis[:, :, : len(vertices)].swapaxes(1, 2).reshape(len(basis), -1)
    return np.vstack([by_rotation, by_translation, by_weights])


def _landmark_terms(basis: Floats, estimate: _Estimate, five_mm: Floats, five_spread_mm: Floats) -> _Terms:
    own_mm, spread_mm = estimate.shape[: len(five_mm)], five_spread_mm.repeat(3)
    jacobian = _vertex_jacobian(basis, own_mm) / spread_mm
    residuals = (move(invert(estimate.cloud_from_model), five_mm) - own_mm).ravel() / spread_mm
    return _Terms(information=jacobian @ jacobian.T, pull=jacobian @ residuals)


def _surface_terms(
    model: FaceModel, basis: Floats, estimate: _Estimate, cloud: SkinCloud, step: Step, last_terms: _Terms | None
) -> _Terms:
    """Of the point-to-plane residuals. They are in single precision, which halves the fit's largest product."""
    count = int(step.vertex_share * len(estimate.shape))
    vertices, basis = estimate.shape[:count], basis[:, :, :count]
    normals = vertex_normals(estimate.shape, model.triangles)[:count]
    pose = estimate.cloud_from_model
    heights_mm, is_skin = skin_heights(cloud, move(pose, vertices), normals @ pose[:3, :3].T)
    heights_mm -= model.height_bias_mm[:count]

    root_weights = _root_weights(heights_mm, is_skin, model.height_spread_mm[:count], step.least_noise_mm)
    directions = (normals * root_weights[:, None]).astype(np.float32)
    residuals = (heights_mm * root_weights).astype(np.float32)
    if step.reuses_information and last_terms:
        # J^T r needs no J: it is the torque, the force and the push on each mode of these forces at the vertices.
        forces = directions * residuals[:, None]
        on_weights = basis.reshape(len(basis), -1) @ forces.T.ravel()
        pull = np.concatenate([cross(vertices, forces).sum(axis=0), forces.sum(axis=0), on_weights])
        return _Terms(last_terms.information, pull)
    jacobian = np.empty((_TWIST.stop + len(basis), count), np.float32)
    jacobian[_ROTATION], jacobian[_TRANSLATION] = cross(vertices, directions).T, directions.T
    np.einsum("kdv,dv->kv", basis, jacobian[_TRANSLATION], out=jacobian[_WEIGHTS])
    return _Terms(information=jacobian @ jacobian.T, pull=jacobian @ residuals)


def _root_weights(heights_mm: Floats, is_skin: Floats, sampling_error_mm: Floats, least_noise_mm: float) -> Floats:
    """The square root of each residual's weight, which is its robust weight over its variance."""
    measured_mm = robust_spread(heights_mm, is_skin * (np.abs(heights_mm) < _NOISE_SAMPLE_MM))
    noise_mm = np.hypot(np.hypot(measured_mm, _LEAST_NOISE_MM), _SAMPLING_ERROR_FACTOR * sampling_error_mm)
    noise_mm = np.clip(noise_mm, least_noise_mm, MOST_NOISE_MM)
    roots: Floats = np.sqrt(is_skin * geman_mcclure(heights_mm, _KERNEL_WIDTH_IN_NOISES * noise_mm)) / noise_mm
    roots[roots < _NEGLIGIBLE_ROOT_WEIGHT] = 0
    return roots


def _posterior_spread_mm(information_root: Floats, basis: Floats, vertices: Floats) -> Floats:
    """The root-mean-square error of the model's first vertices: the root of the trace of J C J^T for each."""
    whitened = solve_triangular(information_root, _vertex_jacobian(basis, vertices), lower=True)
    spread_mm: Floats = np.sqrt(np.square(whitened).sum(axis=0).reshape(-1, 3).sum(axis=1))
    return spread_mm
