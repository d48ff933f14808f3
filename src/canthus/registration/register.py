"""Register two sides: Procrustes on their landmarks, ICP, then the evidence and the verdict."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move
from canthus.registration.anchors import Anchors, shared_anchors
from canthus.registration.evidence import measure, with_landmarks
from canthus.registration.icp import COARSE_TO_FINE_MM, Alignment, align
from canthus.registration.identity import same_person_log_odds
from canthus.registration.mirror import mirror_shape_rms_mm
from canthus.registration.probes import Probes, fitted_expression_change, make_probes
from canthus.registration.regions import is_excluded
from canthus.registration.result import Registration
from canthus.registration.side import Side

_SAME_SHAPE_MM = 0.2  # a match this close is taken not to be of another scale, or a mirror image
_EXCLUDED_SLACK = 10.0  # on the spread of a landmark in an excluded region


def register_sides(moving: Side, fixed: Side, exclude: Sequence[str] = ()) -> Registration:
    anchors = shared_anchors(moving, fixed)
    start = anchors.best_pose()
    probes = make_probes(moving, fixed, start)
    if exclude:
        probes, anchors = _exclude(probes, anchors, exclude, moving, fixed, start)

    expression = fitted_expression_change(moving, fixed, probes)
    is_scale_guessed = moving.scale_is_estimate or fixed.scale_is_estimate
    alignment = align(probes, fixed, anchors, start, expression, free_scale=is_scale_guessed)

    evidence = with_landmarks(measure(probes, alignment), anchors, alignment)
    if moving.witness and fixed.witness:
        evidence = replace(evidence, same_person_log_odds=same_person_log_odds(moving.witness, fixed.witness))
    if evidence.shape_rms_mm > _SAME_SHAPE_MM:
        # A good rigid fit can hide two other explanations.
        evidence = replace(
            evidence,
            scale=_best_scale(probes, fixed, anchors, alignment),
            mirror_shape_rms_mm=mirror_shape_rms_mm(probes, moving, fixed, alignment),
        )
    doubts = [f"The moving scan {doubt}" for doubt in moving.doubts] + [f"The fixed scan {d}" for d in fixed.doubts]
    return Registration(moving, fixed, probes, alignment, evidence, tuple(doubts))


def _exclude(
    probes: Probes, anchors: Anchors, regions: Sequence[str], moving: Side, fixed: Side, fixed_from_moving: Floats
) -> tuple[Probes, Anchors]:
    landmarks_mm = {name: move(fixed_from_moving, at) for name, at in moving.landmarks_mm.items()} | fixed.landmarks_mm
    is_probe_out = is_excluded(move(fixed_from_moving, probes.points_mm), regions, landmarks_mm, fixed)
    slack = np.where(is_excluded(anchors.fixed_mm, regions, landmarks_mm, fixed), _EXCLUDED_SLACK, 1)
    return (
        replace(probes, skin=np.where(is_probe_out, 0, probes.skin)),
        anchors._replace(spreads_mm=anchors.spreads_mm * slack),
    )


def _best_scale(probes: Probes, fixed: Side, anchors: Anchors, alignment: Alignment) -> float:
    pose, expression = alignment.fixed_from_moving, alignment.expression_change
    scaled = align(probes, fixed, anchors, pose, expression, least_noises_mm=COARSE_TO_FINE_MM[1:5], free_scale=True)
    return scaled.scale / alignment.scale
