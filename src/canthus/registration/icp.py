"""Robust point-to-plane ICP that estimates how the two scans differ along with the pose.

The unknowns are the rigid pose T and the weights w of the `Differences`. Probe i of the moving side lies at
x_i = T (p_i + D_i w). The cost is

    sum over probes      overlap_i rigidity_i rho(h_i) / variance   h_i is the fixed surface's height above x_i
  + sum over landmarks   |T moving_k - fixed_k|^2 / sigma_k^2      a weak pull that holds what the surface leaves free
  + |w / sigma_w|^2                                                the priors

where rho is Geman-McClure's function. Each Gauss-Newton step solves the normal equations, in which the
pose changes by a twist in the fixed side's frame. Between steps, the priors' sigmas follow the weights.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from canthus.detection.fitting.priors import SIGMA_PER_WEIGHT
from canthus.geometry.arrays import Floats
from canthus.geometry.normal_equations import TWIST, WEIGHTS, NormalEquations, landmark_term
from canthus.geometry.rigid import from_twist, motion_rows, move
from canthus.geometry.robust import geman_mcclure, robust_sigma
from canthus.registration.anchors import Anchors
from canthus.registration.differences import Differences
from canthus.registration.matching import LEAST_NOISE_MM, Match, match_probes
from canthus.registration.probes import Probes
from canthus.registration.residuals import CONFLICT_MM, shared_rms_mm
from canthus.registration.side import Side
from canthus.system.cores import in_halves


class Step(NamedTuple):
    least_noise_mm: float
    """A floor under the assumed noise, which keeps the robust kernel wide while the pose is still far off."""
    stride: int
    """It sees every so many probes."""


# Set by trial on generated validation pairs.
ROUGH_STEPS = (Step(3.0, 4), Step(1.8, 4), Step(1.1, 4))
"""While the noise floor is this high, small bumps hardly count, so a registration leaves them out."""
FINE_STEPS = (Step(0.7, 4), Step(0.4, 3), Step(0, 2), Step(0, 1))
# Seldom seen but then large: from their narrow priors, these would be outliers before their sigmas had grown.
_OPENING_SIGMAS_MM = {"nose": 3.0, "window": 2.0, "scale": 2.0, "shear": 2.0}
_NOISE_VARIANCE_FACTOR = 2.0  # neighbouring probes share some of their noise
_SHAPE_PATCH_MM2 = 100.0  # the shape that no difference explains is shared across about this much skin
_LEAST_SHAPE_MM = 0.06
_KERNEL_WIDTH_IN_NOISES, _COVERED_WIDTH_IN_NOISES = 2.4, 1.4
_NOISE_ALLOWANCE, _NOISE_MARGIN_MM = 1.5, 0.1  # the residual may exceed the scanners' own roughness by these
_ANCHOR_SLACK = 3.0  # on the landmarks' sigmas, since they come from the same surface as the probes
_STILL_SIGMA = 0.01  # of an expression weight that shows no sign of having changed
_STILL_SIGMA_PER_MM = 0.1  # added for each millimetre of a step's noise floor
_SPURIOUS_MARGIN = 1.5  # on the information that noisy normals invent
_LEAST_SHARED_JACOBIAN = 150_000  # entries; with fewer, handing half to the second core costs more than it saves
_LEAST_REAL_SHARE = 1e-3  # of the information along any direction; keeps the covariance finite


class Estimate(NamedTuple):
    fixed_from_moving: Floats
    """The (4, 4) pose between the local frames."""
    weights: Floats
    sigmas_mm: dict[str, float]
    """Each family's prior sigma, as the pair has shown it so far."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Alignment:
    """The outcome of a step. Its arrays have a row for each probe that the step saw."""

    estimate: Estimate
    match: Match
    """The probes' matches as the step began."""
    heights_mm: Floats
    """(N,): how far the fixed surface lies from each displaced probe, along the match's normals."""
    root_weights: Floats
    noise_mm: float
    variance_mm2: float
    """One probe's variance, inflated for what it shares with its neighbours."""
    jacobian: Floats
    """(N, unknowns): of the heights."""
    prior_information: Floats
    """(unknowns, unknowns): of the landmarks and the priors."""
    equations: NormalEquations
    """The step's whole system: those terms and the surface's."""
    log_prior: float
    """The part of the logarithm of the marginal likelihood that does not come from the residuals."""

    @property
    def fixed_from_moving(self) -> Floats:
        return self.estimate.fixed_from_moving

    @property
    def overlap(self) -> Floats:
        return self.match.overlap

    @cached_property
    def covariance(self) -> Floats:
        """(unknowns, unknowns): the posterior's."""
        return _without_spurious_information(self.equations, self.match, self.root_weights)


def first_estimate(differences: Differences, fixed_from_moving: Floats, expression_change: Floats | None) -> Estimate:
    weights = np.zeros(differences.count)
    if expression_change is not None:
        weights[: differences.expressions] = expression_change
    sigmas_mm = {
        name: max(_OPENING_SIGMAS_MM.get(name, 0), differences.priors[name].sigma_mm) for name in differences.families
    }
    return Estimate(fixed_from_moving, weights, sigmas_mm)


def widened_estimate(estimate: Estimate, differences: Differences) -> Estimate:
    """An estimate of the differences' leading families, with the others at their priors."""
    fresh = first_estimate(differences, estimate.fixed_from_moving, None)
    fresh.weights[: len(estimate.weights)] = estimate.weights
    return fresh._replace(sigmas_mm=fresh.sigmas_mm | estimate.sigmas_mm)


def align(
    probes: Probes, differences: Differences, fixed: Side, anchors: Anchors, estimate: Estimate, steps: tuple[Step, ...]
) -> Alignment:
    """Refine the estimate by these steps, and return the last one's outcome."""
    for step in steps:
        rows = slice(None, None, step.stride)
        seen_probes, seen_differences = probes.at(rows), differences.at(rows)
        weighed = _weigh(seen_probes, seen_differences, fixed, estimate, step)
        alignment = _solve(weighed, seen_differences, anchors, estimate, step)
        estimate = alignment.estimate
    return alignment


class _Weighed(NamedTuple):
    """The probes as matched to the fixed surface, with how much each counts."""

    probes: Probes
    match: Match
    root_weights: Floats
    noise_mm: float
    variance_mm2: float


def _weigh(probes: Probes, differences: Differences, fixed: Side, estimate: Estimate, step: Step) -> _Weighed:
    displacements_mm = differences.displacements_mm(estimate.weights, probes.normals)
    match = match_probes(probes, displacements_mm, fixed, estimate.fixed_from_moving)
    trust = match.overlap * probes.rigidity

    # A residual beyond what the two scanners explain is a difference of shape, and must not widen the kernel.
    most_noise_mm = float(np.hypot(probes.noise_mm, fixed.noise_mm)) * _NOISE_ALLOWANCE + _NOISE_MARGIN_MM
    noise_mm = min(robust_sigma(match.heights_mm, trust), most_noise_mm)
    assumed_noise_mm = max(float(np.hypot(noise_mm, LEAST_NOISE_MM)), step.least_noise_mm)
    trust = trust * geman_mcclure(match.heights_mm, assumed_noise_mm * _kernel_widths(probes, fixed, match))

    shape_mm = 0.0 if step.least_noise_mm else shared_rms_mm(match.points, match.normals, match.heights_mm, trust)
    variance_mm2 = probe_variance_mm2(probes, max(noise_mm, step.least_noise_mm), min(shape_mm, CONFLICT_MM))
    root_weights = np.sqrt(trust * step.stride / variance_mm2).astype(np.float32)
    return _Weighed(probes, match, root_weights, noise_mm, variance_mm2)


def _solve(weighed: _Weighed, differences: Differences, anchors: Anchors, estimate: Estimate, step: Step) -> Alignment:
    match, pose = weighed.match, estimate.fixed_from_moving
    jacobian = _height_jacobian(weighed.probes, differences, match, estimate)
    of_landmarks = landmark_term(move(pose, anchors.moving_mm), anchors.fixed_mm, _ANCHOR_SLACK * anchors.sigmas_mm)
    of_priors = _prior_term(differences, estimate, step) + of_landmarks
    equations = surface_term(jacobian, match.heights_mm, weighed.root_weights) + of_priors
    change = equations.solve()

    weights = estimate.weights + change[WEIGHTS]
    sigmas_mm = family_sigmas_mm(differences, estimate.sigmas_mm, weights, equations.variances[WEIGHTS])
    log_prior = _log_prior(differences, estimate.sigmas_mm, weights, of_priors.information)
    return Alignment(
        estimate=Estimate(from_twist(change[TWIST]) @ pose, weights, sigmas_mm),
        match=match,
        heights_mm=match.heights_mm - jacobian @ change.astype(np.float32),
        root_weights=weighed.root_weights,
        noise_mm=weighed.noise_mm,
        variance_mm2=weighed.variance_mm2,
        jacobian=jacobian,
        prior_information=of_priors.information,
        equations=equations,
        log_prior=log_prior - float(np.log(np.diag(equations.root)).sum()),
    )


def _kernel_widths(probes: Probes, fixed: Side, match: Match) -> Floats | float:
    """Return the robust kernel's width in noises. It is narrower where a camera's scan lies outside the other.

    Drapes, tape and hair lie over the skin that a camera sees, and pads press in the skin of an image.
    """
    if probes.face is None or (probes.is_imaged and fixed.scan.kind == "image"):
        return _KERNEL_WIDTH_IN_NOISES
    may_be_covered = match.heights_mm > 0 if probes.is_imaged else match.heights_mm < 0
    return np.where(may_be_covered, _COVERED_WIDTH_IN_NOISES, _KERNEL_WIDTH_IN_NOISES)


def probe_variance_mm2(probes: Probes, noise_mm: float, shape_mm: float) -> float:
    """Noise averages out over the probes, but a shape that nothing explains only over patches of them."""
    probes_per_patch = max(_SHAPE_PATCH_MM2 / probes.area_mm2, 1)
    of_noise_mm2 = _NOISE_VARIANCE_FACTOR * (noise_mm**2 + LEAST_NOISE_MM**2)
    return of_noise_mm2 + probes_per_patch * (shape_mm**2 + _LEAST_SHAPE_MM**2)


def _height_jacobian(probes: Probes, differences: Differences, match: Match, estimate: Estimate) -> Floats:
    """(N, unknowns): how far each probe moves along its normal with each unknown."""
    jacobian = np.empty((len(match.points), TWIST.stop + differences.count), np.float32)
    jacobian[:, TWIST] = motion_rows(match.points, match.normals)[:, TWIST]
    differences.fill_jacobian(jacobian[:, WEIGHTS], match.normals @ estimate.fixed_from_moving[:3, :3], probes.normals)
    return jacobian


def surface_term(jacobian: Floats, heights_mm: Floats, root_weights: Floats) -> NormalEquations:
    """Return the equations of the probes' heights. Two cores share the product if it is large."""

    def of_rows(rows: slice) -> NormalEquations:
        return NormalEquations.of_residuals(jacobian[rows], heights_mm[rows], root_weights[rows])

    if jacobian.size < _LEAST_SHARED_JACOBIAN:
        return of_rows(slice(None))
    first, second = in_halves(of_rows, len(jacobian))
    return first + second


def _prior_term(differences: Differences, estimate: Estimate, step: Step) -> NormalEquations:
    sigmas = np.full(TWIST.stop + differences.count, np.inf)
    # People make few gestures at once, so each expression weight has a heavy-tailed prior of its own.
    expression = slice(differences.expressions)
    still_sigma = _STILL_SIGMA + _STILL_SIGMA_PER_MM * step.least_noise_mm
    sigmas[WEIGHTS][expression] = np.hypot(still_sigma, SIGMA_PER_WEIGHT * estimate.weights[expression])
    for name, columns in differences.families.items():
        sigmas[WEIGHTS][columns] = estimate.sigmas_mm[name]
    return NormalEquations.of_prior(sigmas, np.concatenate([np.zeros(TWIST.stop), estimate.weights]))


def family_sigmas_mm(
    differences: Differences, sigmas_mm: dict[str, float], weights: Floats, variances: Floats
) -> dict[str, float]:
    """MacKay's update: the root-mean-square of the weights that the data determine, pooled with the prior's sigma."""
    updated = {}
    for name, columns in differences.families.items():
        prior = differences.priors[name]
        determined = np.sum(1 - variances[columns] / sigmas_mm[name] ** 2)
        squares = np.square(weights[columns]).sum() + prior.strength * prior.sigma_mm**2
        updated[name] = float(np.sqrt(squares / (determined + prior.strength)))
    return updated


def _log_prior(differences: Differences, sigmas_mm: dict[str, float], weights: Floats, information: Floats) -> float:
    """Return the log prior of the weights given the sigmas, and of the sigmas, up to a constant."""
    precisions = np.diag(information)[WEIGHTS]
    of_weights = np.sum(np.log(precisions) - precisions * weights**2) / 2
    ratios = {name: differences.priors[name].sigma_mm / sigma_mm for name, sigma_mm in sigmas_mm.items()}
    of_sigmas = sum(differences.priors[name].strength * (np.log(r) - r**2 / 2) for name, r in ratios.items())
    return float(of_weights + of_sigmas)


def _without_spurious_information(equations: NormalEquations, match: Match, root_weights: Floats) -> Floats:
    """Widen the pose's covariance by the information that noise invents.

    Noisy normals point every way, and so seem to hold even a plane in place. The two sides' normals have independent
    noise, so half their difference measures that spurious information. It is taken off along each direction of a
    generalised eigendecomposition.
    """
    noise_rows = motion_rows(match.points, (match.moving_normals - match.fixed_normals) / 2)[:, TWIST]
    noise_rows *= root_weights[:, None]
    # With the differences held still, since it is the surface's own hold on the pose that is in question.
    pose_information = equations.information[TWIST, TWIST]
    spurious_shares, directions = eigh(noise_rows.T @ noise_rows, pose_information)
    real_shares = np.maximum(1 - _SPURIOUS_MARGIN * spurious_shares, _LEAST_REAL_SHARE)
    widened = equations.covariance
    widened[TWIST, TWIST] += directions * (1 / real_shares - 1) @ directions.T
    return widened
