"""A standard anatomical frame for any located face."""

import numpy as np

from canthus.detection.face import Face
from canthus.errors import UsageError
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import normalised, procrustes, rigid

_NEEDED = ("nasion", "right_outer_canthus", "left_outer_canthus", "right_preauricular", "left_preauricular")


def anatomical_from_scan(face: Face) -> Floats:
    """(4, 4) into millimetres: origin at the nasion, x to the subject's left, y up, z forward.

    The whole fitted face is laid on the mean face, whose plane through the outer canthi and preauricular points is
    level. That is far steadier than a frame built on three of the scan's own landmarks, some perhaps inferred.
    """
    model, vertices_mm = face.model, face.vertices_mm
    if not set(_NEEDED) <= set(model.landmark_names):
        raise UsageError(f"the anatomical frame needs a model with these landmarks: {', '.join(_NEEDED)}")
    nasion, right_eye, left_eye, right_ear, left_ear = (model.landmark_names.index(name) for name in _NEEDED)
    mean = model.mean.astype(float)
    left = normalised(mean[left_eye] + mean[left_ear] - mean[right_eye] - mean[right_ear])
    up = normalised(np.cross(mean[left_eye] + mean[right_eye] - mean[left_ear] - mean[right_ear], left))
    levelled = mean @ np.column_stack([left, up, np.cross(left, up)])
    rotation = procrustes(vertices_mm, levelled, model.vertex_area_mm2 * model.rigidity)[:3, :3]
    anatomical_from_upright = rigid(rotation, -rotation @ vertices_mm[nasion])
    return anatomical_from_upright @ face.upright_from_scan
