"""Make the small head model: a coarse surface, and a few modes learnt from generated people."""

import numpy as np
from numpy.random import Generator

from canthus.geometry.mesh import coarsen
from canthus.geometry.modes import principal_modes, rounded
from canthus.geometry.rigid import lengths
from canthus.synthetic.head_model import HeadModel
from canthus.synthetic.people import draw_person

_PEOPLE = 1500
_MODES = 36
_GESTURES = ("browInnerUp", "eyeBlink", "jawOpen", "mouthFrown", "mouthPucker", "mouthSmile")


def condense(heads: HeadModel, rng: Generator) -> HeadModel:
    to_landmark_mm = lengths(heads.neutral[:, None] - heads.neutral[heads.landmark_vertices]).min(axis=1)
    spacing_mm = np.clip(1.5 + to_landmark_mm / 12, 2, 9)
    vertices, triangles = coarsen(heads.neutral, heads.triangles[heads.exposed], spacing_mm, heads.landmark_vertices)
    # Size is drawn afresh for each person, so it must not be among the modes too.
    people = (draw_person(heads, rng) for _ in range(_PEOPLE))
    neutral, identity = principal_modes(
        np.array([p.vertices[vertices] / np.float32(p.size) for p in people]), _MODES, rng
    )
    kept = [index for index, name in enumerate(heads.expression_names) if name.startswith(_GESTURES)]
    return HeadModel(
        neutral,
        triangles,
        np.ones(len(triangles), bool),
        rounded(identity),
        rounded(heads.expression[kept][:, vertices]),
        tuple(heads.expression_names[index] for index in kept),
        {name: number for number, name in enumerate(heads.landmarks)},
    )
