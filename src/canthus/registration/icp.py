"""Robust point-to-plane ICP that leans on the rigid upper face, and explains a change of expression away."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from canthus.arrays import Floats
from canthus.detection.priors import geman_mcclure, robust_spread
from canthus.geometry.rigid import dots, from_twist, move, normalised, scaling
from canthus.registration.side import Side

COARSE_TO_FINE_MM = (3.0, 2.0, 1.4, 1.0, 0.7, 0.5, 0.0, 0.0, 0.0, 0.0)

_LEAST_NOISE_MM = 0.2
_NOISE_INFLATION = 2.0
_OUTLIER_NOISES = 2.3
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
    heights_mm: Floats
    """(N,): how far the fixed surface lies from each probe."""
    overlap: Floats
    """(N,): the chance that the probe is skin and lies over the fixed side's skin."""
    noise_mm: float
    pose_covariance: Floats
    """(6, 6): of the twist in the fixed frame, were the residuals independent and of unit variance."""

    @property
    def scale(self) -> float:
        return float(np.cbrt(abs(np.linalg.det(self.fixed_from_moving))))


def _motion_rows(points: Floats, directions: Floats) -> Floats:
    """How far points move along directions with a twist and a change of scale: (N, 7)."""
    return np.column_stack([np.cross(points, directions), directions, dots(points, directions)])


def align(
    probes: Probes,
    fixed: Side,
    anchors: Anchors,
    fixed_from_moving: Floats,
    expression_change: Floats,
    *,
    least_noises_mm: tuple[float, ...] = COARSE_TO_FINE_MM,
    free_scale: bool = False,
) -> Alignment:
    """Gauss-Newton on the pose, and on a sparse change of expression that is estimated but never applied."""
    for least_noise_mm in least_noises_mm:
        turn = fixed_from_moving[:3, :3]
        points = move(fixed_from_moving, probes.points_mm + probes.expression @ expression_change.astype(np.float32))
        contact = fixed.cloud.contact(points)
        own, theirs = normalised(probes.normals @ turn.T), fixed.normals[contact.nearest]
        cosines = dots(own, theirs)
        # The mean of both normals cancels the error that curvature brings to either.
        normals = normalised(own + np.copysign(1, cosines)[:, None] * theirs)
        heights_mm, cover = contact.heights(normals)
        overlap = cover * probes.skin * fixed.sure_skin[contact.nearest] * (np.abs(cosines) > _LEAST_NORMAL_COSINE)
        noise_mm = min(robust_spread(heights_mm, overlap * probes.rigidity * (np.abs(heights_mm) < 6)), 4.0)
        scale_mm = max(np.hypot(noise_mm, _LEAST_NOISE_MM), least_noise_mm)
        weights = overlap * probes.rigidity * geman_mcclure(heights_mm, _OUTLIER_NOISES * scale_mm)

        expressing = np.einsum("nd,nde->ne", (normals @ turn).astype(np.float32), probes.expression)
        rows = np.hstack([_motion_rows(points, normals), expressing])
        variance = (_NOISE_INFLATION * scale_mm) ** 2
        information, pull = rows.T * (weights / variance) @ rows, (weights * heights_mm / variance) @ rows

        marks = move(fixed_from_moving, anchors.moving_mm)
        anchoring = _motion_rows(marks.repeat(3, axis=0), np.tile(np.eye(3), (len(marks), 1)))
        precisions = (3 * anchors.spreads_mm.repeat(3)) ** -2.0
        information[:7, :7] += anchoring.T * precisions @ anchoring
        pull[:7] += precisions * (anchors.fixed_mm - marks).ravel() @ anchoring

        spreads = np.hypot(_STILL_SPREAD + 0.1 * least_noise_mm, 0.6 * expression_change)
        information += np.diag([*np.zeros(6), 1.0 if free_scale else 1e16, *spreads**-2.0])
        pull[7:] -= expression_change / spreads**2
        change = np.linalg.solve(information, pull)
        fixed_from_moving = from_twist(change) @ scaling(np.exp(change[6] * free_scale)) @ fixed_from_moving
        expression_change = expression_change + change[7:]

    covariance = np.linalg.inv(information)[:6, :6] / variance
    return Alignment(fixed_from_moving, expression_change, heights_mm - rows @ change, overlap, noise_mm, covariance)
