"""Learn the bundle's face model from the head generator."""

import numpy as np
from numpy.random import Generator

from canthus.detection.fitting.heights import skin_heights
from canthus.detection.fitting.skin import VOXEL_MM, SkinCloud
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.blend import Blend
from canthus.geometry.cloud import Cloud
from canthus.geometry.mesh import coarsen, vertex_normals
from canthus.geometry.modes import principal_modes, rounded
from canthus.geometry.rigid import lengths
from canthus.geometry.sampling import voxel_means
from canthus.model.face_model import FaceModel
from canthus.synthetic.people.growth import ADULT_YEARS, draw_age_years, infancy_at, infant_offsets, size_at
from canthus.synthetic.people.head_model import HeadModel
from canthus.synthetic.people.persons import draw_person, with_bridged_creases, with_expression
from canthus.synthetic.surface import sample_skin
from canthus.training.bundle.even_surface import learn_surface
from canthus.training.recipe import FaceModelRecipe

_PEOPLE_PER_SCAN, _PEOPLE_PER_BRIDGING = 40, 8
_AGES, _GROWTH_MODES = 500, 2
_CREASE_SHARE = 0.07  # as many more modes as this share of the adults' are for bridged creases
_LANDMARK_CORNERS = 8
_PLACE_WEIGHT = 3.0  # of a millimetre on the mean face, against one in a mode
_RIDGE = 1e-4


def _face_and_ears(heads: HeadModel, spacing_mm: float, rng: Generator) -> tuple[Indices, Indices]:
    """A coarser mesh without the scalp or neck, finest where the landmarks are."""
    x, y, z = heads.neutral.T
    on_face = (y < 98 + 0.3 * z) & (y > -82 - 0.25 * np.minimum(z + 30, 0)) & (z > -72)
    on_ear = (lengths(np.column_stack([np.abs(x) - 78, y - 24, z + 88])) < 36) & (np.abs(x) > 60)
    triangles = heads.triangles[heads.exposed & (on_face | on_ear)[heads.triangles].all(axis=1)]
    to_landmark_mm = Cloud(heads.landmarks.of(heads.neutral)).nearest(heads.neutral)[0]
    spacing = spacing_mm * np.clip(0.8 + to_landmark_mm / 18, 1, 2.2)
    vertices, triangles = coarsen(heads.neutral, triangles, spacing, np.empty(0, int))
    order = rng.permutation(np.unique(triangles))
    numbers = np.zeros(len(vertices), np.int32)
    numbers[order] = np.arange(len(order))
    return vertices[order], numbers[triangles]


def _landmarks_on(heads: HeadModel, vertices: Indices) -> Blend:
    """Each landmark as the mixture of the coarse mesh's nearest vertices that best follows it through every mode."""
    fields = np.concatenate([_PLACE_WEIGHT * heads.neutral[None], heads.identity, heads.expression]).astype(float)
    paths, landmark_paths = fields[:, vertices].swapaxes(0, 1), heads.landmarks.of(fields).swapaxes(0, 1)
    corners, weights = [], []
    for path in landmark_paths:
        differences = (paths - path).reshape(len(paths), -1)
        nearest = np.argsort(lengths(differences))[:_LANDMARK_CORNERS]
        gram = differences[nearest] @ differences[nearest].T
        mixture = np.linalg.solve(gram + _RIDGE * np.trace(gram) * np.eye(len(gram)), np.ones(len(gram)))
        corners.append(nearest)
        weights.append(mixture / mixture.sum())
    return Blend(np.array(corners), np.array(weights))


def _resting_modes(heads: HeadModel, vertices: Indices, recipe: FaceModelRecipe, rng: Generator) -> tuple[Floats, Mask]:
    """The modes of adults, of growth and of bridged creases, the largest first, and which are the adults'."""
    mean, adults, bridges = heads.neutral[vertices], [], []
    for number in range(recipe.people):
        adult = draw_person(heads, rng, ADULT_YEARS)
        adults.append(adult.vertices[vertices])
        if number % _PEOPLE_PER_BRIDGING == 0:
            bridges.append(mean + with_bridged_creases(adult, rng).vertices[vertices] - adults[-1])
    ages_years = [draw_age_years(rng) for _ in range(_AGES)]
    children = [size_at(age) * (mean + infancy_at(age) * infant_offsets(heads)[vertices]) for age in ages_years]

    crease_count = round(_CREASE_SHARE * recipe.modes) + 1
    groups = ((adults, recipe.modes), (children, _GROWTH_MODES), (bridges, crease_count))
    personal, *others = (principal_modes(np.array(shapes, np.float32), mean, count, rng) for shapes, count in groups)
    modes = np.concatenate([personal, *others])
    order = np.argsort(-np.square(modes).sum(axis=(1, 2)))
    return modes[order], order < len(personal)


def _sampling_errors(heads: HeadModel, vertices: Indices, triangles: Indices, scans: int, rng: Generator) -> Floats:
    """(2, V): the mean and spread of a flawless scan's height above each true vertex."""
    rows = []
    for _ in range(scans):
        head = with_expression(draw_person(heads, rng, ADULT_YEARS), rng)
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
    identity, is_personal = _resting_modes(heads, vertices, recipe, rng)
    twins = [heads.expression[group][:, vertices] for group in heads.gestures]
    gestures = [pair.sum(axis=0) for pair in twins]
    differences = [pair[0] - pair[1] for pair in twins if len(pair) == 2]
    expression = np.array(gestures + differences)
    bias_mm, sigma_mm = _sampling_errors(heads, vertices, triangles, recipe.people // _PEOPLE_PER_SCAN + 2, rng)
    return FaceModel(
        mean=heads.neutral[vertices],
        triangles=triangles,
        landmark_names=heads.landmark_names,
        landmarks=_landmarks_on(heads, vertices),
        identity=rounded(identity),
        is_personal=is_personal,
        expression=rounded(expression),
        is_gesture=np.arange(len(expression)) < len(gestures),
        height_bias_mm=bias_mm,
        height_spread_mm=sigma_mm,
        surface=learn_surface(heads, heads.neutral[vertices], triangles, recipe.surface_spacing_mm, rng),
    )
