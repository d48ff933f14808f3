"""The measures of a registration that its user sees, and that the verdict rests on."""

from dataclasses import dataclass, replace

import numpy as np

from canthus.registration.fitted import Fitted


@dataclass(frozen=True)
class Evidence:
    """Residuals are what is left on the face once the estimated differences between the scans are allowed for."""

    rms_mm: float
    """The residual over the overlap, scanner noise included."""
    shape_rms_mm: float
    """The same with noise averaged out: the shape that no distortion explains."""
    overlap_mm2: float
    """The area of skin that both scans show."""
    overlap_share: float
    """That area's share of the face that the noisier scan shows."""
    conflict_share: float
    """How much of the overlap has one scan's skin well out in the other's free space."""
    landmark_rms_mm: float | None = None
    """The weighted distance between the two sides' landmarks after the surface fit. None for a followed frame."""
    landmark_excess: float | None = None
    """That distance in units of the landmarks' own uncertainty."""
    same_person_log_odds: float | None = None
    """The evidence for one person against a stranger. None for a followed frame, and when neither side shows a face."""
    scale: float = 1.0
    """The factor on the moving scan that fits best."""
    mirror_shape_rms_mm: float | None = None
    """What one scan's mirror image achieves. None if it was plainly worse."""
    mirror_log_odds: float | None = None
    """The evidence for the mirror image against the scan as it is."""
    skin_offset_mm: float = 0.0
    """How far the fixed scan's skin lies outside the moving scan's, all over."""
    bend_mm: float = 0.0
    """The cubic distortion, like an MRI's gradients', that it takes to fit, at 100 mm from the middle of the head."""
    scalp_mm2: float = 0.0
    """The part of the overlap that is scalp."""
    covered_mm2: float = 0.0
    """The area that passed for skin, but was left out as a covering."""

    def swapped(self) -> "Evidence":
        """Return the same with the two scans' roles exchanged."""
        return replace(self, scale=1 / self.scale, skin_offset_mm=-self.skin_offset_mm)


def surface_evidence(fitted: Fitted) -> Evidence:
    """Return what any fit shows, a followed frame's too."""
    return Evidence(
        rms_mm=fitted.rms_mm,
        shape_rms_mm=fitted.shape_rms_mm,
        overlap_mm2=fitted.overlap_mm2,
        overlap_share=float(fitted.alignment.overlap.sum() / max(fitted.probes.skin.sum(), 1)),
        conflict_share=float(np.average(fitted.in_conflict, weights=fitted.weights)),
    )


def with_estimates(evidence: Evidence, fitted: Fitted) -> Evidence:
    """Add what the landmarks and the estimated differences show."""
    return replace(
        evidence,
        landmark_rms_mm=float(np.sqrt(np.average(fitted.landmark_misses_mm**2, weights=fitted.anchors.sigmas_mm**-2))),
        landmark_excess=fitted.landmark_excess,
        scale=fitted.scale,
        skin_offset_mm=fitted.mean_weight_mm("offset"),
        bend_mm=fitted.alignment.estimate.sigmas_mm.get("gradients", 0.0),
    )
