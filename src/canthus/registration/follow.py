"""Carry a trusted registration on to the next frame, without finding the face again."""

from dataclasses import replace

import numpy as np

from canthus.detection.fitting.skin import SkinCloud
from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import dots, move
from canthus.geometry.sampling import voxel_means
from canthus.registration.anchors import damping_anchors
from canthus.registration.evidence import measure
from canthus.registration.icp import align
from canthus.registration.probes import Probes
from canthus.registration.result import Registration
from canthus.registration.side import PROBE_SPACING_MM, Side
from canthus.scan import Scan

_MOST_FRAME_POINTS = 110_000
_MOST_MOTION_MM = 15.0
_SAME_PLACE_MM = 4.0
# The second stage meets the face afresh, now that the frame nearly lies on it: (probes' stride, reach, noises).
_STAGES = ((5, _MOST_MOTION_MM, (4.0, 2.0, 1.0)), (1, _SAME_PLACE_MM, (0.5, 0.0, 0.0)))
_LEAST_OVERLAP_SHARE = 0.7
_MOST_SHAPE_GROWTH_MM = 0.12


class Follower:
    """Remembers what the last full registration learnt: which places are skin, how rigid, and how well they matched."""

    def __init__(self, found: Registration) -> None:
        self._found = self._last = found
        self.mm_per_unit = found.moving.mm_per_unit
        pose, probes = found.alignment.fixed_from_moving, found.probes
        turn = pose[:3, :3]
        self._known = replace(
            probes,
            points_mm=move(pose, probes.points_mm),
            normals=probes.normals @ turn.T,
            expression=turn.astype(np.float32) @ probes.expression,
        )
        self._cloud = Cloud(self._known.points_mm)

    def follow(self, frame: Scan) -> Registration | None:
        """None unless the frame is trusted, and matches about as much and as well as the one that was found."""
        fixed, last = self._found.fixed, self._last
        local_from_scan = fixed.local_from_scan @ last.matrix
        points_mm = self._near_the_face(frame.points, local_from_scan)
        pose: Floats = np.eye(4)
        damping = damping_anchors(fixed, pose)
        expression = last.alignment.expression_change
        for stride, reach_mm, noises_mm in _STAGES:
            probes = self._probes(points_mm[::stride], pose, reach_mm)
            if stride * len(probes.points_mm) < _LEAST_OVERLAP_SHARE * len(self._known.points_mm):
                return None
            alignment = align(probes, fixed, damping, pose, expression, least_noises_mm=noises_mm)
            pose, expression = alignment.fixed_from_moving, alignment.expression_change

        cloud = SkinCloud(probes.points_mm, probes.skin)
        moving = Side(
            scan=frame, mm_per_unit=self.mm_per_unit, scan_from_local=np.linalg.inv(local_from_scan), cloud=cloud
        )
        result = Registration(moving, fixed, probes, alignment, measure(probes, alignment), followed=True)
        now, then = result.evidence, self._found.evidence
        is_alike = now.shape_rms_mm <= then.shape_rms_mm + _MOST_SHAPE_GROWTH_MM
        if not (result.trusted and is_alike and now.overlap_mm2 >= _LEAST_OVERLAP_SHARE * then.overlap_mm2):
            return None
        self._last = result
        return result

    def _near_the_face(self, points: Floats, local_from_scan: Floats) -> Floats:
        with np.errstate(invalid="ignore", over="ignore"):  # points with no return fail the comparison below
            points_mm = move(local_from_scan, points[:: len(points) // _MOST_FRAME_POINTS + 1])
            reach_mm = np.sqrt(dots(self._known.points_mm, self._known.points_mm).max()) + _MOST_MOTION_MM
            points_mm = points_mm[dots(points_mm, points_mm) < reach_mm**2]
        return voxel_means(points_mm, PROBE_SPACING_MM)

    def _probes(self, points_mm: Floats, pose: Floats, reach_mm: float) -> Probes:
        """The points near remembered skin, each with what is known of that skin."""
        distances_mm, nearest = self._cloud.nearest(move(pose, points_mm), reach_mm)
        is_near = np.isfinite(distances_mm)
        known = self._known.at(nearest[is_near])
        return replace(known, points_mm=points_mm[is_near], normals=known.normals @ pose[:3, :3])
