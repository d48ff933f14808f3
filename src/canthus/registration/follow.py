"""Carry a trusted registration on to the next frame, without finding the face again."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from canthus.detection.fitting.skin import SkinCloud
from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.cloud import Cloud
from canthus.geometry.normal_equations import TWIST, WEIGHTS, point_jacobian
from canthus.geometry.rigid import lengths, move, scale_of
from canthus.geometry.sampling import in_ball, voxel_means
from canthus.registration.anchors import damping_anchors
from canthus.registration.differences import Differences
from canthus.registration.evidence import surface_evidence
from canthus.registration.fitted import Fitted
from canthus.registration.icp import Alignment, Estimate, Step, align
from canthus.registration.probes import Probes
from canthus.registration.result import Registration
from canthus.registration.side import PROBE_SPACING_MM, Side
from canthus.scan import Scan

_MOST_FRAME_POINTS = 110_000
_MOST_MOTION_MM = 15.0
_SAME_PLACE_MM = 4.0


class _Stage(NamedTuple):
    stride: int
    """It sees every so many of the frame's points."""
    reach_mm: float
    steps: tuple[Step, ...]


# The second stage meets the face afresh, now that the frame nearly lies on it.
_STAGES = (
    _Stage(6, _MOST_MOTION_MM, (Step(4.0, 1), Step(2.0, 1), Step(1.0, 1))),
    _Stage(1, _SAME_PLACE_MM, (Step(0.5, 4), Step(0, 1))),
)
_LEAST_OVERLAP_SHARE = 0.7
_MOST_SHAPE_GROWTH_MM = 0.12
# What may creep while the shape stays alike: the skin's offset, a swelling, and a face that slides in its mask.
_CREEPING_FAMILIES, _CREEP_SIGMA_MM = ("offset", "swelling", "nose"), 0.4
_MOST_CREEP_MM = 0.4  # at the middle of the head

_log = logging.getLogger(__name__)


class _FrameFit(NamedTuple):
    fitted: Fitted
    seen_mm: Floats
    """The frame's points that lie near remembered skin."""
    known: Indices
    """For each of those, the remembered probe that is nearest."""


class Follower:
    """Remembers what the last full registration learnt: which places are skin, and how the two scans differ there.

    Only the pose and the expression are estimated again. Once the other differences have crept, it gives up, and a
    full registration learns them afresh. All is kept in the fixed side's local frame.
    """

    def __init__(self, found: Registration) -> None:
        self._found = self._last = found
        self.mm_per_unit = found.moving.mm_per_unit
        learnt = found.uncertainty.fitted
        on_face = learnt.on_face if learnt.probes.has_scalp else slice(None)
        probes, differences = learnt.probes.at(on_face), learnt.differences.at(on_face)
        pose, weights, count = found.fixed_from_moving, learnt.alignment.estimate.weights, differences.expressions
        turn = pose[:3, :3]
        self._known = replace(probes, points_mm=move(pose, probes.points_mm), normals=probes.normals @ turn.T)
        self._expression_fields = turn.astype(np.float32) @ differences.fields[:, :, :count]
        self._expression = weights[:count]
        without_expression = np.concatenate([np.zeros(count), weights[count:]])
        self._displacements_mm = differences.displacements_mm(without_expression, probes.normals) @ turn.T
        creeping = differences.only(np.ones(differences.count), *_CREEPING_FAMILIES) > 0
        # The found heights run along the found normals, and a frame's probes take those over.
        self._creep_jacobian = learnt.alignment.jacobian[on_face][:, WEIGHTS][:, creeping]
        self._mid_head_jacobian = point_jacobian(learnt.mid_head_mm)
        self._cloud = Cloud(self._known.points_mm)
        self._reach_mm = float(lengths(self._known.points_mm).max()) + _MOST_MOTION_MM

    def follow(self, frame: Scan) -> Registration | None:
        """Return the frame's registration if it is trusted and matches as the one that was found did, or else None."""
        local_from_scan = self._found.fixed.local_from_scan @ self._last.matrix
        if (fit := self._fit(self._near_the_face(frame.points, local_from_scan))) is None:
            _log.info("%s: not followed, as too little of it lies where the face was", frame.name)
            return None
        result = self._result(frame, local_from_scan, fit)
        if reason := self._reason_to_stop(result, fit):
            _log.info("%s: not followed, as %s", frame.name, reason)
            return None
        self._last, self._expression = result, fit.fitted.alignment.estimate.weights
        return result

    def _fit(self, points_mm: Floats) -> _FrameFit | None:
        """Fit the pose and the expression, from where the last frame lay. Return None if too few points are near."""
        fixed = self._found.fixed
        estimate = Estimate(fixed_from_moving=np.eye(4), weights=self._expression, sigmas_mm={})
        damping = damping_anchors(fixed, estimate.fixed_from_moving)
        for stage in _STAGES:
            pose = estimate.fixed_from_moving
            seen_mm, known = self._near_known_skin(points_mm[:: stage.stride], pose, stage.reach_mm)
            if stage.stride * len(known) < _LEAST_OVERLAP_SHARE * len(self._known.points_mm):
                return None
            probes = self._probes(seen_mm, known, pose)
            differences = Differences.of_expression(self._expression_fields[known])
            alignment = align(probes, differences, fixed, damping, estimate, stage.steps)
            estimate = alignment.estimate
        return _FrameFit(Fitted(probes, differences, damping, alignment), seen_mm, known)

    def _result(self, frame: Scan, local_from_scan: Floats, fit: _FrameFit) -> Registration:
        """Return the found registration with this frame's pose, and with the evidence that a frame has of its own."""
        then, alignment = self._found.evidence, fit.fitted.alignment
        cloud, scan_from_local = SkinCloud(fit.seen_mm, fit.fitted.probes.skin), np.linalg.inv(local_from_scan)
        return replace(
            self._found,
            moving=Side(scan=frame, mm_per_unit=self.mm_per_unit, scan_from_local=scan_from_local, cloud=cloud),
            fixed_from_moving=alignment.fixed_from_moving,
            evidence=replace(
                surface_evidence(fit.fitted),
                scale=then.scale,
                skin_offset_mm=then.skin_offset_mm,
                mirror_log_odds=then.mirror_log_odds,
            ),
            following=alignment,
        )

    def _reason_to_stop(self, result: Registration, fit: _FrameFit) -> str | None:
        now, then = result.evidence, self._found.evidence
        if not now.shape_rms_mm <= then.shape_rms_mm + _MOST_SHAPE_GROWTH_MM:
            return "its shape has changed"
        if not self._creep_mm(fit.fitted.alignment, fit.known) <= _MOST_CREEP_MM:
            return "its skin has swollen or slid"
        if not now.overlap_mm2 >= _LEAST_OVERLAP_SHARE * (then.overlap_mm2 - then.scalp_mm2):
            return "it overlaps too little"
        return None if result.trusted else "it would not be trusted"

    def _creep_mm(self, alignment: Alignment, known: Indices) -> float:
        """Return how far the middle of the head would move, if the creeping families were estimated again too."""
        roots, inverse_root = alignment.root_weights[:, None], alignment.equations.inverse_root
        of_fit, of_creep = alignment.jacobian * roots, self._creep_jacobian[known] * roots
        shared = inverse_root @ (of_fit.T @ of_creep)
        information = of_creep.T @ of_creep - shared.T @ shared + np.eye(shared.shape[1]) / _CREEP_SIGMA_MM**2
        creep = np.linalg.solve(information, (alignment.heights_mm * alignment.root_weights) @ of_creep)
        return float(lengths(self._mid_head_jacobian @ (shared @ creep @ inverse_root)[TWIST]))

    def _near_the_face(self, points: Floats, local_from_scan: Floats) -> Floats:
        centre, reach = np.linalg.inv(local_from_scan)[:3, 3], self._reach_mm / scale_of(local_from_scan)
        near = in_ball(points[:: len(points) // _MOST_FRAME_POINTS + 1], centre, reach)
        return voxel_means(move(local_from_scan, near), PROBE_SPACING_MM)

    def _near_known_skin(self, points_mm: Floats, pose: Floats, reach_mm: float) -> tuple[Floats, Indices]:
        """The points that are, and the remembered probe nearest to each."""
        distances_mm, nearest = self._cloud.nearest(move(pose, points_mm), reach_mm)
        is_near = np.isfinite(distances_mm)
        return points_mm[is_near], nearest[is_near]

    def _probes(self, points_mm: Floats, known: Indices, pose: Floats) -> Probes:
        probes, turn = self._known.at(known), pose[:3, :3]
        return replace(
            probes, points_mm=points_mm + self._displacements_mm[known] @ turn, normals=probes.normals @ turn
        )
