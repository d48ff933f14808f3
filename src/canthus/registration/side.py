"""One side of a registration, in millimetres about its face, however its landmarks were come by."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from canthus.detection.bundle.face_model import FaceModel
from canthus.detection.face import Face
from canthus.detection.fitting.skin import VOXEL_MM, SkinCloud
from canthus.detection.prepare import prepare
from canthus.errors import UsageError
from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import invert, lengths, move, rigid, scaling
from canthus.geometry.sampling import voxel_means
from canthus.landmarks import LandmarkSet
from canthus.scan import Scan
from canthus.units import MM_PER_UNIT

PROBE_SPACING_MM = 3.3
_CLICK_SPREAD_MM = 2.5
_UNSEEN_CLICK_SPREAD_MM = 6.0
_MOBILE_SHARE = 0.08  # of how far expression can move a landmark, taken as doubt about it
_CLICKED_REACH_MM = 170.0
_UNIT_TOLERANCE = 1.45  # a face can be this much larger or smaller than the other's


@dataclass(frozen=True, eq=False)
class Side:
    scan: Scan
    mm_per_unit: float
    scan_from_local: Floats
    cloud: SkinCloud
    landmarks_mm: dict[str, Floats]
    spreads_mm: dict[str, float]
    face: Face | None
    doubts: tuple[str, ...] = ()
    """Why no registration of this side can be trusted, each to follow "The moving scan"."""

    @cached_property
    def local_from_scan(self) -> Floats:
        return np.linalg.inv(self.scan_from_local)

    @cached_property
    def noise_mm(self) -> float:
        """The scanner's noise: the scatter of its points about small planes through them."""
        points = self.cloud.points[self.sure_skin > 0]
        return self.cloud.roughness(points[:: len(points) // 300 + 1]) if len(points) else 0.0

    @cached_property
    def sure_skin(self) -> Floats:
        """A weight for each point. Hair and cloth differ between scans, so a doubtful point counts for little."""
        weights: Floats = np.clip((self.cloud.skin - 0.45) / 0.45, 0, 1)
        return weights

    @cached_property
    def probe_points(self) -> tuple[Floats, Floats, Floats]:
        """Evenly spaced points of the skin, with their normals and their weights."""
        points_mm = voxel_means(self.cloud.points[self.sure_skin > 0], PROBE_SPACING_MM)
        normals, skin = self.cloud.normals_at(points_mm), self.sure_skin[self.cloud.nearest(points_mm)[1]]
        return points_mm, normals, skin

    def warmed(self, *, is_moving: bool) -> "Side":
        """Work out now, in this thread, what the registration will ask of this side."""
        _ = self.local_from_scan, self.noise_mm, is_moving and self.probe_points
        return self

    @cached_property
    def _normals(self) -> Floats:
        return np.full_like(self.cloud.points, np.nan)

    def normals(self, indices: Indices) -> Floats:
        """Of these points of the cloud. ICP touches few, so each is worked out when first asked for."""
        if len(unknown := np.unique(indices[np.isnan(self._normals[indices, 0])])):
            self._normals[unknown] = self.cloud.normals_at(self.cloud.points[unknown])
        return self._normals[indices]


def located_side(face: Face, *, is_chosen: bool) -> Side:
    doubts = []
    if face.scale_is_estimate:
        doubts.append("has no known scale, so it was guessed; give its units or a known distance.")
    if face.faces_in_scan > 1 and not is_chosen:
        doubts.append(f"holds {face.faces_in_scan} faces, and the clearest was taken; choose one by its number.")
    fit, model = face.detection.fit, face.bundle.face_model
    count = len(model.landmark_names)
    spreads_mm = np.hypot(fit.landmark_spread_mm, _MOBILE_SHARE * model.mobility_mm[:count])
    return Side(
        face.scan,
        face.mm_per_unit,
        face.scan_from_upright,
        face.detection.cloud,
        dict(zip(model.landmark_names, fit.vertices[:count], strict=True)),
        dict(zip(model.landmark_names, spreads_mm.tolist(), strict=True)),
        face,
        tuple(doubts),
    )


def clicked_side(scan: Scan, marks: LandmarkSet, mm_per_unit: float) -> Side:
    """A side with the user's own landmarks. No face is looked for, and all surface near them counts as skin."""
    positions = np.array([mark.position for mark in marks.in_units_of(mm_per_unit).landmarks.values()])
    scan_from_local = rigid(np.eye(3), positions.mean(axis=0)) @ scaling(1 / mm_per_unit)
    local_from_scan, prepared = np.linalg.inv(scan_from_local), prepare(scan)
    local_from_principal = local_from_scan @ invert(prepared.principal_from_scan) @ scaling(1 / mm_per_unit)
    points_mm, landmarks_mm = (
        move(local_from_principal, prepared.surface_mm(mm_per_unit)),
        move(local_from_scan, positions),
    )
    if np.median(Cloud(points_mm).nearest(landmarks_mm)[0]) > 25:
        raise UsageError(f"{scan.name}: the landmarks given do not lie on it; check their units, and RAS against LPS")
    points_mm = voxel_means(
        points_mm[lengths(points_mm) < max(_CLICKED_REACH_MM, 1.5 * lengths(landmarks_mm).max())], VOXEL_MM
    )
    spreads_mm = [_CLICK_SPREAD_MM if mark.observed else _UNSEEN_CLICK_SPREAD_MM for mark in marks.landmarks.values()]
    return Side(
        scan,
        mm_per_unit,
        scan_from_local,
        SkinCloud(points_mm, np.ones(len(points_mm))),
        dict(zip(marks.landmarks, landmarks_mm, strict=True)),
        dict(zip(marks.landmarks, spreads_mm, strict=True)),
        None,
    )


def unit_by_landmarks(scan: Scan, marks: LandmarkSet, model: FaceModel) -> float | None:
    """The scan's unit: the one that puts millimetre landmarks on it, or makes its own landmarks a human face."""
    if marks.converted_to_mm:
        cloud = Cloud(scan.points[np.isfinite(scan.points).all(axis=1)])
        positions_mm = np.array([mark.position for mark in marks.landmarks.values()])
        return min(MM_PER_UNIT.values(), key=lambda mm: float(cloud.nearest(positions_mm / mm)[0].mean() * mm))
    typical_mm = dict(zip(model.landmark_names, model.mean, strict=False))
    pairs = list(combinations([name for name in marks.landmarks if name in typical_mm], 2))
    own = sum(float(lengths(marks.landmarks[a].position - marks.landmarks[b].position)) for a, b in pairs)
    typical = sum(float(lengths(typical_mm[a] - typical_mm[b])) for a, b in pairs)
    fitting = (mm for mm in MM_PER_UNIT.values() if typical / _UNIT_TOLERANCE < own * mm < typical * _UNIT_TOLERANCE)
    return next(fitting, None)
