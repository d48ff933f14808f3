"""The face model's cost, and its descent by robust Gauss-Newton.

The unknowns are a pose T, expression weights e and identity weights a. Vertex i lies at
x_i = T (mean_i + E_i e + A_i a). The cost is

    sum over vertices   skin_i rho(h_i / noise_i)        h_i is the scan's height above x_i, along its normal
  + sum over the five   |x_k - expert_k|^2 / spread_k^2  a weak pull to the experts' landmarks
  + |e / spread_e|^2 + |a|^2                             the priors

where rho is Geman-McClure's function, and skin_i is the probability that scanned skin lies over the vertex. Each
step solves `information @ change = pull`, in which the pose changes by a twist in the model's own frame.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from canthus.detection.fitting.detail import MOST_NOISE_MM
from canthus.detection.fitting.heights import skin_heights
from canthus.detection.fitting.priors import expression_spread, sparse_expression_spread
from canthus.detection.fitting.schedule import Step
from canthus.detection.fitting.skin import SkinCloud
from canthus.geometry.arrays import Floats
from canthus.geometry.blend import Blend
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import cross, from_twist, invert, move
from canthus.geometry.robust import geman_mcclure, robust_spread
from canthus.model.face_model import FaceModel
from canthus.system.cores import in_halves

# The order of the unknowns: the twist, then the weights, which are the expression's and then the identity's.
_ROTATION, _TRANSLATION, _TWIST, _WEIGHTS = slice(0, 3), slice(3, 6), slice(0, 6), slice(6, None)

_TWIST_SPREAD = np.array([1, 1, 1, 100, 100, 100])  # radians and millimetres: no real prior, but never singular
_NEGLIGIBLE_ROOT_WEIGHT = 0.01  # smaller ones give denormal products, which slow the arithmetic many times over

# Set by trial on generated heads whose relief the model cannot express.
_LEAST_NOISE_MM = 0.25  # stands for the model's own error, on a flawless scan
_NOISE_SAMPLE_MM = 4.0  # heights beyond this are left out of the estimate of the scan's noise
_KERNEL_WIDTH_IN_NOISES = 2.2
# A real face departs from the model smoothly, so neighbouring residuals repeat each other. Believing each in full
# bends the unscanned part of the face to explain them. Set on heads from a second head model.
_INDEPENDENT_SHARE = 0.55


_SHUT_LIDS_SPREAD = 0.05


class Problem(NamedTuple):
    model: FaceModel
    cloud: SkinCloud
    five_mm: Floats
    five_spread_mm: Floats
    are_eyes_shut: bool = False
    """Then the prior on that gesture is narrow, about its full strength."""


class Estimate(NamedTuple):
    cloud_from_model: Floats
    weights: Floats
    shape: Floats
    """(V, 3): the vertices for these weights, in the model's frame."""

    @staticmethod
    def of(model: FaceModel, cloud_from_model: Floats, weights: Floats) -> "Estimate":
        return Estimate(cloud_from_model, weights, model.shape(weights))

    @property
    def vertices(self) -> Floats:
        """In the cloud's frame."""
        return move(self.cloud_from_model, self.shape)


class Descent(NamedTuple):
    estimate: Estimate
    information: Floats
    """The data's, at the last step."""

    def error_factors_mm(self, model: FaceModel, points: Blend) -> Floats:
        """(K, N, 3), in the model's frame: the points' posterior errors are their sum, weighted by N(0, 1).

        An unseen part may be making any gesture, so this takes the broad prior.
        """
        weights = self.estimate.weights
        root = _root(self.information, _prior_spread(model, weights, is_sparse=False))
        basis = model.landmark_basis if points is model.landmarks else points.of(model.basis.swapaxes(1, 2))
        jacobian = _jacobian(points.of(self.estimate.shape), basis[: len(weights)])
        factors_mm: Floats = solve_triangular(root, jacobian, lower=True, check_finite=False).reshape(len(root), -1, 3)
        return factors_mm


class _Terms(NamedTuple):
    """One part of the cost's share of the normal equations: J^T W J and J^T W r."""

    information: Floats
    pull: Floats


def descend(problem: Problem, estimate: Estimate, steps: Sequence[Step]) -> Descent:
    model, expressions = problem.model, len(problem.model.expression)
    surface: _Terms | None = None
    for step in steps:
        basis = model.basis[: expressions + (step.identity_modes or len(model.identity))]
        weights = np.pad(estimate.weights, (0, len(basis) - len(estimate.weights)))

        information, pull = _landmark_terms(problem, estimate, len(basis))
        if step.vertex_share > 0:
            surface = _surface_terms(model, basis, estimate, problem.cloud, step, surface)
            information += surface.information
            pull += surface.pull
        spread, departures = _prior_spread(model, weights, is_sparse=step.has_sparse_prior), weights.copy()
        if problem.are_eyes_shut:
            spread[_WEIGHTS][model.lids_gesture] = _SHUT_LIDS_SPREAD
            departures[model.lids_gesture] -= 1
        pull[_WEIGHTS] -= departures / spread[_WEIGHTS] ** 2

        change = cho_solve((_root(information, spread).T, False), pull, check_finite=False)
        estimate = Estimate.of(
            model, estimate.cloud_from_model @ from_twist(change[_TWIST]), weights + change[_WEIGHTS]
        )
    return Descent(estimate, information)


def _root(information: Floats, prior_spread: Floats) -> Floats:
    """The lower Cholesky factor of the data's and the prior's information together."""
    total = information.copy()
    total[np.diag_indices_from(total)] += prior_spread**-2.0
    return np.linalg.cholesky(total)


def _prior_spread(model: FaceModel, weights: Floats, *, is_sparse: bool) -> Floats:
    """Each unknown's prior standard deviation."""
    expression, identity = np.split(weights, [len(model.expression)])
    of_expression = sparse_expression_spread(model, expression) if is_sparse else expression_spread(model)
    return np.concatenate([_TWIST_SPREAD, of_expression, np.ones(len(identity))])


def _landmark_terms(problem: Problem, estimate: Estimate, modes: int) -> _Terms:
    model, five_mm, five_spread_mm = problem.model, problem.five_mm, problem.five_spread_mm
    own_mm, spread_mm = model.landmarks.of(estimate.shape)[: len(five_mm)], five_spread_mm.repeat(3)
    jacobian = _jacobian(own_mm, model.landmark_basis[:modes, : len(five_mm)]) / spread_mm
    residuals = (move(invert(estimate.cloud_from_model), five_mm) - own_mm).ravel() / spread_mm
    return _Terms(information=jacobian @ jacobian.T, pull=jacobian @ residuals)


def _surface_terms(
    model: FaceModel, basis: Floats, estimate: Estimate, cloud: SkinCloud, step: Step, last_terms: _Terms | None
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

    def terms_of(part: slice) -> _Terms:
        jacobian = np.empty((_TWIST.stop + len(basis), len(residuals[part])), np.float32)
        jacobian[_ROTATION], jacobian[_TRANSLATION] = cross(vertices[part], directions[part]).T, directions[part].T
        np.einsum("kdv,dv->kv", basis[:, :, part], jacobian[_TRANSLATION], out=jacobian[_WEIGHTS])
        return _Terms(information=jacobian @ jacobian.T, pull=jacobian @ residuals[part])

    first, second = in_halves(terms_of, count)
    return _Terms(first.information + second.information, first.pull + second.pull)


def _root_weights(heights_mm: Floats, is_skin: Floats, sampling_error_mm: Floats, least_noise_mm: float) -> Floats:
    """The square root of each residual's weight, which is its robust weight over its variance."""
    measured_mm = robust_spread(heights_mm, is_skin * (np.abs(heights_mm) < _NOISE_SAMPLE_MM))
    noise_mm = np.hypot(np.hypot(measured_mm, _LEAST_NOISE_MM), sampling_error_mm)
    noise_mm = np.clip(noise_mm, least_noise_mm, MOST_NOISE_MM)
    roots: Floats = (
        np.sqrt(_INDEPENDENT_SHARE * is_skin * geman_mcclure(heights_mm, _KERNEL_WIDTH_IN_NOISES * noise_mm)) / noise_mm
    )
    roots[roots < _NEGLIGIBLE_ROOT_WEIGHT] = 0
    return roots


def _jacobian(points_mm: Floats, basis: Floats) -> Floats:
    """(unknowns, 3 N): how points of the model move with the twist, and with each of their (K, N, 3) modes."""
    by_rotation = cross(np.eye(3)[:, None], points_mm).reshape(3, -1)
    return np.vstack([by_rotation, np.tile(np.eye(3), len(points_mm)), basis.reshape(len(basis), -1)])
