"""A face whose landmarks the user has corrected, so that its fitted surface follows them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from canthus.detection.face import Face
from canthus.geometry.rigid import move
from canthus.landmark_names import ByAnyName
from canthus.landmarks import Landmark


def with_corrections(face: Face, landmarks: Mapping[str, Landmark]) -> Face:
    """Return the face with these landmarks. One of its own that they lack becomes unobserved on the surface."""
    automatic = face.landmarks | face.replaced_landmarks
    replaced = {
        name: ours
        for name, ours in automatic.items()
        if name not in landmarks or not np.array_equal(landmarks[name].position, ours.position)
    }
    corrected = replace(face, landmarks=ByAnyName(landmarks), replaced_landmarks=replaced)
    if (placed := face.placed) is None:
        return corrected
    shifts_mm, observed = np.zeros_like(placed.landmarks_mm), placed.signs.observed.copy()
    for number, name in enumerate(face.model.landmark_names):
        if name in replaced:
            observed[number] = name in landmarks and landmarks[name].observed
            if name in landmarks:
                shifts_mm[number] = move(face.upright_from_scan, landmarks[name].position) - placed.landmarks_mm[number]
    signs = placed.signs._replace(observed=observed)
    return replace(corrected, placed=placed._replace(signs=signs, corrections_mm=shifts_mm))
