"""Make the mesh that users get: one sheet over the mean face, evenly spaced and exactly symmetric.

The left half is seen from inside the head as a map of radii, which closes the eyes, nostrils and mouth. Lloyd's
relaxation spreads points over it, each triple of neighbouring cells gives a triangle, and the right half mirrors it.
"""

from itertools import pairwise

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.mesh import drop_unused_vertices, joining_triangles
from canthus.geometry.nearest import nearest_on_mesh
from canthus.geometry.pieces import is_in_largest_piece
from canthus.geometry.rigid import lengths
from canthus.geometry.sampling import area_vectors, farthest_points, sample_triangles
from canthus.landmarks import ACROSS_MIDLINE, mirror_name
from canthus.model.surface_model import SurfaceModel
from canthus.synthetic.people.head_model import HeadModel
from canthus.synthetic.people.persons import Head
from canthus.synthetic.surface import sample_skin

_EYE_MM = np.array([0.0, 5.0, -50.0])  # every part of the face can be seen from here
_AZIMUTHS, _ELEVATIONS = (0.0, 2.2), (-1.4, 1.25)  # in radians, to the left and up
_PIXELS_PER_SPACING = 4.0
_ZOOM = 3  # so that a cell spans several nodes even on the steep sides of the nose
_RELAXATIONS = 60
_SAMPLES_PER_CELL = 40
_CARRIER_WITHIN_MM = 1.0


def _is_face(points_mm: Floats) -> Mask:
    """Return which points lie from the hairline to under the chin, and back along the jaw to the tragus."""
    _, y, z = points_mm.T
    top_mm = 96 - 62 * ((-z - 5).clip(0) / 84) ** 1.5
    bottom_mm = -84 + 94 * ((-z - 20).clip(0) / 69) ** 2
    is_face: Mask = (y < top_mm) & (y > bottom_mm) & (z > -89)
    return is_face


def _left_sheet(heads: HeadModel, spacing_mm: float, rng: Generator) -> tuple[Floats, Indices]:
    """A fine mesh of the outermost skin. Its vertices at x = 0 are the midline."""
    step = spacing_mm / _PIXELS_PER_SPACING / 75
    shape = [round((high - low) / step) + 1 for low, high in (_AZIMUTHS, _ELEVATIONS)]
    skin_mm = sample_skin(Head(heads, heads.neutral, 1.0), rng, spacing_mm / 8, 135).points - _EYE_MM
    angles = np.arctan2(np.abs(skin_mm[:, 0]), skin_mm[:, 2]), np.arcsin(skin_mm[:, 1] / lengths(skin_mm))
    pixels = np.round((np.column_stack(angles) - [_AZIMUTHS[0], _ELEVATIONS[0]]) / step).astype(int)
    is_mapped = ((pixels >= 0) & (pixels < shape)).all(axis=1)
    radii_mm = np.zeros(shape)
    np.maximum.at(radii_mm, tuple(pixels[is_mapped].T), lengths(skin_mm[is_mapped]))
    radii_mm = radii_mm[
        tuple(ndimage.distance_transform_edt(radii_mm == 0, return_distances=False, return_indices=True))
    ]
    radii_mm = ndimage.gaussian_filter(ndimage.grey_closing(radii_mm, (4, 4), mode="mirror"), 1.2, mode="mirror")

    nodes = np.mgrid[: shape[0] - 1 : 1 / _ZOOM, : shape[1] - 1 : 1 / _ZOOM]
    azimuth, elevation = _AZIMUTHS[0] + step * nodes[0], _ELEVATIONS[0] + step * nodes[1]
    rays = np.stack([np.sin(azimuth) * np.cos(elevation), np.sin(elevation), np.cos(azimuth) * np.cos(elevation)], -1)
    vertices_mm = (_EYE_MM + rays * ndimage.map_coordinates(radii_mm, nodes, order=1)[..., None]).reshape(-1, 3)
    at = np.arange(len(vertices_mm)).reshape(azimuth.shape)
    halves = [(at[:-1, :-1], at[1:, :-1], at[1:, 1:]), (at[:-1, :-1], at[1:, 1:], at[:-1, 1:])]
    triangles = np.vstack([np.stack(corners, axis=-1).reshape(-1, 3) for corners in halves])
    used, renumbered = drop_unused_vertices(triangles[_is_face(vertices_mm)[triangles].all(axis=1)])
    return vertices_mm[used], renumbered


def _relaxed_seeds(
    vertices_mm: Floats, triangles: Indices, fixed_mm: Floats, spacing_mm: float, rng: Generator
) -> Floats:
    """Evenly spread points of the left sheet, beginning with the fixed ones. Those on the midline have x = 0."""
    midline_mm = vertices_mm[vertices_mm[:, 0] == 0]
    along_mm = np.append(0, np.cumsum(lengths(np.diff(midline_mm, axis=0))))
    on_midline = Cloud(midline_mm).nearest(fixed_mm[fixed_mm[:, 0] == 0])[1]
    stops_mm = np.unique([0, *along_mm[on_midline], along_mm[-1]])
    between_mm = [np.linspace(a, b, round((b - a) / spacing_mm) + 1)[1:-1] for a, b in pairwise(stops_mm)]
    fixed_mm = np.vstack([fixed_mm, midline_mm[np.searchsorted(along_mm, np.concatenate(between_mm))]])

    areas = lengths(area_vectors(vertices_mm, triangles))
    count = round(areas.sum() / (spacing_mm**2 * np.sqrt(3) / 2))
    samples_mm = sample_triangles(vertices_mm, triangles, areas, count * _SAMPLES_PER_CELL, rng)[0]
    starts_mm = samples_mm[farthest_points(samples_mm, count)]
    seeds_mm = np.vstack([fixed_mm, starts_mm[Cloud(fixed_mm).nearest(starts_mm)[0] > spacing_mm / 2]])
    for _ in range(_RELAXATIONS):
        cells = Cloud(seeds_mm).nearest(samples_mm)[1]
        sums_mm = np.column_stack([np.bincount(cells, axis, len(seeds_mm)) for axis in samples_mm.T]) + seeds_mm
        seeds_mm[len(fixed_mm) :] = (sums_mm / (np.bincount(cells, None, len(seeds_mm)) + 1)[:, None])[len(fixed_mm) :]
    seeds_mm[len(fixed_mm) :] = vertices_mm[Cloud(vertices_mm).nearest(seeds_mm[len(fixed_mm) :])[1]]
    return seeds_mm


def _even_mesh(heads: HeadModel, spacing_mm: float, rng: Generator) -> tuple[Floats, Indices]:
    """The landmarks are its first vertices."""
    names, landmarks_mm = heads.landmark_names, heads.landmarks.of(heads.neutral.astype(float))
    own_names = [name for name in names if not name.startswith("right_")]
    fixed_mm = landmarks_mm[[names.index(name) for name in own_names]]
    fixed_mm[[mirror_name(name) == name for name in own_names], 0] = 0

    sheet_mm, sheet_triangles = _left_sheet(heads, spacing_mm, rng)
    seeds_mm = _relaxed_seeds(sheet_mm, sheet_triangles, fixed_mm, spacing_mm, rng)
    is_aside, cells = seeds_mm[:, 0] > 0, Cloud(seeds_mm).nearest(sheet_mm)[1]
    is_midline = sheet_mm[:, 0] == 0
    cells[is_midline] = np.flatnonzero(~is_aside)[Cloud(seeds_mm[~is_aside]).nearest(sheet_mm[is_midline])[1]]
    left_triangles = joining_triangles(sheet_triangles, cells)

    twins = np.where(is_aside, len(seeds_mm) + np.cumsum(is_aside) - 1, np.arange(len(seeds_mm)))
    vertices_mm = np.vstack([seeds_mm, seeds_mm[is_aside] * ACROSS_MIDLINE])
    triangles = np.vstack([left_triangles, twins[left_triangles][:, ::-1]])
    first = [
        own_names.index(name) if name in own_names else twins[own_names.index(mirror_name(name))] for name in names
    ]
    order = np.concatenate([first, np.setdiff1d(triangles, first)])
    numbers = np.zeros(len(vertices_mm), np.int32)
    numbers[order] = np.arange(len(order))
    return vertices_mm[order], numbers[triangles]


def learn_surface(
    heads: HeadModel, mean_mm: Floats, triangles: Indices, spacing_mm: float, rng: Generator
) -> SurfaceModel:
    """Learn the dense surface from the face model's mesh. Its skin carries the surface, and its eyeballs do not."""
    vertices_mm, even_triangles = _even_mesh(heads, spacing_mm, rng)
    feet, is_skin = nearest_on_mesh(vertices_mm, even_triangles, mean_mm), is_in_largest_piece(triangles, len(mean_mm))
    is_carrier = is_skin & (lengths(feet.of(vertices_mm) - mean_mm) < _CARRIER_WITHIN_MM)
    return SurfaceModel(
        mean=vertices_mm.astype(np.float32),
        triangles=even_triangles,
        landmark_count=len(heads.landmark_names),
        carriers=np.flatnonzero(is_carrier),
        feet=feet.at(np.flatnonzero(is_carrier)),
    )
