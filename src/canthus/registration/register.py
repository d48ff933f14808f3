"""Register two sides: Procrustes on their landmarks, ICP, then the evidence and the verdict."""

from dataclasses import replace
from functools import partial

import numpy as np

from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import move, rigid, scaling
from canthus.landmarks import MID_HEAD_MM
from canthus.registration.anchors import Anchors, shared_anchors
from canthus.registration.bound import Uncertainty
from canthus.registration.differences import possible_differences
from canthus.registration.evidence import measure, with_differences, with_landmarks
from canthus.registration.icp import FINE_STEPS, ROUGH_STEPS, Step, align, first_estimate, widened_estimate
from canthus.registration.identity import same_person_log_odds
from canthus.registration.mirror import fit_mirror_image, is_plainly_worse, rough_mirror_image
from canthus.registration.probes import Probes, make_probes
from canthus.registration.regions import Places
from canthus.registration.request import Request
from canthus.registration.result import Registration
from canthus.registration.scalp import is_bare_scalp, scalp_area_mm2, with_scalps
from canthus.registration.side import Side
from canthus.system.cores import side_by_side

_LEFT_OUT_SLACK = 10.0  # on the spread of a landmark in a region that is not used
_SCALP_STEPS = (Step(1.8, 3), Step(1.1, 3), *FINE_STEPS)


def register_sides(moving: Side, fixed: Side, request: Request) -> Registration:
    anchors = shared_anchors(moving, fixed)
    start = anchors.best_pose()
    probes = make_probes(moving, fixed, start)
    if request.include or request.exclude:
        is_used = _are_used(probes, moving, fixed, start, request)
        anchors, probes = _loosen_unused(anchors, probes, is_used), _keep_to(probes, is_used)

    differences = possible_differences(probes, moving, fixed, is_one_scanner=request.is_one_scanner)
    expression_change = fixed.face.expression - moving.face.expression if moving.face and fixed.face else None
    broad = differences.without_bumps()
    first = first_estimate(broad, start, expression_change)
    rough, rough_mirrored = side_by_side(
        partial(align, probes, broad, fixed, anchors, first, ROUGH_STEPS),
        partial(rough_mirror_image, probes, broad, moving, fixed.for_another_thread(), first),
    )
    alignment = align(probes, differences, fixed, anchors, widened_estimate(rough.estimate, differences), FINE_STEPS)

    # Who it is, and whether mirrored, are judged on the face, where the evidence is.
    evidence = measure(probes, alignment)
    if probes.face:
        log_odds = same_person_log_odds(probes, differences, alignment, probes.face)
        evidence = replace(evidence, same_person_log_odds=log_odds)
    may_be_mirrored = not is_plainly_worse(probes, rough_mirrored, rough)
    if may_be_mirrored and (mirror := fit_mirror_image(probes, differences, moving, fixed, alignment)):
        evidence = replace(evidence, mirror_log_odds=mirror.log_odds, mirror_shape_rms_mm=mirror.shape_rms_mm)

    if scalps := with_scalps(probes, moving, fixed):
        all_probes = _keep_to(scalps.probes, _are_used(scalps.probes, moving, fixed, start, request))
        all_differences = possible_differences(all_probes, moving, fixed, is_one_scanner=request.is_one_scanner)
        expression = alignment.estimate.weights[: differences.expressions]
        estimate = first_estimate(all_differences, alignment.fixed_from_moving, expression)
        wider = align(all_probes, all_differences, scalps.fixed, anchors, estimate, _SCALP_STEPS)
        if is_bare_scalp(all_probes, all_differences, wider, alignment):
            probes, differences, alignment = all_probes, all_differences, wider
            scalp_mm2 = scalp_area_mm2(probes, alignment)
            evidence = replace(evidence, scalp_mm2=scalp_mm2, overlap_mm2=evidence.overlap_mm2 + scalp_mm2)

    evidence = with_differences(with_landmarks(evidence, anchors, alignment), differences, alignment)
    return Registration(
        moving=moving,
        fixed=fixed,
        request=request,
        fixed_from_moving=_result_pose(alignment.fixed_from_moving, probes, evidence.scale, moving, fixed),
        evidence=evidence,
        uncertainty=Uncertainty(probes, differences, alignment, evidence.scale, fixed.calibration.bound),
        doubts=(*(f"The moving scan {d}" for d in moving.doubts), *(f"The fixed scan {d}" for d in fixed.doubts)),
    )


def _are_used(probes: Probes, moving: Side, fixed: Side, fixed_from_moving: Floats, request: Request) -> Mask:
    landmarks_mm = {name: move(fixed_from_moving, at) for name, at in moving.landmarks_mm.items()} | fixed.landmarks_mm
    on_mean_head_mm = probes.on_mean_head_mm if probes.face else None
    places = Places(move(fixed_from_moving, probes.points_mm), on_mean_head_mm, landmarks_mm, fixed.local_from_scan)
    return places.are_used(request.include, request.exclude)


def _keep_to(probes: Probes, is_used: Mask) -> Probes:
    return replace(probes, skin=np.where(is_used, probes.skin, 0))


def _loosen_unused(anchors: Anchors, probes: Probes, is_used: Mask) -> Anchors:
    """A landmark goes with the probe that is nearest to it."""
    is_anchor_used = is_used[Cloud(probes.points_mm).nearest(anchors.moving_mm)[1]]
    return anchors._replace(spreads_mm=anchors.spreads_mm * np.where(is_anchor_used, 1, _LEFT_OUT_SLACK))


def _result_pose(fixed_from_moving: Floats, probes: Probes, scale: float, moving: Side, fixed: Side) -> Floats:
    """It is rigid, unless a side's scale was only guessed. The fitted scale is then the better guess."""
    if not (moving.scale_is_estimate or fixed.scale_is_estimate):
        return fixed_from_moving
    centre_mm = move(np.linalg.inv(probes.upright_from_moving), MID_HEAD_MM) if probes.face else np.zeros(3)
    return fixed_from_moving @ rigid(np.eye(3), (1 - scale) * centre_mm) @ scaling(scale)
