"""Carry a trusted registration on to the next frame, without finding the face again."""

from dataclasses import replace

import numpy as np

from canthus.detection.fitting.skin import SkinCloud
from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import lengths, move, scale_of
from canthus.geometry.sampling import in_ball, voxel_means
from canthus.registration.anchors import damping_anchors
from canthus.registration.bound import twist_jacobian
from canthus.registration.differences import Differences
from canthus.registration.evidence import surface_evidence
from canthus.registration.fitted import Fitted
from canthus.registration.icp import TWIST, WEIGHTS, Alignment, Estimate, Step, align
from canthus.registration.probes import Probes
from canthus.registration.result import Registration
from canthus.registration.side import PROBE_SPACING_MM, Side
from canthus.scan import Scan

_MOST_FRAME_POINTS = 110_000
_MOST_MOTION_MM = 15.0
_SAME_PLACE_MM = 4.0
# The second stage meets the face afresh, now that the frame nearly lies on it: (points' stride, reach, steps).
_STAGES = (
    (6, _MOST_MOTION_MM, (Step(4.0, 1), Step(2.0, 1), Step(1.0, 1))),
    (1, _SAME_PLACE_MM, (Step(0.5, 4), Step(0, 1))),
)
_LEAST_OVERLAP_SHARE = 0.7
_MOST_SHAPE_GROWTH_MM = 0.12
# What may creep while the shape stays alike: the skin's offset, a swelling, and a face that slides in its mask.
_CREEPING_FAMILIES, _CREEP_SPREAD_MM = ("offset", "swelling", "nose"), 0.4
_MOST_CREEP_MM = 0.4  # at the middle of the head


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
        self._mid_head_jacobian = twist_jacobian(learnt.mid_head_mm)
        self._cloud = Cloud(self._known.points_mm)
        self._reach_mm = float(lengths(self._known.points_mm).max()) + _MOST_MOTION_MM

    def follow(self, frame: Scan) -> Registration | None:
        """None unless the frame is trusted, and matches about as much and as well as the one that was found."""
        found, fixed = self._found, self._found.fixed
        local_from_scan = fixed.local_from_scan @ self._last.matrix
        points_mm = self._near_the_face(frame.points, local_from_scan)
        estimate = Estimate(np.eye(4), self._expression, {})
        damping = damping_anchors(fixed, estimate.fixed_from_moving)
        for stride, reach_mm, steps in _STAGES:
            seen_mm, known = self._near_known_skin(points_mm[::stride], estimate.fixed_from_moving, reach_mm)
            if stride * len(known) < _LEAST_OVERLAP_SHARE * len(self._known.points_mm):
                return None
            probes = self._probes(seen_mm, known, estimate.fixed_from_moving)
            differences = self._expression_alone(known)
            alignment = align(probes, differences, fixed, damping, estimate, steps)
            estimate = alignment.estimate

        now, then = surface_evidence(Fitted(probes, differences, damping, alignment)), found.evidence
        is_alike = now.shape_rms_mm <= then.shape_rms_mm + _MOST_SHAPE_GROWTH_MM
        is_alike = is_alike and self._creep_mm(alignment, known) <= _MOST_CREEP_MM
        if not (is_alike and now.overlap_mm2 >= _LEAST_OVERLAP_SHARE * (then.overlap_mm2 - then.scalp_mm2)):
            return None
        cloud, scan_from_local = SkinCloud(seen_mm, probes.skin), np.linalg.inv(local_from_scan)
        result = replace(
            found,
            moving=Side(scan=frame, mm_per_unit=self.mm_per_unit, scan_from_local=scan_from_local, cloud=cloud),
            fixed_from_moving=estimate.fixed_from_moving,
            evidence=replace(
                now, scale=then.scale, skin_offset_mm=then.skin_offset_mm, mirror_log_odds=then.mirror_log_odds
            ),
            following=alignment,
        )
        if not result.trusted:
            return None
        self._last, self._expression = result, estimate.weights
        return result

    def _creep_mm(self, alignment: Alignment, known: Indices) -> float:
        """Return how far the middle of the head would move, if the creeping families were estimated again too."""
        roots = alignment.root_weights[:, None]
        of_fit, of_creep = alignment.jacobian * roots, self._creep_jacobian[known] * roots
        shared = alignment.inverse_root @ (of_fit.T @ of_creep)
        information = of_creep.T @ of_creep - shared.T @ shared + np.eye(shared.shape[1]) / _CREEP_SPREAD_MM**2
        creep = np.linalg.solve(information, (alignment.heights_mm * alignment.root_weights) @ of_creep)
        return float(lengths(self._mid_head_jacobian @ (shared @ creep @ alignment.inverse_root)[TWIST]))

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

    def _expression_alone(self, known: Indices) -> Differences:
        fields = self._expression_fields[known]
        return Differences(fields, np.zeros((len(known), 0), np.float32), fields.shape[2], {}, {})
