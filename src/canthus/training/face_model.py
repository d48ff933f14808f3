"""Learn the bundle's face model from the head generator."""

import numpy as np
from numpy.random import Generator

from canthus.arrays import Indices
from canthus.datasets.head_model import HeadModel
from canthus.datasets.people import draw_person
from canthus.detection.face_model import FaceModel
from canthus.geometry.mesh import coarsen
from canthus.geometry.modes import principal_modes, rounded
from canthus.geometry.rigid import lengths
from canthus.training.recipe import FaceModelRecipe


def _face_and_ears(heads: HeadModel, spacing_mm: float, rng: Generator) -> tuple[Indices, Indices]:
    """A coarser mesh without the scalp or neck, finest where the landmarks are."""
    x, y, z = heads.neutral.T
    on_face = (y < 98 + 0.3 * z) & (y > -82 - 0.25 * np.minimum(z + 30, 0)) & (z > -72)
    on_ear = (lengths(np.column_stack([np.abs(x) - 78, y - 24, z + 88])) < 36) & (np.abs(x) > 60)
    triangles = heads.triangles[heads.exposed & (on_face | on_ear)[heads.triangles].all(axis=1)]
    to_landmark_mm = lengths(heads.neutral[:, None] - heads.neutral[heads.landmark_vertices]).min(axis=1)
    spacing = spacing_mm * np.clip(0.8 + to_landmark_mm / 22, 1, 2.2)
    vertices, triangles = coarsen(heads.neutral, triangles, spacing, heads.landmark_vertices)
    marks = len(heads.landmarks)
    order = np.concatenate([np.arange(marks), marks + rng.permutation(len(vertices) - marks)])
    return vertices[order], np.argsort(order).astype(np.int32)[triangles]


def learn_face_model(heads: HeadModel, recipe: FaceModelRecipe, rng: Generator) -> FaceModel:
    vertices, triangles = _face_and_ears(heads, recipe.spacing_mm, rng)
    people = np.array([draw_person(heads, rng).vertices[vertices] for _ in range(recipe.people)], np.float32)
    mean, identity = principal_modes(people, recipe.modes, rng)
    twins = [heads.expression[group][:, vertices] for group in heads.gestures]
    gestures = [pair.sum(axis=0) for pair in twins]
    differences = [pair[0] - pair[1] for pair in twins if len(pair) == 2]
    expression = np.array(gestures + differences)
    is_gesture = np.arange(len(expression)) < len(gestures)
    return FaceModel(mean, triangles, tuple(heads.landmarks), rounded(identity), rounded(expression), is_gesture)
