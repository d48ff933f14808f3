"""Whether a registration can be trusted and, in plain words, why not. The limits come from generated pairs."""

from collections.abc import Iterator

from canthus.registration.evidence import Evidence

LEAST_OVERLAP_MM2 = 2500.0
MOST_SCALE_ERROR = 0.03
MOST_BOUND_MM = 3.0
MOST_CONFLICT_SHARE = 0.1
MOST_LANDMARK_EXCESS = 3.5
MIRROR_ADVANTAGE = 0.65


def most_shape_rms_mm(noise_mm: float) -> float:
    """A noisy scanner also distorts more."""
    return min(0.6 + 0.3 * noise_mm, 0.9)


def least_log_odds(evidence: Evidence) -> float:
    """A beard or a blurring scanner can skew one fit, so surfaces that match closely earn some slack."""
    return -150 * max(0.6 - evidence.shape_rms_mm, 0)


def objections(evidence: Evidence, noise_mm: float, bound95_mm: float) -> Iterator[str]:
    if evidence.overlap_mm2 < LEAST_OVERLAP_MM2:
        yield (
            f"Too little overlap: the scans share {evidence.overlap_mm2 / 100:.0f} cm2 of skin, "
            f"and {LEAST_OVERLAP_MM2 / 100:.0f} are needed."
        )
        return
    mirror_mm = evidence.mirror_shape_rms_mm
    if mirror_mm is not None and mirror_mm < MIRROR_ADVANTAGE * evidence.shape_rms_mm:
        yield "One scan looks mirrored: its mirror image fits clearly better. Check the axes that it was exported with."
    if abs(evidence.scale - 1) > MOST_SCALE_ERROR:
        yield f"The scans differ in scale by {abs(evidence.scale - 1):.0%}: a wrong calibration, or another person."
    if evidence.shape_rms_mm > most_shape_rms_mm(noise_mm):
        yield f"The surfaces differ by {evidence.shape_rms_mm:.1f} mm: this may be another person, or a changed face."
    if evidence.same_person_log_odds is not None and evidence.same_person_log_odds < least_log_odds(evidence):
        yield "The two fitted faces look like different people."
    if evidence.conflict_share > MOST_CONFLICT_SHARE:
        yield f"Over {evidence.conflict_share:.0%} of the overlap, one scan has skin where the other shows free space."
    if evidence.landmark_excess is not None and evidence.landmark_excess > MOST_LANDMARK_EXCESS:
        yield f"The landmarks disagree with the surface fit by {evidence.landmark_rms_mm:.1f} mm."
    if not bound95_mm <= MOST_BOUND_MM:
        yield f"The overlap does not hold the pose firmly: the middle of the head may be {bound95_mm:.1f} mm out."
