"""Make the small head model: a coarse surface, and a few modes learnt from generated people."""

import numpy as np
from numpy.random import Generator

from canthus.geometry.blend import Blend
from canthus.geometry.cloud import Cloud
from canthus.geometry.mesh import coarsen, drop_unused_vertices
from canthus.geometry.modes import principal_modes, rounded
from canthus.synthetic.people.growth import ADULT_YEARS
from canthus.synthetic.people.head_model import HeadModel
from canthus.synthetic.people.persons import draw_person

_PEOPLE = 1500
_MODES = 36
_GESTURES = ("browInnerUp", "eyeBlink", "jawOpen", "mouthFrown", "mouthPucker", "mouthSmile")


def condense(heads: HeadModel, rng: Generator) -> HeadModel:
    to_landmark_mm = Cloud(heads.landmarks.of(heads.neutral)).nearest(heads.neutral)[0]
    spacing_mm = np.clip(1.5 + to_landmark_mm / 10, 2, 9)
    corners, renumbered = drop_unused_vertices(heads.landmarks.corners)
    vertices, triangles = coarsen(heads.neutral, heads.triangles[heads.exposed], spacing_mm, corners)
    # Age and size are drawn afresh for each person, so they must not be among the modes too.
    people = (draw_person(heads, rng, ADULT_YEARS) for _ in range(_PEOPLE))
    shapes, neutral = np.array([p.vertices[vertices] / np.float32(p.size) for p in people]), heads.neutral[vertices]
    identity = principal_modes(shapes, neutral, _MODES, rng)
    kept = [index for index, name in enumerate(heads.expression_names) if name.startswith(_GESTURES)]
    return HeadModel(
        neutral,
        triangles,
        np.ones(len(triangles), bool),
        rounded(identity),
        rounded(heads.expression[kept][:, vertices]),
        tuple(heads.expression_names[index] for index in kept),
        heads.landmark_names,
        Blend(renumbered.reshape(heads.landmarks.corners.shape), heads.landmarks.weights),
    )
