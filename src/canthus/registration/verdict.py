"""Whether a registration can be trusted and, in plain words, why not. The limits come from generated pairs."""

from collections.abc import Iterator

from canthus.registration.evidence import Evidence


def objections(evidence: Evidence, bound95_mm: float, limits: dict[str, float]) -> Iterator[str]:
    if evidence.overlap_mm2 < limits["least_overlap_mm2"]:
        yield (
            f"Too little overlap: the scans share {evidence.overlap_mm2 / 100:.0f} cm2 of skin, "
            f"and {limits['least_overlap_mm2'] / 100:.0f} are needed."
        )
        return
    # A stranger's mirror image fits better half the time, but never by much.
    mirror_log_odds, same_log_odds = evidence.mirror_log_odds or 0, evidence.same_person_log_odds
    is_stranger = same_log_odds is not None and same_log_odds + mirror_log_odds < limits["other_person_log_odds"]
    if is_mirrored := mirror_log_odds > limits["most_mirror_log_odds"] and not is_stranger:
        yield "One scan looks mirrored: its mirror image fits better. Check the axes that it was exported with."
    if abs(evidence.scale - 1) > limits["most_scale_error"]:
        yield f"The scans differ in scale by {abs(evidence.scale - 1):.1%}. Check their units and calibration."
    if abs(evidence.skin_offset_mm) > limits["most_skin_offset_mm"]:
        yield f"One skin lies {abs(evidence.skin_offset_mm):.1f} mm outside the other all over. Check the skin's level."
    if not is_mirrored:
        yield from _identity_objections(same_log_odds, limits)
    if evidence.shape_rms_mm > limits["most_shape_rms_mm"]:
        yield f"The surfaces differ by {evidence.shape_rms_mm:.1f} mm in a way that no distortion explains."
    if evidence.bend_mm > limits["most_bend_mm"]:
        yield "The scans fit only if one is bent more than scanners bend them. Exclude any cap, drape or swelling."
    if evidence.conflict_share > limits["most_conflict_share"]:
        yield f"Over {evidence.conflict_share:.0%} of the overlap, one scan has skin where the other shows free space."
    if evidence.landmark_excess is not None and evidence.landmark_excess > limits["most_landmark_excess"]:
        yield f"The landmarks disagree with the surface fit by {evidence.landmark_rms_mm:.1f} mm."
    if not bound95_mm <= limits["most_bound_mm"]:
        yield f"The overlap does not hold the pose firmly: the middle of the head may be {bound95_mm:.1f} mm out."


def _identity_objections(log_odds: float | None, limits: dict[str, float]) -> Iterator[str]:
    if log_odds is None or log_odds >= limits["least_same_person_log_odds"]:
        return
    if log_odds < limits["other_person_log_odds"]:
        yield "The two faces differ as different people do: this may be another person, or a face that has changed."
    else:
        yield "The scans show too little fine shape to tell this person from a look-alike."
