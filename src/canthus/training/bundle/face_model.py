"""Learn the bundle's face model from the head generator."""

import numpy as np
from numpy.random import Generator

from canthus.detection.bundle.face_model import FaceModel
from canthus.detection.fitting.heights import skin_heights
from canthus.detection.fitting.skin import VOXEL_MM, SkinCloud
from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.mesh import coarsen, vertex_normals
from canthus.geometry.modes import principal_modes, rounded
from canthus.geometry.rigid import lengths
from canthus.geometry.sampling import voxel_means
from canthus.synthetic.head_model import HeadModel
from canthus.synthetic.people import draw_person, with_expression
from canthus.synthetic.surface import sample_skin
from canthus.training.recipe import FaceModelRecipe

_PEOPLE_PER_SCAN = 40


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


def _sampling_errors(heads: HeadModel, vertices: Indices, triangles: Indices, scans: int, rng: Generator) -> Floats:
    """(2, V): the mean and spread of a flawless scan's height above each true vertex."""
    rows = []
    for _ in range(scans):
        head = with_expression(draw_person(heads, rng), rng)
        skin = sample_skin(head, rng, 0.6 * VOXEL_MM, 150)
        points = voxel_means(skin.points[rng.random(len(skin)) < 0.36], VOXEL_MM)
        true = head.vertices[vertices].astype(float)
        rows.append(skin_heights(SkinCloud(points, np.ones(len(points))), true, vertex_normals(true, triangles)))
    heights_mm, cover = np.swapaxes(rows, 0, 1)
    bias_mm = np.average(heights_mm * (cover > 0), axis=0, weights=cover + 1e-9)
    variance = np.average(((heights_mm - bias_mm) * (cover > 0)) ** 2, axis=0, weights=cover + 1e-9)
    return np.array([bias_mm, np.sqrt(variance)], np.float32)


def learn_face_model(heads: HeadModel, recipe: FaceModelRecipe, rng: Generator) -> FaceModel:
    vertices, triangles = _face_and_ears(heads, recipe.spacing_mm, rng)
    people = np.array([draw_person(heads, rng).vertices[vertices] for _ in range(recipe.people)], np.float32)
    mean, identity = principal_modes(people, recipe.modes, rng)
    twins = [heads.expression[group][:, vertices] for group in heads.gestures]
    gestures = [pair.sum(axis=0) for pair in twins]
    differences = [pair[0] - pair[1] for pair in twins if len(pair) == 2]
    expression = np.array(gestures + differences)
    is_gesture = np.arange(len(expression)) < len(gestures)
    return FaceModel(
        mean,
        triangles,
        tuple(heads.landmarks),
        rounded(identity),
        rounded(expression),
        is_gesture,
        *_sampling_errors(heads, vertices, triangles, recipe.people // _PEOPLE_PER_SCAN + 2, rng),
    )
