"""Register two sides: Procrustes on their landmarks, ICP, then the evidence and the verdict."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from canthus.errors import UsageError
from canthus.geometry.rigid import move, procrustes, scaling
from canthus.landmarks import mirror_name
from canthus.registration.evidence import (
    Evidence,
    measure,
    same_person_log_odds,
    shape_rms_mm,
    with_landmarks,
)
from canthus.registration.icp import COARSE_TO_FINE_MM, Alignment, Anchors, Probes, align
from canthus.registration.probes import fitted_expression_change, make_probes
from canthus.registration.regions import is_excluded
from canthus.registration.result import Registration
from canthus.registration.side import Side

_SAME_SHAPE_MM = 0.2  # a match this close is taken not to be of another scale, or a mirror image
_EXCLUDED_SLACK = 10.0
_MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])


def register_sides(moving: Side, fixed: Side, exclude: Sequence[str] = ()) -> Registration:
    anchors = _anchors(moving, fixed)
    is_guessed = any(side.face and side.face.scale_is_estimate for side in (moving, fixed))
    start = procrustes(anchors.moving_mm, anchors.fixed_mm, anchors.spreads_mm**-2.0)
    probes = make_probes(moving, fixed, start)
    if exclude:
        landmarks_mm = {name: move(start, point) for name, point in moving.landmarks_mm.items()} | fixed.landmarks_mm
        probes = replace(
            probes, skin=probes.skin * ~is_excluded(move(start, probes.points_mm), exclude, landmarks_mm, fixed)
        )
        slack = np.where(is_excluded(anchors.fixed_mm, exclude, landmarks_mm, fixed), _EXCLUDED_SLACK, 1)
        anchors = anchors._replace(spreads_mm=anchors.spreads_mm * slack)
    expression = fitted_expression_change(moving, fixed, probes)
    alignment = align(probes, fixed, anchors, start, expression, free_scale=is_guessed)

    evidence = with_landmarks(measure(probes, alignment), anchors, alignment)
    if moving.face and fixed.face:
        evidence = replace(
            evidence, same_person_log_odds=same_person_log_odds(moving.face.detection.fit, fixed.face.detection.fit)
        )
    if evidence.shape_rms_mm > _SAME_SHAPE_MM:
        evidence = _with_rivals(evidence, probes, moving, fixed, anchors, alignment)
    doubts = [
        f"The {role} scan {doubt}" for role, side in (("moving", moving), ("fixed", fixed)) for doubt in side.doubts
    ]
    return Registration(moving, fixed, probes, alignment, evidence, tuple(doubts))


def _anchors(moving: Side, fixed: Side, *, mirrored: bool = False) -> Anchors:
    twins = {name: mirror_name(name) if mirrored else name for name in moving.landmarks_mm}
    twins = {name: twin for name, twin in twins.items() if twin in fixed.landmarks_mm}
    if len(twins) < 3:
        raise UsageError(
            f"the two sides share {len(twins)} landmark names, and need three; "
            f"moving has {', '.join(moving.landmarks_mm)}; fixed has {', '.join(fixed.landmarks_mm)}"
        )
    return Anchors(
        np.array([moving.landmarks_mm[name] for name in twins]),
        np.array([fixed.landmarks_mm[twin] for twin in twins.values()]),
        np.array([np.hypot(moving.spreads_mm[name], fixed.spreads_mm[twin]) for name, twin in twins.items()]),
    )


def _with_rivals(
    evidence: Evidence, probes: Probes, moving: Side, fixed: Side, anchors: Anchors, alignment: Alignment
) -> Evidence:
    """Try the two explanations that a good rigid fit can hide: another scale, and a mirror image."""
    pose, expression, steps = alignment.fixed_from_moving, alignment.expression_change, COARSE_TO_FINE_MM[1:5]
    scaled = align(probes, fixed, anchors, pose, expression, least_noises_mm=steps, free_scale=True)
    evidence = replace(evidence, scale=scaled.scale / alignment.scale)
    if not (moving.face and fixed.face):
        return evidence
    swapped = _anchors(moving, fixed, mirrored=True)
    flip = _MIRROR @ scaling(alignment.scale)
    start = procrustes(move(flip, swapped.moving_mm), swapped.fixed_mm, swapped.spreads_mm**-2.0) @ flip
    mirrored = align(probes, fixed, swapped, start, expression, least_noises_mm=COARSE_TO_FINE_MM[1:6])
    has_overlap = mirrored.overlap.sum() > 0.6 * alignment.overlap.sum()
    return replace(evidence, mirror_shape_rms_mm=shape_rms_mm(probes, mirrored) if has_overlap else None)
