"""Robust point-to-plane ICP that estimates how the two scans differ along with the pose.

The unknowns are the rigid pose T and the weights w of the `Differences`. Probe i of the moving side lies at
x_i = T (p_i + D_i w). The cost is

    sum over probes      overlap_i rigidity_i rho(h_i) / variance   h_i is the fixed surface's height above x_i
  + sum over landmarks   |T moving_k - fixed_k|^2 / spread_k^2      a weak pull that holds what the surface leaves free
  + |w / spread_w|^2                                                the priors

where rho is Geman-McClure's function. Each Gauss-Newton step solves `information @ change = pull`, in which the
pose changes by a twist in the fixed side's frame. Between steps, the priors' spreads follow the weights.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, lapack

from canthus.detection.fitting.priors import SPREAD_PER_WEIGHT
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import dots, from_twist, motion_rows, move, normalised
from canthus.geometry.robust import geman_mcclure, robust_spread
from canthus.registration.anchors import Anchors
from canthus.registration.differences import Differences
from canthus.registration.probes import Probes
from canthus.registration.residuals import CONFLICT_MM, shared_rms_mm
from canthus.registration.side import Side

TWIST, WEIGHTS = slice(0, 6), slice(6, None)
"""The order of the unknowns."""


class Step(NamedTuple):
    least_noise_mm: float
    """A floor under the assumed noise, which keeps the robust kernel wide while the pose is still far off."""
    stride: int
    """It sees every so many probes."""


# Set by trial on generated validation pairs.
COARSE_TO_FINE = (
    Step(3.0, 3),
    Step(1.8, 3),
    Step(1.1, 3),
    Step(0.7, 3),
    Step(0.45, 3),
    Step(0.3, 2),
    Step(0, 1),
    Step(0, 1),
)
_LEAST_NOISE_MM = 0.2  # stands for the error of sampling, on flawless scans
_NOISE_VARIANCE_FACTOR = 2.0  # neighbouring probes share some of their noise
_SHAPE_PATCH_MM2 = 100.0  # the shape that no difference explains is shared across about this much skin
_LEAST_SHAPE_MM = 0.06
_KERNEL_WIDTH_IN_NOISES = 3.0
_NOISE_ALLOWANCE, _NOISE_MARGIN_MM = 1.5, 0.1  # the residual may exceed the scanners' own roughness by these
_ANCHOR_SLACK = 3.0  # on the landmarks' spreads, since they come from the same surface as the probes
_STILL_SPREAD = 0.01  # of an expression weight that shows no sign of having changed
_STILL_SPREAD_PER_MM = 0.1  # added for each millimetre of a step's noise floor
_LEAST_NORMAL_COSINE = 0.6  # surfaces that meet at a steeper angle are not the same skin
_SPURIOUS_MARGIN = 1.5  # on the information that noisy normals invent
_LEAST_REAL_SHARE = 1e-3  # of the information along any direction; keeps the covariance finite


class Estimate(NamedTuple):
    fixed_from_moving: Floats
    """Between the local frames."""
    weights: Floats
    spreads_mm: dict[str, float]
    """Of each family's prior, as the pair has shown them so far."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Alignment:
    estimate: Estimate
    normals: Floats
    heights_mm: Floats
    """(N,): how far the fixed surface lies from each displaced probe, along those normals."""
    overlap: Floats
    """(N,): the probability that the probe is skin and lies over the fixed side's skin."""
    noise_mm: float
    variance_mm2: float
    """Of one probe, inflated for what it shares with its neighbours."""
    jacobian: Floats
    """(N, unknowns): of the heights."""
    prior_information: Floats
    """(unknowns, unknowns): of the landmarks and the priors."""
    covariance: Floats
    """(unknowns, unknowns): the posterior's."""
    log_prior: float
    """The part of the logarithm of the marginal likelihood that does not come from the residuals."""

    @property
    def fixed_from_moving(self) -> Floats:
        return self.estimate.fixed_from_moving


class _Match(NamedTuple):
    """How the probes meet the fixed surface, in the fixed side's frame."""

    points: Floats
    moving_normals: Floats
    fixed_normals: Floats
    normals: Floats
    heights_mm: Floats
    overlap: Floats


def first_estimate(differences: Differences, fixed_from_moving: Floats, expression_change: Floats | None) -> Estimate:
    weights = np.zeros(differences.count)
    if expression_change is not None:
        weights[: differences.expressions] = expression_change
    return Estimate(
        fixed_from_moving, weights, {name: differences.priors[name].spread_mm for name in differences.families}
    )


def align(
    all_probes: Probes,
    all_differences: Differences,
    fixed: Side,
    anchors: Anchors,
    estimate: Estimate,
    steps: tuple[Step, ...] = COARSE_TO_FINE,
) -> Alignment:
    """Refine the estimate. The last step must see every probe."""
    # A residual beyond what the two scanners explain is a difference of shape, and must not widen the kernel.
    most_noise_mm = float(np.hypot(all_probes.noise_mm, fixed.noise_mm)) * _NOISE_ALLOWANCE + _NOISE_MARGIN_MM
    for step in steps:
        rows = slice(None, None, step.stride)
        probes, differences = all_probes.at(rows), all_differences.at(rows)
        match = _match(probes, differences, fixed, estimate)

        trust = match.overlap * probes.rigidity
        noise_mm = min(robust_spread(match.heights_mm, trust), most_noise_mm)
        assumed_noise_mm = max(float(np.hypot(noise_mm, _LEAST_NOISE_MM)), step.least_noise_mm)
        trust = trust * geman_mcclure(match.heights_mm, _KERNEL_WIDTH_IN_NOISES * assumed_noise_mm)
        shape_mm = 0.0 if step.least_noise_mm else shared_rms_mm(match.points, match.normals, match.heights_mm, trust)
        variance_mm2 = probe_variance_mm2(probes, max(noise_mm, step.least_noise_mm), min(shape_mm, CONFLICT_MM))
        root_weights = np.sqrt(trust * step.stride / variance_mm2).astype(np.float32)

        jacobian = _height_jacobian(probes, differences, match, estimate)
        weighted = jacobian * root_weights[:, None]
        prior_information, pull = _prior_terms(differences, anchors, estimate, step)
        information = weighted.T @ weighted + prior_information
        pull += (match.heights_mm * root_weights).astype(np.float32) @ weighted
        covariance, log_determinant = _inverse(information)
        change = covariance @ pull

        weights = estimate.weights + change[WEIGHTS]
        log_prior = _log_prior(differences, estimate.spreads_mm, weights, prior_information) - log_determinant / 2
        spreads_mm = _family_spreads_mm(differences, estimate.spreads_mm, weights, np.diag(covariance)[WEIGHTS])
        estimate = Estimate(from_twist(change[TWIST]) @ estimate.fixed_from_moving, weights, spreads_mm)

    return Alignment(
        estimate=estimate,
        normals=match.normals,
        heights_mm=match.heights_mm - jacobian @ change,
        overlap=match.overlap,
        noise_mm=noise_mm,
        variance_mm2=variance_mm2,
        jacobian=jacobian,
        prior_information=prior_information,
        covariance=_without_spurious_information(covariance, information, match, root_weights),
        log_prior=log_prior,
    )


def _match(probes: Probes, differences: Differences, fixed: Side, estimate: Estimate) -> _Match:
    pose = estimate.fixed_from_moving
    points = move(pose, probes.points_mm + differences.displacements_mm(estimate.weights, probes.normals))
    contact = fixed.cloud.contact(points)
    moving_normals, fixed_normals = normalised(probes.normals @ pose[:3, :3].T), fixed.normals(contact.nearest)
    cosines = dots(moving_normals, fixed_normals)
    fixed_normals = fixed_normals * np.copysign(1, cosines)[:, None]
    # The mean of both normals cancels the error that curvature brings to either. The noisier counts for less.
    moving_share, fixed_share = 1 / (np.square([probes.noise_mm, fixed.noise_mm]) + _LEAST_NOISE_MM**2)
    normals = normalised(moving_share * moving_normals + fixed_share * fixed_normals)
    heights_mm, cover = contact.heights(normals)
    overlap = cover * probes.skin * fixed.sure_skin[contact.nearest] * (np.abs(cosines) > _LEAST_NORMAL_COSINE)
    return _Match(points, moving_normals, fixed_normals, normals, heights_mm, overlap)


def probe_variance_mm2(probes: Probes, noise_mm: float, shape_mm: float) -> float:
    """Noise averages out over the probes, but a shape that nothing explains only over patches of them."""
    probes_per_patch = max(_SHAPE_PATCH_MM2 / probes.area_mm2, 1)
    of_noise_mm2 = _NOISE_VARIANCE_FACTOR * (noise_mm**2 + _LEAST_NOISE_MM**2)
    return of_noise_mm2 + probes_per_patch * (shape_mm**2 + _LEAST_SHAPE_MM**2)


def _height_jacobian(probes: Probes, differences: Differences, match: _Match, estimate: Estimate) -> Floats:
    """(N, unknowns): how far each probe moves along its normal with each unknown."""
    by_weights = differences.jacobian(match.normals @ estimate.fixed_from_moving[:3, :3], probes.normals)
    return np.concatenate([motion_rows(match.points, match.normals)[:, TWIST], by_weights], axis=1, dtype=np.float32)


def _prior_terms(differences: Differences, anchors: Anchors, estimate: Estimate, step: Step) -> tuple[Floats, Floats]:
    """The information and the pull of the priors on the weights, and of the landmarks."""
    spreads = np.empty(differences.count)
    # People make few gestures at once, so each expression weight has a heavy-tailed prior of its own.
    expression = slice(differences.expressions)
    still_spread = _STILL_SPREAD + _STILL_SPREAD_PER_MM * step.least_noise_mm
    spreads[expression] = np.hypot(still_spread, SPREAD_PER_WEIGHT * estimate.weights[expression])
    for name, columns in differences.families.items():
        spreads[columns] = estimate.spreads_mm[name]
    information = np.diag(np.concatenate([np.zeros(TWIST.stop), spreads**-2.0]))
    pull = np.concatenate([np.zeros(TWIST.stop), -estimate.weights / spreads**2])

    moved_mm = move(estimate.fixed_from_moving, anchors.moving_mm)
    jacobian = motion_rows(moved_mm.repeat(3, axis=0), np.tile(np.eye(3), (len(moved_mm), 1)))[:, TWIST]
    precisions = (_ANCHOR_SLACK * anchors.spreads_mm.repeat(3)) ** -2.0
    information[TWIST, TWIST] = jacobian.T * precisions @ jacobian
    pull[TWIST] = precisions * (anchors.fixed_mm - moved_mm).ravel() @ jacobian
    return information, pull


def _inverse(information: Floats) -> tuple[Floats, float]:
    """And the logarithm of the determinant."""
    root = np.linalg.cholesky(information)
    inverse_root = lapack.dtrtri(root, lower=True)[0]
    return inverse_root.T @ inverse_root, 2 * float(np.log(np.diag(root)).sum())


def _family_spreads_mm(
    differences: Differences, spreads_mm: dict[str, float], weights: Floats, variances: Floats
) -> dict[str, float]:
    """MacKay's update: the root-mean-square of the weights that the data determine, pooled with the prior's spread."""
    updated = {}
    for name, columns in differences.families.items():
        prior = differences.priors[name]
        determined = np.sum(1 - variances[columns] / spreads_mm[name] ** 2)
        squares = np.square(weights[columns]).sum() + prior.strength * prior.spread_mm**2
        updated[name] = float(np.sqrt(squares / (determined + prior.strength)))
    return updated


def _log_prior(differences: Differences, spreads_mm: dict[str, float], weights: Floats, information: Floats) -> float:
    """Of the weights given the spreads, and of the spreads, up to a constant."""
    precisions = np.diag(information)[WEIGHTS]
    of_weights = np.sum(np.log(precisions) - precisions * weights**2) / 2
    ratios = {name: differences.priors[name].spread_mm / spread_mm for name, spread_mm in spreads_mm.items()}
    of_spreads = sum(differences.priors[name].strength * (np.log(r) - r**2 / 2) for name, r in ratios.items())
    return float(of_weights + of_spreads)


def _without_spurious_information(
    covariance: Floats, information: Floats, match: _Match, root_weights: Floats
) -> Floats:
    """Widen the pose's covariance by the information that noise invents.

    Noisy normals point every way, and so seem to hold even a plane in place. The two sides' normals have independent
    noise, so half their difference measures that spurious information. It is taken off along each direction of a
    generalised eigendecomposition.
    """
    noise_rows = motion_rows(match.points, (match.moving_normals - match.fixed_normals) / 2)[:, TWIST]
    noise_rows *= root_weights[:, None]
    # With the differences held still, since it is the surface's own hold on the pose that is in question.
    pose_information = information[TWIST, TWIST]
    spurious_shares, directions = eigh(noise_rows.T @ noise_rows, pose_information)
    real_shares = np.maximum(1 - _SPURIOUS_MARGIN * spurious_shares, _LEAST_REAL_SHARE)
    widened = covariance.copy()
    widened[TWIST, TWIST] += directions * (1 / real_shares - 1) @ directions.T
    return widened
