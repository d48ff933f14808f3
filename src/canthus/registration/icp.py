"""Robust point-to-plane ICP that leans on the rigid upper face, and explains a change of expression away.

The unknowns are the pose T, a change of expression e, and for some callers a scale s. Probe i of the moving side
lies at x_i = T s (p_i + E_i e). The cost is

    sum over probes      overlap_i rigidity_i rho(h_i / noise)   h_i is the fixed surface's height above x_i
  + sum over landmarks   |T moving_k - fixed_k|^2 / spread_k^2   a weak pull that holds what the surface leaves free
  + |e / spread_e|^2                                             a sparse prior

where rho is Geman-McClure's function. Each Gauss-Newton step solves `information @ change = pull`, in which the
pose changes by a twist in the fixed side's frame. The expression is estimated, but is no part of the result's pose.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, eigh

from canthus.detection.fitting.priors import SPREAD_PER_WEIGHT
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import dots, from_twist, motion_rows, move, normalised, scale_of, scaling
from canthus.geometry.robust import geman_mcclure, robust_spread
from canthus.registration.anchors import Anchors
from canthus.registration.probes import Probes
from canthus.registration.side import Side

# The order of the unknowns: the twist, then the logarithm of the scale if it is free, then the expression.
_TWIST = slice(0, 6)
_LOG_SCALE = 6

# Set by trial on generated validation pairs.
COARSE_TO_FINE_MM = (3.0, 1.8, 1.1, 0.7, 0.4, 0.0, 0.0, 0.0, 0.0)  # each step's floor under the assumed noise
_FULL_STEPS, _COARSE_STRIDE = 2, 3  # all but the last two steps see every third probe
_LEAST_NOISE_MM = 0.2  # stands for the error of sampling, on flawless scans
_NOISE_INFLATION = 2.0  # neighbouring probes share their errors, so each tells less than its own noise suggests
_KERNEL_WIDTH_IN_NOISES = 2.3
_NOISE_ALLOWANCE, _NOISE_MARGIN_MM = 1.5, 0.1  # the residual may exceed the scanners' own roughness by these
_ANCHOR_SLACK = 3.0  # on the landmarks' spreads, since they come from the same surface as the probes
_STILL_SPREAD = 0.01  # of an expression weight that shows no sign of having changed
_STILL_SPREAD_PER_MM = 0.1  # added for each millimetre of a step's noise floor
_LEAST_NORMAL_COSINE = 0.6  # surfaces that meet at a steeper angle are not the same skin
_SPURIOUS_MARGIN = 1.5  # on the information that noisy normals invent
_LEAST_REAL_SHARE = 1e-3  # of the information along any direction; keeps the covariance finite


@dataclass(frozen=True, eq=False, kw_only=True)
class Alignment:
    fixed_from_moving: Floats
    """Between the local frames."""
    expression_change: Floats
    normals: Floats
    heights_mm: Floats
    """(N,): how far the fixed surface lies from each probe, along those normals."""
    overlap: Floats
    """(N,): the probability that the probe is skin and lies over the fixed side's skin."""
    noise_mm: float
    pose_covariance: Floats
    """(6, 6): of the twist in the fixed frame, were the residuals independent and of unit variance."""

    @property
    def scale(self) -> float:
        return scale_of(self.fixed_from_moving)


class _Match(NamedTuple):
    """How the probes meet the fixed surface, in the fixed side's frame."""

    points: Floats
    moving_normals: Floats
    fixed_normals: Floats
    normals: Floats
    heights_mm: Floats
    overlap: Floats


def align(
    all_probes: Probes,
    fixed: Side,
    anchors: Anchors,
    fixed_from_moving: Floats,
    expression_change: Floats,
    *,
    least_noises_mm: tuple[float, ...] = COARSE_TO_FINE_MM,
    free_scale: bool = False,
) -> Alignment:
    """Refine the given pose and expression, taking one step for each of `least_noises_mm`."""
    motions = _LOG_SCALE + 1 if free_scale else _TWIST.stop
    # A residual beyond what the two scanners explain is a difference of shape, and must not widen the kernel.
    most_noise_mm = float(np.hypot(all_probes.noise_mm, fixed.noise_mm)) * _NOISE_ALLOWANCE + _NOISE_MARGIN_MM
    for step, least_noise_mm in enumerate(least_noises_mm):
        stride = _COARSE_STRIDE if step < len(least_noises_mm) - _FULL_STEPS else 1
        probes = all_probes.every(stride)
        match = _match(probes, fixed, fixed_from_moving, expression_change)

        trust = match.overlap * probes.rigidity
        noise_mm = min(robust_spread(match.heights_mm, trust), most_noise_mm)
        assumed_noise_mm = max(np.hypot(noise_mm, _LEAST_NOISE_MM), least_noise_mm)
        variance = (_NOISE_INFLATION * assumed_noise_mm) ** 2 / stride
        weights = trust * geman_mcclure(match.heights_mm, _KERNEL_WIDTH_IN_NOISES * assumed_noise_mm) / variance

        jacobian = _height_jacobian(probes, match, fixed_from_moving, motions)
        anchor_information, anchor_pull = _anchor_terms(anchors, fixed_from_moving, motions)
        still_spread = _STILL_SPREAD + _STILL_SPREAD_PER_MM * least_noise_mm
        precisions = np.hypot(still_spread, SPREAD_PER_WEIGHT * expression_change) ** -2.0
        information = jacobian.T * weights @ jacobian + block_diag(anchor_information, np.diag(precisions))
        pull = weights * match.heights_mm @ jacobian + np.concatenate([anchor_pull, -precisions * expression_change])
        change = np.linalg.solve(information, pull)

        if free_scale:
            fixed_from_moving = scaling(np.exp(change[_LOG_SCALE])) @ fixed_from_moving
        fixed_from_moving = from_twist(change[_TWIST]) @ fixed_from_moving
        expression_change = expression_change + change[motions:]

    return Alignment(
        fixed_from_moving=fixed_from_moving,
        expression_change=expression_change,
        normals=match.normals,
        heights_mm=match.heights_mm - jacobian @ change,
        overlap=match.overlap,
        noise_mm=noise_mm,
        pose_covariance=_pose_covariance(information, match, weights) / variance,
    )


def _match(probes: Probes, fixed: Side, fixed_from_moving: Floats, expression_change: Floats) -> _Match:
    points = move(fixed_from_moving, probes.points_mm + probes.expression @ expression_change.astype(np.float32))
    contact = fixed.cloud.contact(points)
    moving_normals = normalised(probes.normals @ fixed_from_moving[:3, :3].T)
    fixed_normals = fixed.normals(contact.nearest)
    cosines = dots(moving_normals, fixed_normals)
    fixed_normals = fixed_normals * np.copysign(1, cosines)[:, None]
    # The mean of both normals cancels the error that curvature brings to either.
    normals = normalised(moving_normals + fixed_normals)
    heights_mm, cover = contact.heights(normals)
    overlap = cover * probes.skin * fixed.sure_skin[contact.nearest] * (np.abs(cosines) > _LEAST_NORMAL_COSINE)
    return _Match(points, moving_normals, fixed_normals, normals, heights_mm, overlap)


def _height_jacobian(probes: Probes, match: _Match, fixed_from_moving: Floats, motions: int) -> Floats:
    """(N, unknowns): how far each probe moves along its normal with each unknown."""
    normals_in_moving = (match.normals @ fixed_from_moving[:3, :3]).astype(np.float32)
    by_expression = np.einsum("nd,nde->ne", normals_in_moving, probes.expression)
    return np.hstack([motion_rows(match.points, match.normals)[:, :motions], by_expression])


def _anchor_terms(anchors: Anchors, fixed_from_moving: Floats, motions: int) -> tuple[Floats, Floats]:
    """The landmarks' information and pull. Each has a residual along x, y and z."""
    moved_mm = move(fixed_from_moving, anchors.moving_mm)
    jacobian = motion_rows(moved_mm.repeat(3, axis=0), np.tile(np.eye(3), (len(moved_mm), 1)))[:, :motions]
    precisions = (_ANCHOR_SLACK * anchors.spreads_mm.repeat(3)) ** -2.0
    return jacobian.T * precisions @ jacobian, precisions * (anchors.fixed_mm - moved_mm).ravel() @ jacobian


def _pose_covariance(information: Floats, match: _Match, weights: Floats) -> Floats:
    """(6, 6), with the other unknowns integrated out, and without the information that noise invents.

    Noisy normals point every way, and so seem to hold even a plane in place. The two sides' normals have independent
    noise, so half their difference measures that spurious information. It is taken off along each direction of a
    generalised eigendecomposition.
    """
    pose_information = np.linalg.inv(np.linalg.inv(information)[_TWIST, _TWIST])
    noise_rows = motion_rows(match.points, (match.moving_normals - match.fixed_normals) / 2)[:, _TWIST]
    spurious_shares, directions = eigh(noise_rows.T * weights @ noise_rows, pose_information)
    real_shares = np.maximum(1 - _SPURIOUS_MARGIN * spurious_shares, _LEAST_REAL_SHARE)
    covariance: Floats = directions / real_shares @ directions.T
    return covariance
