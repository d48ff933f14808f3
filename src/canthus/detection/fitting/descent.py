"""The face model's cost, and its descent by robust Gauss-Newton.

The unknowns are a pose T, expression weights e and identity weights a. Vertex i lies at
x_i = T (mean_i + E_i e + A_i a). The cost is

    sum over vertices   skin_i rho(h_i / noise_i)        h_i is the scan's height above x_i, along its normal
  + sum over the five   |x_k - expert_k|^2 / sigma_k^2  a weak pull to the experts' landmarks
  + |e / sigma_e|^2 + |a|^2                             the priors

where rho is Geman-McClure's function, and skin_i is the probability that scanned skin lies over the vertex. Each
step solves the normal equations, in which the pose changes by a twist in the model's own frame.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from canthus.detection.fitting.detail import MOST_NOISE_MM
from canthus.detection.fitting.heights import skin_heights
from canthus.detection.fitting.priors import expression_sigma, sparse_expression_sigma
from canthus.detection.fitting.schedule import Step
from canthus.detection.fitting.skin import SkinCloud
from canthus.geometry.arrays import Floats
from canthus.geometry.blend import Blend
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.normal_equations import TWIST, WEIGHTS, NormalEquations, landmark_term, point_jacobian
from canthus.geometry.rigid import cross, from_twist, invert, move
from canthus.geometry.robust import geman_mcclure, robust_sigma
from canthus.model.face_model import FaceModel
from canthus.system.cores import in_halves

# After the twist, the unknowns are the expression's weights and then the identity's.
_ROTATION, _TRANSLATION = slice(0, 3), slice(3, 6)

_TWIST_SIGMA = np.array([1, 1, 1, 100, 100, 100])  # radians and millimetres: no real prior, but never singular
_NEGLIGIBLE_ROOT_WEIGHT = 0.01  # smaller ones give denormal products, which slow the arithmetic many times over

# Set by trial on generated heads whose relief the model cannot express.
_LEAST_NOISE_MM = 0.25  # stands for the model's own error, on a flawless scan
_NOISE_SAMPLE_MM = 4.0  # heights beyond this are left out of the estimate of the scan's noise
_KERNEL_WIDTH_IN_NOISES = 2.2
# A real face departs from the model smoothly, so neighbouring residuals repeat each other. Believing each in full
# bends the unscanned part of the face to explain them. Set on heads from a second head model.
_INDEPENDENT_SHARE = 0.55
_SHUT_LIDS_SIGMA = 0.05


class Problem(NamedTuple):
    model: FaceModel
    cloud: SkinCloud
    five_mm: Floats
    five_sigma_mm: Floats
    are_eyes_shut: bool = False
    """If so, the prior on that gesture is narrow, about its full strength."""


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
        """(V, 3): the vertices in the cloud's frame."""
        return move(self.cloud_from_model, self.shape)


class Descent(NamedTuple):
    estimate: Estimate
    of_data: NormalEquations
    """The last step's equations, without the priors."""

    def error_factors_mm(self, model: FaceModel, points: Blend) -> Floats:
        """Return (K, N, 3) factors in the model's frame, whose sum with N(0, 1) weights is the points' posterior error.

        An unseen part may be making any gesture, so this takes the broad prior.
        """
        weights = self.estimate.weights
        root = (self.of_data + _prior_term(model, weights, is_sparse=False)).root
        basis = model.landmark_basis if points is model.landmarks else points.of(model.basis.swapaxes(1, 2))
        jacobian = point_jacobian(points.of(self.estimate.shape), basis[: len(weights)])
        factors_mm: Floats = solve_triangular(root, jacobian.T, lower=True, check_finite=False)
        return factors_mm.reshape(len(root), -1, 3)


def descend(problem: Problem, estimate: Estimate, steps: Sequence[Step]) -> Descent:
    model, expressions = problem.model, len(problem.model.expression)
    of_surface: NormalEquations | None = None
    for step in steps:
        basis = model.basis[: expressions + (step.identity_modes or len(model.identity))]
        weights = np.pad(estimate.weights, (0, len(basis) - len(estimate.weights)))

        of_data = _experts_term(problem, estimate, len(basis))
        if step.vertex_share > 0:
            of_surface = _surface_term(model, basis, estimate, problem.cloud, step, of_surface)
            of_data += of_surface
        of_prior = _prior_term(model, weights, is_sparse=step.has_sparse_prior, are_eyes_shut=problem.are_eyes_shut)

        change = (of_data + of_prior).solve()
        estimate = Estimate.of(model, estimate.cloud_from_model @ from_twist(change[TWIST]), weights + change[WEIGHTS])
    return Descent(estimate, of_data)


def _prior_term(model: FaceModel, weights: Floats, *, is_sparse: bool, are_eyes_shut: bool = False) -> NormalEquations:
    expression, identity = np.split(weights, [len(model.expression)])
    of_expression = sparse_expression_sigma(model, expression) if is_sparse else expression_sigma(model)
    sigmas = np.concatenate([_TWIST_SIGMA, of_expression, np.ones(len(identity))])
    departures = np.concatenate([np.zeros(TWIST.stop), weights])
    if are_eyes_shut:
        sigmas[WEIGHTS][model.lids_gesture] = _SHUT_LIDS_SIGMA
        departures[WEIGHTS][model.lids_gesture] -= 1
    return NormalEquations.of_prior(sigmas, departures)


def _experts_term(problem: Problem, estimate: Estimate, modes: int) -> NormalEquations:
    model, experts_mm = problem.model, move(invert(estimate.cloud_from_model), problem.five_mm)
    own_mm = model.landmarks.of(estimate.shape)[: len(experts_mm)]
    return landmark_term(own_mm, experts_mm, problem.five_sigma_mm, model.landmark_basis[:modes, : len(experts_mm)])


def _surface_term(
    model: FaceModel, basis: Floats, estimate: Estimate, cloud: SkinCloud, step: Step, last: NormalEquations | None
) -> NormalEquations:
    """Return the equations of the point-to-plane residuals. Single precision halves the fit's largest product."""
    count = int(step.vertex_share * len(estimate.shape))
    vertices, basis = estimate.shape[:count], basis[:, :, :count]
    normals = vertex_normals(estimate.shape, model.triangles)[:count]
    pose = estimate.cloud_from_model
    heights_mm, is_skin = skin_heights(cloud, move(pose, vertices), normals @ pose[:3, :3].T)
    heights_mm -= model.height_bias_mm[:count]

    root_weights = _root_weights(heights_mm, is_skin, model.height_spread_mm[:count], step.least_noise_mm)
    directions = (normals * root_weights[:, None]).astype(np.float32)
    residuals = (heights_mm * root_weights).astype(np.float32)
    if step.reuses_information and last:
        # J^T r needs no J: it is the torque, the force and the push on each mode of these forces at the vertices.
        forces = directions * residuals[:, None]
        on_weights = basis.reshape(len(basis), -1) @ forces.T.ravel()
        rhs = np.concatenate([cross(vertices, forces).sum(axis=0), forces.sum(axis=0), on_weights])
        return NormalEquations(last.information, rhs)

    def of_part(part: slice) -> NormalEquations:
        transposed = np.empty((TWIST.stop + len(basis), len(residuals[part])), np.float32)
        transposed[_ROTATION], transposed[_TRANSLATION] = cross(vertices[part], directions[part]).T, directions[part].T
        np.einsum("kdv,dv->kv", basis[:, :, part], transposed[_TRANSLATION], out=transposed[WEIGHTS])
        return NormalEquations.of_residuals(transposed.T, residuals[part])

    first, second = in_halves(of_part, count)
    return first + second


def _root_weights(heights_mm: Floats, is_skin: Floats, sampling_error_mm: Floats, least_noise_mm: float) -> Floats:
    """The square root of each residual's weight, which is its robust weight over its variance."""
    measured_mm = robust_sigma(heights_mm, is_skin * (np.abs(heights_mm) < _NOISE_SAMPLE_MM))
    noise_mm = np.hypot(np.hypot(measured_mm, _LEAST_NOISE_MM), sampling_error_mm)
    noise_mm = np.clip(noise_mm, least_noise_mm, MOST_NOISE_MM)
    roots: Floats = (
        np.sqrt(_INDEPENDENT_SHARE * is_skin * geman_mcclure(heights_mm, _KERNEL_WIDTH_IN_NOISES * noise_mm)) / noise_mm
    )
    roots[roots < _NEGLIGIBLE_ROOT_WEIGHT] = 0
    return roots
