"""The verdict's first question: are these two scans of one head, the right way round?

The second, how far out the result may be, is the bound's. The third, whether that is good enough, is the tolerance's.
"""

from collections.abc import Callable, Iterator

from canthus.model.calibration import VerdictLimits
from canthus.registration.evidence import Evidence

LEAST_OVERLAP_MM2 = 2500.0


def objections(
    evidence: Evidence, limits: VerdictLimits, more_skin: Callable[[], str], *, same_person: bool = False
) -> Iterator[str]:
    """Yield each reason for a no, with its next step. `more_skin` says which skin would help most."""
    if evidence.overlap_mm2 < LEAST_OVERLAP_MM2:
        yield (
            f"Too little overlap: the scans share {evidence.overlap_mm2 / 100:.0f} cm2 of skin, "
            f"and {LEAST_OVERLAP_MM2 / 100:.0f} are needed. {more_skin()}"
        )
        return
    log_odds = None if same_person else evidence.same_person_log_odds
    if log_odds is not None and log_odds < limits.other_person_log_odds:
        yield (
            "The two faces differ as different people do: this may be another person. Check both files. "
            "If it is one face that has changed, exclude what changed, or give --same-person."
        )
    elif (evidence.mirror_log_odds or 0) > limits.mirrored_log_odds:
        yield "One scan looks mirrored: its mirror image fits better. Check the axes that it was exported with."
    elif log_odds is not None and log_odds < limits.least_same_person_log_odds:
        yield (
            f"The scans show too little fine shape in common to tell this person from a look-alike. {more_skin()} "
            "If you know that it is one person, give --same-person."
        )
    if abs(evidence.scale - 1) > limits.most_scale_error:
        yield f"The scans differ in scale by {abs(evidence.scale - 1):.1%}. Check their units and calibration."
    if abs(evidence.skin_offset_mm) > limits.most_skin_offset_mm:
        yield (
            f"One skin lies {abs(evidence.skin_offset_mm):.1f} mm outside the other all over. "
            "Check the skin's level with canthus skin, and that nothing covers the face."
        )
    if (evidence.landmark_excess or 0) > limits.most_landmark_excess:
        yield (
            f"The landmarks disagree with the surface fit by {evidence.landmark_rms_mm:.1f} mm. "
            "Look at them with canthus locate, and give your own for a scan on which they are wrong."
        )


def remarks(evidence: Evidence, limits: VerdictLimits, *, same_person: bool = False) -> Iterator[str]:
    """Yield what the user should know of a result, though it does not refuse it."""
    if evidence.mirror_log_odds is not None and abs(evidence.mirror_log_odds) <= limits.mirrored_log_odds:
        yield (
            "The face is too symmetric, as scanned, to show its handedness: its mirror image fits about as well. "
            "Check left and right by other means."
        )
    if same_person and (evidence.same_person_log_odds or 0) < limits.other_person_log_odds:
        yield "You vouched for the person, but the faces differ as different people's do. Check both files."
