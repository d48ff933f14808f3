"""All that the analyses need of a located face, small enough for a batch to store."""

from dataclasses import dataclass, fields
from io import BytesIO

import numpy as np

from canthus.detection.anatomical import level_from_upright
from canthus.detection.face import Face
from canthus.errors import UsageError
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import lengths, move, rigid

# Set on generated validation heads, so that measurements' intervals hold 95 % of their errors.
_RADIUS_PER_RMS = 2.0
_UNSHARED_SHARE = 0.15  # of each landmark's variance, which has no direction and is not tied to the others'

# How far a gesture moves a landmark on an adult before it is worth a note.
_OPEN_MOUTH_MM, _SMILE_MM, _SHUT_EYES = 4.0, 3.5, 0.75


@dataclass(frozen=True, eq=False, kw_only=True)
class FaceShape:
    """A face's fitted surface in millimetres along the anatomical axes, with the midsagittal plane at x = 0."""

    level_from_scan: Floats
    size: float
    vertices_mm: Floats
    """The fitted surface's vertices."""
    observed: Mask
    covariance_mm2: Floats
    """(3 L, 3 L), of the errors of the model's landmarks."""
    gestures: tuple[str, ...]
    """Any of "a smile", "an open mouth" and "shut eyes"."""

    @staticmethod
    def of(face: Face) -> "FaceShape":
        level = rigid(np.eye(3), [face.symmetry_plane[3], 0, 0]) @ level_from_upright(face)
        return FaceShape(
            level_from_scan=level @ face.upright_from_scan,
            size=face.size,
            vertices_mm=move(level @ face.upright_from_scan, face.surface.vertices).astype(np.float32),
            observed=face.surface.observed,
            covariance_mm2=_landmark_covariance_mm2(face, level[:3, :3]).astype(np.float32),
            gestures=_gestures(face),
        )

    def fit_radius95_mm(self, landmark: int) -> float:
        """Return a landmark's radius without the allowance for a person's placing, which our own results share."""
        return _RADIUS_PER_RMS * float(np.sqrt(np.diag(self.covariance_mm2)[3 * landmark : 3 * landmark + 3].sum()))

    def as_bytes(self) -> bytes:
        buffer = BytesIO()
        np.savez(buffer, **{field.name: getattr(self, field.name) for field in fields(self)})
        return buffer.getvalue()

    @staticmethod
    def from_bytes(data: bytes) -> "FaceShape":
        with np.load(BytesIO(data)) as file:
            arrays = dict(file)
        return FaceShape(size=float(arrays.pop("size")), gestures=tuple(arrays.pop("gestures").tolist()), **arrays)


def _landmark_covariance_mm2(face: Face, turn: Floats) -> Floats:
    """The fit's posterior says how the errors go together, and the calibrated radii how large each is."""
    if face.placed is None:
        raise UsageError("a registration places no fine landmarks; call canthus.locate for them")
    rms_mm = face.bundle.manifest.radii.of_fit_mm(face.placed.signs) / _RADIUS_PER_RMS
    factors_mm = face.detection.fit.error_factors_mm(face.model.landmarks) @ turn.T
    factors_mm = (factors_mm * (rms_mm / lengths(lengths(factors_mm).T))[:, None]).reshape(len(factors_mm), -1)
    unshared_mm2 = np.diag(rms_mm.repeat(3) ** 2 / 3)
    covariance_mm2: Floats = (1 - _UNSHARED_SHARE) * factors_mm.T @ factors_mm + _UNSHARED_SHARE * unshared_mm2
    return covariance_mm2


def _gestures(face: Face) -> tuple[str, ...]:
    model, weights = face.model, face.expression / face.size
    moves_mm = dict(
        zip(model.landmark_names, np.tensordot(weights, model.landmark_basis[: len(weights)], 1), strict=True)
    )
    upper, lower, right, left = (
        moves_mm.get(name, np.zeros(3))
        for name in ("upper_lip", "lower_lip", "right_mouth_corner", "left_mouth_corner")
    )
    are_made = {
        "a smile": (left[0] - right[0] + left[1] + right[1]) / 2 > _SMILE_MM,
        "an open mouth": upper[1] - lower[1] > _OPEN_MOUTH_MM,
        "shut eyes": face.expression[model.lids_gesture] > _SHUT_EYES,
    }
    return tuple(gesture for gesture, is_made in are_made.items() if is_made)
