"""Independent measures of whether an alignment is right. The verdict weighs them."""

from dataclasses import dataclass, replace

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import dots, lengths, move
from canthus.geometry.sampling import grid_cells
from canthus.registration.anchors import Anchors
from canthus.registration.icp import Alignment
from canthus.registration.probes import Probes

# Set on generated validation pairs.
CONFLICT_MM = 3.0  # skin farther than this from the other scan's, plus the noise's share, contradicts it
_CONFLICT_NOISES = 2.0
_PATCH_MM = 10.0  # noise averages out over a patch of this size, and a difference between two faces does not
_TINY_WEIGHT = 1e-12  # keeps an average defined when nothing overlaps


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
    """From the two fitted identities; None when no face can be found on a side."""
    scale: float = 1.0
    """The factor on the moving scan that would fit best. Measured only when the shapes differ."""
    mirror_shape_rms_mm: float | None = None
    """What the moving scan's mirror image achieves. Measured only when the shapes differ."""


def with_landmarks(evidence: Evidence, anchors: Anchors, alignment: Alignment) -> Evidence:
    misses_mm = lengths(move(alignment.fixed_from_moving, anchors.moving_mm) - anchors.fixed_mm)
    return replace(
        evidence,
        landmark_rms_mm=float(np.sqrt(np.average(misses_mm**2, weights=anchors.spreads_mm**-2.0))),
        landmark_excess=float(np.sqrt(np.mean((misses_mm / anchors.spreads_mm) ** 2))),
    )


def _evidence_weights(probes: Probes, alignment: Alignment) -> Floats:
    """Only what is surely skin on both sides speaks for or against a match, hence the cube."""
    weights: Floats = alignment.overlap**3 * probes.rigidity
    return weights


def measure(probes: Probes, alignment: Alignment) -> Evidence:
    weights = _evidence_weights(probes, alignment) + _TINY_WEIGHT
    in_conflict = np.abs(alignment.heights_mm) > CONFLICT_MM + _CONFLICT_NOISES * alignment.noise_mm
    agreeing_weights = np.where(in_conflict, 0, weights) + _TINY_WEIGHT
    return Evidence(
        rms_mm=float(np.sqrt(np.average(alignment.heights_mm**2, weights=agreeing_weights))),
        shape_rms_mm=shape_rms_mm(probes, alignment),
        overlap_mm2=float(alignment.overlap.sum() * probes.area_mm2),
        overlap_share=float(alignment.overlap.sum() / max(probes.skin.sum(), 1)),
        conflict_share=float(np.average(in_conflict, weights=weights)),
    )


def shape_rms_mm(probes: Probes, alignment: Alignment) -> float:
    """The root-mean-square residual that would be left if neither scan had noise.

    Two different probes of one patch share their difference of shape, and none of their noise. So the mean product
    of their residuals estimates the squared difference of shape. Over the pairs i != j of a patch, the sum of
    r_i . r_j is |sum r|^2 - sum |r|^2. Residuals are vectors, because each normal's sign is arbitrary.
    """
    weights = _evidence_weights(probes, alignment)
    if not weights.sum() > 0:
        return np.inf
    patches = grid_cells(probes.points_mm, _PATCH_MM)
    residuals = alignment.normals * (weights * np.clip(alignment.heights_mm, -CONFLICT_MM, CONFLICT_MM))[:, None]
    residual_sums = np.array([np.bincount(patches, part) for part in residuals.T], float).T
    weight_sums = np.bincount(patches, weights)
    pair_products = dots(residual_sums, residual_sums) - np.bincount(patches, dots(residuals, residuals))
    pair_weights = weight_sums**2 - np.bincount(patches, weights**2)
    # A patch counts by its probes, and not by its pairs, which grow as their square.
    per_weight = 1 / np.maximum(weight_sums, 1e-9)
    total_product, total_weight = pair_products @ per_weight, pair_weights @ per_weight
    return float(np.sqrt(max(total_product, 0) / total_weight)) if total_weight > 0 else np.inf
