"""Independent measures of whether an alignment is right. The verdict weighs them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.special import chdtri

from canthus.detection.fitting.fit import Fit
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import dots, lengths, move
from canthus.geometry.sampling import grid_cells
from canthus.registration.icp import Alignment, Anchors, Probes

_PATCH_MM = 10.0
_CONFLICT_MM = 3.0
_LEAST_SHAPE_ERROR_MM = 0.03
_CORRELATED_AREA_MM2 = 600.0  # an error of shape, unlike noise, is shared across about this much skin
_NOISE_FACTOR = 3.0
_IDENTITY_TRUST = 0.1
_IDENTITY_MODES = 120


@dataclass(frozen=True)
class Evidence:
    rms_mm: float
    """The residual over the overlap, scanner noise included."""
    shape_rms_mm: float
    """The same with noise averaged out: how far the two surfaces really differ."""
    overlap_mm2: float
    """The area of skin that both scans show."""
    overlap_share: float
    """That area's share of the moving scan's skin."""
    conflict_share: float
    """How much of the overlap has one scan's skin well out in the other's free space."""
    landmark_rms_mm: float | None = None
    """The weighted distance between the two sides' landmarks after the surface fit. None for a followed frame."""
    landmark_excess: float | None = None
    """That distance in units of the landmarks' own uncertainty."""
    same_person_log_odds: float | None = None
    """From the two fitted identities; None when a side was given by its landmarks."""
    scale: float = 1.0
    """The factor on the moving scan that would fit best. Measured only when the shapes differ."""
    mirror_shape_rms_mm: float | None = None
    """What the moving scan's mirror image achieves. Measured only when the shapes differ."""


def _evidence_weights(probes: Probes, alignment: Alignment) -> Floats:
    """Only what is surely skin on both sides speaks for or against a match."""
    weights: Floats = alignment.overlap**3 * probes.rigidity
    return weights


def shape_rms_mm(probes: Probes, alignment: Alignment) -> float:
    """The root-mean-square of patch averages of the residual, less what noise alone would leave in them."""
    weights = _evidence_weights(probes, alignment)
    if not weights.sum() > 0:
        return np.inf
    patches = grid_cells(probes.points_mm, _PATCH_MM)
    # As vectors, because each normal's sign is arbitrary, and so is each height's.
    residuals = alignment.normals * (weights * np.clip(alignment.heights_mm, -_CONFLICT_MM, _CONFLICT_MM))[:, None]
    sums = np.array([np.bincount(patches, part) for part in residuals.T], float).T
    totals = np.bincount(patches, weights)
    # Products of different probes of one patch hold the shape that they share, and none of their noise.
    products = dots(sums, sums) - np.bincount(patches, dots(residuals, residuals))
    pair_weights = totals**2 - np.bincount(patches, weights**2)
    shared, pairs = ((part / np.maximum(totals, 1e-9)).sum() for part in (products, pair_weights))
    return float(np.sqrt(max(shared, 0) / pairs)) if pairs > 0 else np.inf


def measure(probes: Probes, alignment: Alignment) -> Evidence:
    weights = _evidence_weights(probes, alignment) + 1e-12
    in_conflict = np.abs(alignment.heights_mm) > _CONFLICT_MM + 2 * alignment.noise_mm
    return Evidence(
        rms_mm=float(np.sqrt(np.average(alignment.heights_mm**2, weights=weights * ~in_conflict + 1e-12))),
        shape_rms_mm=shape_rms_mm(probes, alignment),
        overlap_mm2=float(alignment.overlap.sum() * probes.area_mm2),
        overlap_share=float(alignment.overlap.sum() / max(probes.skin.sum(), 1)),
        conflict_share=float(np.average(in_conflict, weights=weights)),
    )


def with_landmarks(evidence: Evidence, anchors: Anchors, alignment: Alignment) -> Evidence:
    misses_mm = lengths(move(alignment.fixed_from_moving, anchors.moving_mm) - anchors.fixed_mm)
    return replace(
        evidence,
        landmark_rms_mm=float(np.sqrt(np.average(misses_mm**2, weights=anchors.spreads_mm**-2.0))),
        landmark_excess=float(np.sqrt(np.mean((misses_mm / anchors.spreads_mm) ** 2))),
    )


def pose_covariance(probes: Probes, alignment: Alignment, evidence: Evidence) -> Floats:
    """(6, 6), in the fixed side's local frame: noise averages out over the probes, but errors of shape hardly do."""
    shape_mm = np.hypot(min(evidence.shape_rms_mm, _CONFLICT_MM), _LEAST_SHAPE_ERROR_MM)
    covariance: Floats = alignment.pose_covariance * (
        _NOISE_FACTOR * alignment.noise_mm**2 + _CORRELATED_AREA_MM2 / probes.area_mm2 * shape_mm**2
    )
    return covariance


def bound95_mm(covariance: Floats, target_mm: Floats) -> float:
    """The radius that holds 95 % of a Gaussian error at the target, by matching a chi-square's two moments."""
    jacobian = np.hstack([np.cross(np.eye(3), target_mm).T, np.eye(3)])
    variances = np.linalg.eigvalsh(jacobian @ covariance @ jacobian.T)
    unit = np.square(variances).sum() / variances.sum()
    return float(np.sqrt(unit * chdtri(variances.sum() / unit, 0.05)))


def same_person_log_odds(first: Fit, second: Fit) -> float:
    """The Bayes factor for one identity behind both scans against two, from the fits' Gaussian posteriors."""
    count = min(len(first.identity), len(second.identity), _IDENTITY_MODES)
    gains, pulls = [], []
    for fit in (first, second):
        leading = np.eye(len(fit.information_root), count, -6 - len(fit.expression))
        whitened = solve_triangular(fit.information_root, leading, lower=True)
        precision = np.linalg.inv(whitened.T @ whitened)
        # Each scan has errors of its own that its fit cannot see, so both are believed less.
        gains.append(_IDENTITY_TRUST * (precision - np.eye(count)))
        pulls.append(_IDENTITY_TRUST * precision @ fit.identity[:count])
    return _log_evidence(gains[0] + gains[1], pulls[0] + pulls[1]) - sum(map(_log_evidence, gains, pulls))


def _log_evidence(gain: Floats, pull: Floats) -> float:
    factor = cho_factor(gain + np.eye(len(gain)))
    return float(pull @ cho_solve(factor, pull) / 2 - np.log(np.diag(factor[0])).sum())
