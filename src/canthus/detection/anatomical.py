"""Stand a face as clinicians do: its plane of symmetry upright, and the Frankfort plane level."""

import numpy as np

from canthus.detection.face import Face
from canthus.errors import UsageError
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move, normalised, procrustes, rigid
from canthus.model.face_model import FaceModel

# Orbitale is found by touch. This puts the Frankfort plane about 11 degrees under the line from tragion to canthus.
_ORBITALE_BELOW_CANTHI_MM = 16.0
_EAR_POINTS = ("tragion", "preauricular")  # the first that a bundle has


def anatomical_from_scan(face: Face) -> Floats:
    """(4, 4) into millimetres: origin at the nasion, x to the subject's left, y up, z forward."""
    if "nasion" in face.replaced_landmarks.keys() - face.landmarks.keys():
        raise UsageError(f"{face.scan.name}: its nasion was marked as missing, and the anatomical frame needs it")
    if "nasion" not in face.landmarks or not _ear_numbers(face.model):
        raise UsageError("the anatomical frame needs a model with a nasion, and with tragions or preauricular points")
    nasion = face.landmarks["nasion"].position
    level_from_scan = level_from_upright(face) @ face.upright_from_scan
    return rigid(np.eye(3), -move(level_from_scan, nasion)) @ level_from_scan


def level_from_upright(face: Face) -> Floats:
    """(4, 4): the turn from the face's upright frame to the anatomical axes. A model without ears gives no turn."""
    if not (ears := _ear_numbers(face.model)):
        return np.eye(4)
    left = face.symmetry_plane[:3]
    forward_mm = face.fitted_landmarks_mm[:2].mean(axis=0) - _ear_points_mm(face, ears).mean(axis=0)
    forward_mm -= left * (forward_mm @ left)
    dip = np.arcsin(np.minimum(_ORBITALE_BELOW_CANTHI_MM * face.size / lengths(forward_mm), 1))
    forward = np.cos(dip) * normalised(forward_mm) - np.sin(dip) * np.cross(normalised(forward_mm), left)
    return rigid(np.array([left, np.cross(forward, left), forward]))


def _ear_numbers(model: FaceModel) -> list[int]:
    for kind in _EAR_POINTS:
        if {f"right_{kind}", f"left_{kind}"} <= set(model.landmark_names):
            return [model.landmark_names.index(f"{side}_{kind}") for side in ("right", "left")]
    return []


def _ear_points_mm(face: Face, ears: list[int]) -> Floats:
    """Return the observed ear points. With none, return the mean face's, once it is laid on this one."""
    model = face.model
    if seen := [number for number in ears if face.placed and face.placed.signs.observed[number]]:
        return face.fitted_landmarks_mm[seen]
    upright_from_mean = procrustes(model.mean * face.size, face.vertices_mm, model.vertex_area_mm2 * model.rigidity)
    return move(upright_from_mean, model.mean_landmarks[ears] * face.size)
