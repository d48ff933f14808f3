"""A side of a registration that comes with the user's own landmarks."""

import numpy as np

from canthus.detection.face import Face
from canthus.detection.fitting.skin import VOXEL_MM, SkinCloud
from canthus.detection.locate import rough_faces
from canthus.detection.prepare import Prepared
from canthus.errors import UsageError
from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import lengths, move, rigid, scaling
from canthus.geometry.sampling import voxel_means
from canthus.landmarks import MID_HEAD_MM, LandmarkSet
from canthus.model.loading import Bundle
from canthus.registration.side import GUESSED_SCALE, Side
from canthus.scan import Scan

_CLICK_SIGMA_MM, _INFERRED_SIGMA_MM = 2.5, 6.0  # as the experts' visible and missing landmarks have in the fit
_MOST_OFF_SURFACE_MM = 25.0  # the median over the landmarks; farther, and they are in another unit or space
_LEAST_REACH_MM = 170.0  # of the surface that is used, about the landmarks' centre: a whole head
_REACH_PER_LANDMARK_RADIUS = 1.5
_SAME_HEAD_MM = 130.0  # from the middle of a face's head to the landmarks' centre


def clicked_side(
    scan: Scan, prepared: Prepared, marks: LandmarkSet, mm_per_unit: float, bundle: Bundle, *, scale_is_estimate: bool
) -> Side:
    """The landmarks give the start, and all surface near them counts as skin.

    A face is still looked for. If there is one, it says which skin is soft, and allows the check of identity.
    """
    positions = marks.on(scan.frame(mm_per_unit)).positions
    scan_from_local = rigid(np.eye(3), positions.mean(axis=0)) @ scaling(1 / mm_per_unit)
    local_from_scan = np.linalg.inv(scan_from_local)
    identity_face = _face_at_origin(rough_faces(scan, prepared, mm_per_unit, bundle), local_from_scan)
    prepared = identity_face.prepared if identity_face else prepared
    points_mm, landmarks_mm = prepared.surface_in(local_from_scan, mm_per_unit), move(local_from_scan, positions)
    if np.median(Cloud(points_mm).nearest(landmarks_mm)[0]) > _MOST_OFF_SURFACE_MM:
        raise UsageError(f"{scan.name}: the landmarks given do not lie on it; check their units, and RAS against LPS")
    reach_mm = max(_LEAST_REACH_MM, _REACH_PER_LANDMARK_RADIUS * lengths(landmarks_mm).max())
    points_mm = voxel_means(points_mm[lengths(points_mm) < reach_mm], VOXEL_MM)
    return Side(
        scan=scan,
        mm_per_unit=mm_per_unit,
        scan_from_local=scan_from_local,
        cloud=SkinCloud(points_mm, np.ones(len(points_mm))),
        landmarks_mm=dict(zip(marks.landmarks, landmarks_mm, strict=True)),
        sigmas_mm={
            name: _CLICK_SIGMA_MM if mark.observed else _INFERRED_SIGMA_MM for name, mark in marks.landmarks.items()
        },
        identity_face=identity_face,
        prepared=prepared,
        scale_is_estimate=scale_is_estimate,
        doubts=(GUESSED_SCALE,) if scale_is_estimate else (),
    )


def _face_at_origin(faces: list[Face], local_from_scan: Floats) -> Face | None:
    def distance_mm(face: Face) -> float:
        return float(lengths(move(local_from_scan @ face.scan_from_upright, MID_HEAD_MM)))

    return min((face for face in faces if distance_mm(face) < _SAME_HEAD_MM), key=distance_mm, default=None)
