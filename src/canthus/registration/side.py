"""One side of a registration, in millimetres about its face, however its landmarks were come by."""

from copy import copy
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from canthus.detection.face import Face
from canthus.detection.fitting.skin import SkinCloud
from canthus.detection.prepare import Prepared
from canthus.frames import Frame
from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.sampling import voxel_means
from canthus.scan import Scan

PROBE_SPACING_MM = 5.0  # on generated pairs, closer probes cost time and gain no accuracy
GUESSED_SCALE = "has no known scale, so it was guessed; give its units or a known distance."
_UNSURE_SKIN, _SURE_SKIN = 0.45, 0.9  # the experts' probabilities between which a point's weight rises from 0 to 1
_MOBILE_SHARE = 0.08  # of how far expression can move a landmark, taken as doubt about it


@dataclass(frozen=True, eq=False, kw_only=True)
class Side:
    scan: Scan
    mm_per_unit: float
    scan_from_local: Floats
    cloud: SkinCloud
    landmarks_mm: dict[str, Floats] = field(default_factory=dict)
    sigmas_mm: dict[str, float] = field(default_factory=dict)
    face: Face | None = None
    """The face that gave the landmarks, whose upright frame is then the local one. None with the user's own."""
    identity_face: Face | None = None
    """A face that can say who this is: `face`, or one that was found where the user's landmarks lie."""
    prepared: Prepared | None = None
    """None for a followed frame, which needs no preparing."""
    scale_is_estimate: bool = False
    doubts: tuple[str, ...] = ()
    """Why no registration of this side can be trusted, each to follow "The moving scan"."""

    @property
    def frame(self) -> Frame:
        return self.scan.frame(self.mm_per_unit)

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
        weights: Floats = np.clip((self.cloud.skin - _UNSURE_SKIN) / (_SURE_SKIN - _UNSURE_SKIN), 0, 1)
        return weights

    @cached_property
    def probe_points(self) -> tuple[Floats, Floats, Floats]:
        """Evenly spaced points of the skin, with their normals and their weights."""
        points_mm = voxel_means(self.cloud.points.compress(self.sure_skin > 0, axis=0), PROBE_SPACING_MM)
        normals, skin = self.cloud.normals_at(points_mm), self.sure_skin[self.cloud.nearest(points_mm)[1]]
        return points_mm, normals, skin

    def notes(self, role: str) -> list[str]:
        """Return those of its face that bear on a registration."""
        notes = [*self.identity_face.correction_notes, *self.identity_face.image_doubts] if self.identity_face else []
        return [f"The {role} scan: {note}" for note in notes]

    def precompute(self, *, is_moving: bool) -> None:
        """Work out now, in this thread, what the registration will ask of this side."""
        _ = self.local_from_scan, self.noise_mm
        if is_moving:
            _ = self.probe_points

    @cached_property
    def _normals(self) -> Floats:
        return np.full_like(self.cloud.points, np.nan)

    def normals(self, indices: Indices) -> Floats:
        """Return the normals of these points of the cloud. ICP touches few, so each is worked out on demand."""
        if len(unknown := np.unique(indices[np.isnan(self._normals[indices, 0])])):
            self._normals[unknown] = self.cloud.normals_at(self.cloud.points[unknown])
        return self._normals[indices]

    def for_another_thread(self) -> "Side":
        """The same side with its own store of normals, which two threads cannot fill at once."""
        twin = copy(self)
        vars(twin)["_normals"] = self._normals.copy()
        return twin


def located_side(face: Face) -> Side:
    doubts = []
    if face.scale_is_estimate:
        doubts.append(GUESSED_SCALE)
    if face.faces_in_scan > 1 and not face.is_chosen:
        doubts.append(f"holds {face.faces_in_scan} faces, and the clearest was taken; choose one by its number.")
    names, mobility_mm = face.model.landmark_names, face.model.landmarks.of(face.model.mobility_mm[:, None])[:, 0]
    sigmas_mm = np.hypot(face.landmark_sigma_mm, _MOBILE_SHARE * mobility_mm)
    return Side(
        scan=face.scan,
        mm_per_unit=face.mm_per_unit,
        scan_from_local=face.scan_from_upright,
        cloud=face.skin_cloud,
        landmarks_mm=dict(zip(names, face.fitted_landmarks_mm, strict=True)),
        sigmas_mm=dict(zip(names, sigmas_mm.tolist(), strict=True)),
        face=face,
        identity_face=face,
        prepared=face.prepared,
        scale_is_estimate=face.scale_is_estimate,
        doubts=tuple(doubts),
    )
