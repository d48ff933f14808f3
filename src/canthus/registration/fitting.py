"""Fit a pair on the bare skin of its face. Its mirror image and its scalp are tried too."""

import logging
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.cloud import Cloud
from canthus.registration.anchors import Anchors, shared_anchors
from canthus.registration.covering import NO_EDGE, Edge, likeliest_edge
from canthus.registration.differences import Differences
from canthus.registration.fitted import Fitted
from canthus.registration.icp import FINE_STEPS, ROUGH_STEPS, Alignment, align, first_estimate, widened_estimate
from canthus.registration.mirror import MirrorFit, fit_mirror_image, is_plainly_worse, rough_mirror_image
from canthus.registration.pair import Pair
from canthus.registration.probes import Probes, make_probes
from canthus.registration.scalp import ScalpFit, extend_to_scalp
from canthus.system.cores import side_by_side

_LEFT_OUT_SLACK = 10.0  # on the sigma of a landmark in a region that is not used
_MOST_COVERINGS = 2

_log = logging.getLogger(__name__)


class FaceFit(NamedTuple):
    fitted: Fitted
    rough_mirrored: Alignment | None
    may_be_mirrored: bool
    """False if a rough fit of the mirror image was plainly worse."""
    edge: Edge
    """The likeliest edge of a covering that is still in the fit."""


class Fits(NamedTuple):
    face: FaceFit
    mirrored: MirrorFit | None
    """None if it was plainly worse."""
    with_scalp: ScalpFit | None
    """None unless both sides go over the top of the head."""


def fit_pair(pair: Pair) -> Fits:
    face = fit_bare_face(pair)
    fit_mirrored = partial(fit_mirror_image, face.fitted, face.rough_mirrored, pair.moving, pair.fixed)
    mirrored, with_scalp = side_by_side(
        fit_mirrored if face.may_be_mirrored else lambda: None,
        partial(extend_to_scalp, pair, face.fitted),
    )
    return Fits(face, mirrored, with_scalp)


def fit_bare_face(pair: Pair) -> FaceFit:
    """Procrustes on the landmarks gives a start. If ICP then finds a covering, it starts again without that."""
    anchors = shared_anchors(pair.moving, pair.fixed)
    start = anchors.best_pose()
    probes = make_probes(pair.moving, pair.fixed, start)
    differences = pair.differences_at(probes)
    is_used = pair.are_used(probes, start)
    face, covered_mm2 = _fit_part(pair, probes, is_used, differences, anchors, start), 0.0
    for _ in range(_MOST_COVERINGS):
        if not face.edge.score > pair.calibration.least_edge_score:
            break
        _log.info("The edge of a covering scores %.1f, so what lies beyond it is left out", face.edge.score)
        covered_mm2 += float(face.fitted.alignment.overlap[face.edge.is_covered].sum() * probes.area_mm2)
        is_used &= ~face.edge.is_covered
        face = _fit_part(pair, probes, is_used, differences, anchors, start)
    return face._replace(fitted=replace(face.fitted, covered_mm2=covered_mm2))


def _fit_part(
    pair: Pair, probes: Probes, is_used: Mask, differences: Differences, anchors: Anchors, start: Floats
) -> FaceFit:
    moving, fixed = pair.moving, pair.fixed
    if not is_used.all():
        anchors, probes = _loosen_unused(anchors, probes, is_used), probes.kept_to(is_used)
    expression_change = fixed.face.expression - moving.face.expression if moving.face and fixed.face else None
    broad = differences.without_bumps()
    first = first_estimate(broad, start, expression_change)
    rough, rough_mirrored = side_by_side(
        partial(align, probes, broad, fixed, anchors, first, ROUGH_STEPS),
        partial(rough_mirror_image, probes, broad, moving, fixed.for_another_thread(), first),
    )
    alignment = align(probes, differences, fixed, anchors, widened_estimate(rough.estimate, differences), FINE_STEPS)
    fitted = Fitted(probes, differences, anchors, alignment)
    may_be_covered = probes.face is not None and pair.image_count < 2
    edge = likeliest_edge(fitted, either_may_be_covered=not pair.image_count) if may_be_covered else NO_EDGE
    return FaceFit(fitted, rough_mirrored, not is_plainly_worse(probes, rough_mirrored, rough), edge)


def _loosen_unused(anchors: Anchors, probes: Probes, is_used: Mask) -> Anchors:
    """A landmark goes with the probe that is nearest to it."""
    is_anchor_used = is_used[Cloud(probes.points_mm).nearest(anchors.moving_mm)[1]]
    return anchors._replace(sigmas_mm=anchors.sigmas_mm * np.where(is_anchor_used, 1, _LEFT_OUT_SLACK))
