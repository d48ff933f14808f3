"""Fit the moving scan's mirror image. A face is so nearly symmetric that a mirrored scan also fits it well."""

from itertools import combinations

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move, procrustes, reflection, scaling
from canthus.landmarks import mirror_name
from canthus.registration.anchors import Anchors, damping_anchors, paired_anchors
from canthus.registration.evidence import shape_rms_mm
from canthus.registration.icp import COARSE_TO_FINE_MM, Alignment, align
from canthus.registration.probes import Probes
from canthus.registration.side import Side

_STEPS_MM: tuple[float, ...] = COARSE_TO_FINE_MM[1:6]
_LEAST_OVERLAP_SHARE = 0.6  # of the proper fit's; a mirror image that meets less skin is no rival
_MOST_PAIRED_LANDMARKS = 20
_PLANES_REFINED = 3
_SCORING_PROBES = 300
_SCORING_REACH_MM = 10.0
_LEAST_PAIR_DISTANCE_MM = 5.0
_LEFT = np.array([1.0, 0.0, 0.0])


def mirror_shape_rms_mm(probes: Probes, moving: Side, fixed: Side, proper: Alignment) -> float | None:
    """The best that a mirror image of the moving side achieves. None if none overlaps enough to compare."""
    if moving.face and fixed.face:
        starts = [(*_start_from_swapped_landmarks(moving, fixed, proper), _STEPS_MM)]
    else:
        poses = _starts_from_planes(probes, fixed, proper.fixed_from_moving)
        starts = [(pose, damping_anchors(fixed, pose), COARSE_TO_FINE_MM) for pose in poses]
    fits = (
        align(probes, fixed, anchors, pose, proper.expression_change, least_noises_mm=steps_mm)
        for pose, anchors, steps_mm in starts
    )
    least_overlap = _LEAST_OVERLAP_SHARE * proper.overlap.sum()
    return min((shape_rms_mm(probes, fit) for fit in fits if fit.overlap.sum() > least_overlap), default=None)


def _start_from_swapped_landmarks(moving: Side, fixed: Side, proper: Alignment) -> tuple[Floats, Anchors]:
    twins = {name: mirror_name(name) for name in moving.landmarks_mm if mirror_name(name) in fixed.landmarks_mm}
    anchors = paired_anchors(moving, fixed, twins)
    flip = reflection(_LEFT, np.zeros(3)) @ scaling(proper.scale)
    return procrustes(move(flip, anchors.moving_mm), anchors.fixed_mm, anchors.spreads_mm**-2.0) @ flip, anchors


def _starts_from_planes(probes: Probes, fixed: Side, fixed_from_moving: Floats) -> list[Floats]:
    """The proper pose, reflected in each of the likeliest planes of symmetry.

    A user's landmarks may have any names, so the planes are those that lie halfway between two of them, the
    surface's own principal planes, and the midplane of a face if one was found.
    """
    points_mm = move(fixed_from_moving, probes.points_mm[:: len(probes.points_mm) // _SCORING_PROBES + 1])
    centre_mm = points_mm.mean(axis=0)
    reflections = [reflection(axis, centre_mm) for axis in np.linalg.svd(points_mm - centre_mm)[2]]
    for first, second in combinations(list(fixed.landmarks_mm.values())[:_MOST_PAIRED_LANDMARKS], 2):
        if lengths(first - second) > _LEAST_PAIR_DISTANCE_MM:
            reflections.append(reflection(first - second, (first + second) / 2))
    if fixed.witness:
        local_from_upright = fixed.local_from_scan @ fixed.witness.scan_from_upright
        midplane = reflection(_LEFT, np.zeros(3))
        reflections.append(local_from_upright @ midplane @ np.linalg.inv(local_from_upright))

    def gap_mm(flip: Floats) -> float:
        distances_mm = fixed.cloud.nearest(move(flip, points_mm), _SCORING_REACH_MM)[0]
        return float(np.minimum(distances_mm, _SCORING_REACH_MM).mean())

    return [flip @ fixed_from_moving for flip in sorted(reflections, key=gap_mm)[:_PLANES_REFINED]]
