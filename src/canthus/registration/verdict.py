"""Whether a registration can be trusted and, in plain words, why not. The limits come from generated pairs."""

from collections.abc import Iterator

from canthus.registration.evidence import Evidence

LEAST_OVERLAP_MM2 = 2500.0
MOST_SCALE_ERROR = 0.03
MOST_SKIN_OFFSET_MM = 2.5
MOST_BEND_MM = 1.5  # generated scanners reach 1.3; more is a sign that a cap or a wrong pose was explained away
MOST_BOUND_MM = 2.5
MOST_SHAPE_RMS_MM = 0.7
MOST_CONFLICT_SHARE = 0.1
MOST_LANDMARK_EXCESS = 3.5
MOST_MIRROR_LOG_ODDS = 4.0
LEAST_SAME_PERSON_LOG_ODDS = 10.0
OTHER_PERSON_LOG_ODDS = -6.0


def objections(evidence: Evidence, bound95_mm: float) -> Iterator[str]:
    if evidence.overlap_mm2 < LEAST_OVERLAP_MM2:
        yield (
            f"Too little overlap: the scans share {evidence.overlap_mm2 / 100:.0f} cm2 of skin, "
            f"and {LEAST_OVERLAP_MM2 / 100:.0f} are needed."
        )
        return
    # A stranger's mirror image fits better half the time, but never by much.
    mirror_log_odds, same_log_odds = evidence.mirror_log_odds or 0, evidence.same_person_log_odds
    is_stranger = same_log_odds is not None and same_log_odds + mirror_log_odds < OTHER_PERSON_LOG_ODDS
    if is_mirrored := mirror_log_odds > MOST_MIRROR_LOG_ODDS and not is_stranger:
        yield "One scan looks mirrored: its mirror image fits better. Check the axes that it was exported with."
    if abs(evidence.scale - 1) > MOST_SCALE_ERROR:
        yield f"The scans differ in scale by {abs(evidence.scale - 1):.1%}. Check their units and calibration."
    if abs(evidence.skin_offset_mm) > MOST_SKIN_OFFSET_MM:
        yield f"One skin lies {abs(evidence.skin_offset_mm):.1f} mm outside the other all over. Check the skin's level."
    if not is_mirrored:
        yield from _identity_objections(same_log_odds)
    if evidence.shape_rms_mm > MOST_SHAPE_RMS_MM:
        yield f"The surfaces differ by {evidence.shape_rms_mm:.1f} mm in a way that no distortion explains."
    if evidence.bend_mm > MOST_BEND_MM:
        yield "The scans fit only if one is bent more than scanners bend them. Exclude any cap, drape or swelling."
    if evidence.conflict_share > MOST_CONFLICT_SHARE:
        yield f"Over {evidence.conflict_share:.0%} of the overlap, one scan has skin where the other shows free space."
    if evidence.landmark_excess is not None and evidence.landmark_excess > MOST_LANDMARK_EXCESS:
        yield f"The landmarks disagree with the surface fit by {evidence.landmark_rms_mm:.1f} mm."
    if not bound95_mm <= MOST_BOUND_MM:
        yield f"The overlap does not hold the pose firmly: the middle of the head may be {bound95_mm:.1f} mm out."


def _identity_objections(log_odds: float | None) -> Iterator[str]:
    if log_odds is None or log_odds >= LEAST_SAME_PERSON_LOG_ODDS:
        return
    if log_odds < OTHER_PERSON_LOG_ODDS:
        yield "The two faces differ as different people do: this may be another person, or a face that has changed."
    else:
        yield "The scans show too little fine shape to tell this person from a look-alike."
