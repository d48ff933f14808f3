"""Fit the moving scan's mirror image. A face is so nearly symmetric that a mirrored scan also fits it well."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move, procrustes, reflection
from canthus.landmarks import mirror_name
from canthus.registration.anchors import Anchors, damping_anchors, paired_anchors
from canthus.registration.differences import Differences
from canthus.registration.fitted import Fitted
from canthus.registration.icp import FINE_STEPS, ROUGH_STEPS, Alignment, Estimate, Step, align, widened_estimate
from canthus.registration.probes import Probes
from canthus.registration.side import Side

_STEPS_FROM_A_PLANE = (Step(4.0, 3), Step(3.0, 3), Step(2.0, 3), Step(1.0, 3), Step(0.5, 3), Step(0.3, 2), Step(0, 1))
_STEPS_ON_SHARED_SKIN = (Step(0.3, 2), Step(0, 1))
_PLAINLY_WORSE_LOG_ODDS = -6.0
_MOST_DISMISSED_OVERLAP = 1.2  # of the proper fit's; a mirror image that meets more skin than that is fitted in full
_ROUGH_WIDTH_IN_NOISES, _FINE_WIDTH_IN_NOISES = 4.0, 2.0  # of the kernel that scores residuals
_UNSHARED_NOISE_MM = 0.2
_LEAST_OVERLAP_SHARE = 0.6  # of the proper fit's; a plane whose reflection meets less skin is not one of symmetry
_MOST_PAIRED_LANDMARKS = 20
_PLANES_REFINED = 3
_SCORING_PROBES = 300
_SCORING_REACH_MM = 10.0
_LEAST_PAIR_DISTANCE_MM = 5.0
_LEFT = np.array([1.0, 0.0, 0.0])


class MirrorFit(NamedTuple):
    log_odds: float
    """The evidence for the mirror image against the scan as it is."""
    fitted: Fitted


def rough_mirror_image(
    probes: Probes, differences: Differences, moving: Side, fixed: Side, start: Estimate
) -> Alignment | None:
    """The first steps of a registration, taken with the mirror image. None without a face on each side to start it."""
    if not (moving.face and fixed.face):
        return None
    pose, anchors = _start_from_swapped_landmarks(moving, fixed)
    return align(probes, differences, fixed, anchors, start._replace(fixed_from_moving=pose), ROUGH_STEPS)


def is_plainly_worse(probes: Probes, rough_mirrored: Alignment | None, rough: Alignment) -> bool:
    """Whether the mirror image is not worth fitting in full."""
    if rough_mirrored is None or rough_mirrored.overlap.sum() > _MOST_DISMISSED_OVERLAP * rough.overlap.sum():
        return False
    seen = probes.at(slice(None, None, ROUGH_STEPS[-1].stride))
    return _log_odds(seen, rough_mirrored, rough, _ROUGH_WIDTH_IN_NOISES) < _PLAINLY_WORSE_LOG_ODDS


def fit_mirror_image(face: Fitted, rough_mirrored: Alignment | None, moving: Side, fixed: Side) -> MirrorFit | None:
    """Return the best that a mirror image of the moving side achieves. None if it has no face and fits in no plane."""
    if rough_mirrored is None:
        mirrored = _best_in_any_plane(face, fixed)
    else:
        anchors = _start_from_swapped_landmarks(moving, fixed)[1]
        start = widened_estimate(rough_mirrored.estimate, face.differences)
        alignment = align(face.probes, face.differences, fixed, anchors, start, FINE_STEPS)
        mirrored = replace(face, anchors=anchors, alignment=alignment)
    if mirrored is None:
        return None
    # Two side views overlap more one way round than the other, and a fit to less skin is closer on what it has.
    shared = replace(face.probes, skin=np.minimum(mirrored.alignment.overlap, face.alignment.overlap))
    of_mirrored, of_proper = (
        align(shared, face.differences, fixed, fit.anchors, fit.alignment.estimate, _STEPS_ON_SHARED_SKIN)
        for fit in (mirrored, face)
    )
    return MirrorFit(_log_odds(shared, of_mirrored, of_proper), mirrored)


def _best_in_any_plane(face: Fitted, fixed: Side) -> Fitted | None:
    probes, proper, rivals = face.probes, face.alignment, []
    for pose in _starts_from_planes(probes, fixed, proper.fixed_from_moving):
        anchors, start = damping_anchors(fixed, pose), proper.estimate._replace(fixed_from_moving=pose)
        alignment = align(probes, face.differences, fixed, anchors, start, _STEPS_FROM_A_PLANE)
        if alignment.overlap.sum() > _LEAST_OVERLAP_SHARE * proper.overlap.sum():
            rivals.append(replace(face, anchors=anchors, alignment=alignment))
    return max(rivals, key=lambda rival: _log_odds(probes, rival.alignment, proper), default=None)


def _log_odds(
    probes: Probes, mirrored: Alignment, proper: Alignment, width_in_noises: float = _FINE_WIDTH_IN_NOISES
) -> float:
    """The ratio of the two marginal likelihoods, on the probes that overlap in both and with one variance for both.

    A residual costs Geman-McClure's function, which is bounded: a pad's deep dent must not choose the handedness.
    """
    trust = np.minimum(mirrored.overlap, proper.overlap) * probes.rigidity
    noise_mm2 = min(mirrored.noise_mm, proper.noise_mm) ** 2 + _UNSHARED_NOISE_MM**2
    independent_share = noise_mm2 / min(mirrored.variance_mm2, proper.variance_mm2)

    def log_likelihood(fit: Alignment) -> float:
        squares = fit.heights_mm**2 / noise_mm2
        return fit.log_prior - independent_share * float(trust @ (squares / (1 + squares / width_in_noises**2))) / 2

    return log_likelihood(mirrored) - log_likelihood(proper) if trust.any() else 0.0


def _start_from_swapped_landmarks(moving: Side, fixed: Side) -> tuple[Floats, Anchors]:
    twins = {name: mirror_name(name) for name in moving.landmarks_mm if mirror_name(name) in fixed.landmarks_mm}
    anchors = paired_anchors(moving, fixed, twins)
    flip = reflection(_LEFT, np.zeros(3))
    return procrustes(move(flip, anchors.moving_mm), anchors.fixed_mm, anchors.sigmas_mm**-2.0) @ flip, anchors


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
    if fixed.identity_face:
        local_from_upright = fixed.local_from_scan @ fixed.identity_face.scan_from_upright
        midplane = reflection(_LEFT, np.zeros(3))
        reflections.append(local_from_upright @ midplane @ np.linalg.inv(local_from_upright))

    def gap_mm(flip: Floats) -> float:
        distances_mm = fixed.cloud.nearest(move(flip, points_mm), _SCORING_REACH_MM)[0]
        return float(np.minimum(distances_mm, _SCORING_REACH_MM).mean())

    return [flip @ fixed_from_moving for flip in sorted(reflections, key=gap_mm)[:_PLANES_REFINED]]
