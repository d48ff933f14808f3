"""Independent measures of whether an alignment is right. The verdict weighs them."""

from dataclasses import dataclass, replace

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move
from canthus.registration.anchors import Anchors
from canthus.registration.differences import HEAD_RADIUS_MM, Differences
from canthus.registration.icp import Alignment
from canthus.registration.probes import Probes
from canthus.registration.residuals import CONFLICT_MM, shared_rms_mm

_CONFLICT_NOISES = 2.0  # added to `CONFLICT_MM`
_TINY_WEIGHT = 1e-12  # keeps an average defined when nothing overlaps


@dataclass(frozen=True)
class Evidence:
    """Residuals are what is left once the estimated differences between the scans are allowed for."""

    rms_mm: float
    """The residual over the overlap, scanner noise included."""
    shape_rms_mm: float
    """The same with noise averaged out: the shape that no distortion explains."""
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
    """For one person against a look-alike. None for a followed frame, and when neither side shows a face."""
    scale: float = 1.0
    """The factor on the moving scan that fits best."""
    mirror_shape_rms_mm: float | None = None
    """What the moving scan's mirror image achieves. None if a rough fit was plainly worse, or it did not overlap."""
    mirror_log_odds: float | None = None
    """For the mirror image against the scan as it is."""
    skin_offset_mm: float = 0.0
    """How far the fixed scan's skin lies outside the moving scan's, all over."""
    bend_mm: float = 0.0
    """The cubic distortion, like an MRI's gradients', that it takes to fit, at 100 mm from the middle of the head."""
    scalp_mm2: float = 0.0
    """The part of the overlap that is scalp."""


def evidence_weights(probes: Probes, alignment: Alignment) -> Floats:
    """Only what is surely skin on both sides speaks for or against a match, hence the cube."""
    weights: Floats = alignment.overlap**3 * probes.rigidity
    return weights


def shape_rms_mm(probes: Probes, alignment: Alignment) -> float:
    return shared_rms_mm(
        probes.points_mm, alignment.match.normals, alignment.heights_mm, evidence_weights(probes, alignment)
    )


def measure(probes: Probes, alignment: Alignment) -> Evidence:
    weights = evidence_weights(probes, alignment) + _TINY_WEIGHT
    in_conflict = np.abs(alignment.heights_mm) > CONFLICT_MM + _CONFLICT_NOISES * alignment.noise_mm
    agreeing_weights = np.where(in_conflict, 0, weights) + _TINY_WEIGHT
    return Evidence(
        rms_mm=float(np.sqrt(np.average(alignment.heights_mm**2, weights=agreeing_weights))),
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


def with_differences(evidence: Evidence, differences: Differences, alignment: Alignment) -> Evidence:
    def mean_weight_mm(family: str) -> float:
        return float(alignment.estimate.weights[differences.families[family]].mean())

    return replace(
        evidence,
        scale=1 + (mean_weight_mm("scale") + mean_weight_mm("stretch")) / HEAD_RADIUS_MM,
        skin_offset_mm=mean_weight_mm("offset") if "offset" in differences.families else 0.0,
        bend_mm=alignment.estimate.spreads_mm.get("gradients", 0.0),
    )
