"""Robust point-to-plane ICP that leans on the rigid upper face, and explains a change of expression away."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from canthus.detection.fitting.priors import geman_mcclure, robust_spread
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import dots, from_twist, motion_rows, move, normalised, scaling
from canthus.registration.side import Side

COARSE_TO_FINE_MM = (3.0, 1.8, 1.1, 0.7, 0.4, 0.0, 0.0, 0.0, 0.0)

_FULL_STEPS = 2  # the steps before these see every third probe
_COARSE_STRIDE = 3
_LEAST_NOISE_MM = 0.2
_NOISE_INFLATION = 2.0
_OUTLIER_NOISES = 2.3
_NOISE_ALLOWANCE = 1.5
_ANCHOR_SLACK = 3.0
_SPURIOUS_MARGIN = 1.5
_STILL_SPREAD = 0.01  # of an expression weight that shows no sign of having changed
_LEAST_NORMAL_COSINE = 0.6


@dataclass(frozen=True, eq=False)
class Probes:
    """Points of the moving side, in its local frame, and what is known about each."""

    points_mm: Floats
    normals: Floats
    skin: Floats
    rigidity: Floats
    expression: Floats
    """(N, 3, E): how each point moves with each expression weight. E is 0 when neither side has a fitted face."""
    noise_mm: float
    area_mm2: float
    """The surface that each stands for."""

    def every(self, stride: int) -> "Probes":
        arrays = (self.points_mm, self.normals, self.skin, self.rigidity, self.expression)
        points_mm, normals, skin, rigidity, expression = (array[::stride] for array in arrays)
        return Probes(points_mm, normals, skin, rigidity, expression, self.noise_mm, self.area_mm2 * stride)


class Anchors(NamedTuple):
    """Paired landmarks, a weak pull that holds whatever the surface leaves free."""

    moving_mm: Floats
    fixed_mm: Floats
    spreads_mm: Floats


@dataclass(frozen=True, eq=False)
class Alignment:
    fixed_from_moving: Floats
    """Between the local frames."""
    expression_change: Floats
    normals: Floats
    heights_mm: Floats
    """(N,): how far the fixed surface lies from each probe, along those normals."""
    overlap: Floats
    """(N,): the chance that the probe is skin and lies over the fixed side's skin."""
    noise_mm: float
    pose_covariance: Floats
    """(6, 6): of the twist in the fixed frame, were the residuals independent and of unit variance."""

    @property
    def scale(self) -> float:
        return float(np.cbrt(abs(np.linalg.det(self.fixed_from_moving))))


class _Match(NamedTuple):
    points: Floats
    own_normals: Floats
    their_normals: Floats
    normals: Floats
    heights_mm: Floats
    overlap: Floats


def _match(probes: Probes, fixed: Side, fixed_from_moving: Floats, expression_change: Floats) -> _Match:
    points = move(fixed_from_moving, probes.points_mm + probes.expression @ expression_change.astype(np.float32))
    contact = fixed.cloud.contact(points)
    own, theirs = normalised(probes.normals @ fixed_from_moving[:3, :3].T), fixed.normals(contact.nearest)
    cosines = dots(own, theirs)
    theirs = theirs * np.copysign(1, cosines)[:, None]
    # The mean of both normals cancels the error that curvature brings to either.
    normals = normalised(own + theirs)
    heights_mm, cover = contact.heights(normals)
    overlap = cover * probes.skin * fixed.sure_skin[contact.nearest] * (np.abs(cosines) > _LEAST_NORMAL_COSINE)
    return _Match(points, own, theirs, normals, heights_mm, overlap)


def _priors(
    anchors: Anchors, fixed_from_moving: Floats, expression_change: Floats, still_spread: float, free_scale: bool
) -> tuple[Floats, Floats]:
    """The information and pull of the landmarks, and of a sparse prior on the change of expression."""
    marks = move(fixed_from_moving, anchors.moving_mm)
    rows = motion_rows(marks.repeat(3, axis=0), np.tile(np.eye(3), (len(marks), 1)))
    precisions = (_ANCHOR_SLACK * anchors.spreads_mm.repeat(3)) ** -2.0
    spreads = np.hypot(still_spread, 0.6 * expression_change)
    information = np.diag([*np.zeros(6), 1.0 if free_scale else 1e16, *spreads**-2.0])
    information[:7, :7] += rows.T * precisions @ rows
    pull = np.concatenate([precisions * (anchors.fixed_mm - marks).ravel() @ rows, -expression_change / spreads**2])
    return information, pull


def _spurious_information(match: _Match, weights: Floats) -> Floats:
    """(6, 6): noise in the normals seems to hold even a plane in place. The two sides' disagreement measures it."""
    rows = motion_rows(match.points, (match.own_normals - match.their_normals) / 2)[:, :6]
    information: Floats = rows.T * weights @ rows
    return information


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
    """Gauss-Newton on the pose, and on a sparse change of expression that is estimated but never applied."""
    most_noise_mm = float(np.hypot(all_probes.noise_mm, fixed.noise_mm)) * _NOISE_ALLOWANCE + 0.1
    for step, least_noise_mm in enumerate(least_noises_mm):
        stride = _COARSE_STRIDE if step < len(least_noises_mm) - _FULL_STEPS else 1
        probes = all_probes.every(stride)
        match = _match(probes, fixed, fixed_from_moving, expression_change)
        trust = match.overlap * probes.rigidity
        # A residual beyond what the two scanners explain is a difference of shape, and must not widen the kernel.
        noise_mm = min(robust_spread(match.heights_mm, trust), most_noise_mm)
        scale_mm = max(np.hypot(noise_mm, _LEAST_NOISE_MM), least_noise_mm)
        variance = (_NOISE_INFLATION * scale_mm) ** 2 / stride
        weights = trust * geman_mcclure(match.heights_mm, _OUTLIER_NOISES * scale_mm) / variance

        own_normals = (match.normals @ fixed_from_moving[:3, :3]).astype(np.float32)
        rows = np.hstack(
            [motion_rows(match.points, match.normals), np.einsum("nd,nde->ne", own_normals, probes.expression)]
        )
        still_spread = _STILL_SPREAD + 0.1 * least_noise_mm
        information, pull = _priors(anchors, fixed_from_moving, expression_change, still_spread, free_scale)
        information += rows.T * weights @ rows
        change = np.linalg.solve(information, pull + weights * match.heights_mm @ rows)
        fixed_from_moving = from_twist(change) @ scaling(np.exp(change[6] * free_scale)) @ fixed_from_moving
        expression_change = expression_change + change[7:]

    pose_information = np.linalg.inv(np.linalg.inv(information)[:6, :6])
    shares, directions = eigh(_spurious_information(match, weights), pose_information)
    covariance = directions / np.maximum(1 - _SPURIOUS_MARGIN * shares, 1e-3) @ directions.T / variance
    heights_mm = match.heights_mm - rows @ change
    return Alignment(
        fixed_from_moving, expression_change, match.normals, heights_mm, match.overlap, noise_mm, covariance
    )
