"""Make any layer a mesh that can be lit, and one light enough for a browser to turn."""

from dataclasses import replace

import numpy as np
from trimesh.creation import icosphere

from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.cloud import Cloud
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import cross, dots, lengths, normalised
from canthus.geometry.sampling import area_vectors, grid_cells, group_means
from canthus.report.layers import Layer

_BEAD_RADIUS_MM = 2.0
# In spacings, for a random cloud and for a grid: the distance to the nearest point, and half a tile that leaves no gap.
_NEAREST, _TILE_HALF_SIDES = (0.5, 0.9), (1.1, 0.7)
_TILE = np.array([[0, 1, 2], [0, 2, 3]])
_ASKEW = np.array([0.1, 1.0, 0.07])  # a tile's edge is across this, and no tidy normal is along it
_MOST_PICTURED_POINTS, _MOST_BROWSED_POINTS = 80_000, 40_000

_FINE_MM, _COARSE_PER_FINE = 0.7, 2.5
_FINE_WITHIN_MM = 14.0  # of a landmark
_MOST_SPLIT_TRIANGLES = 800_000
# A triangle's four quarters, each corner as a mixture of the triangle's own.
_MIXTURES = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]])
_QUARTERS = _MIXTURES[[[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]]]


def as_mesh(layer: Layer) -> Layer:
    """A cloud becomes a small tile at each point, and sparse points become beads."""
    if layer.triangles is not None:
        return layer
    if layer.is_sparse:
        bead = icosphere(1, _BEAD_RADIUS_MM)
        return _stamped(layer, np.asarray(bead.vertices)[None], np.asarray(bead.faces))
    return _tiled(_merged(layer, np.zeros((0, 3)), _MOST_PICTURED_POINTS))


def for_browser(layer: Layer, fine_places_mm: Floats) -> Layer:
    """A mesh with a colour at each vertex. It keeps the most detail around these (N, 3) places."""
    if layer.is_sparse:
        return as_mesh(layer)
    if layer.triangles is None:
        return _tiled(_merged(layer, fine_places_mm, _MOST_BROWSED_POINTS * 2 // 3))
    return _merged(_with_texture_on_corners(layer), fine_places_mm, _MOST_BROWSED_POINTS)


def _stamped(layer: Layer, offsets_mm: Floats, triangles: Indices) -> Layer:
    """Return the layer with a small mesh, of (N or 1, K, 3) offsets, in place of each point."""
    count = offsets_mm.shape[1]
    return replace(
        layer,
        points=(layer.points[:, None] + offsets_mm).reshape(-1, 3),
        triangles=(triangles + count * np.arange(len(layer.points))[:, None, None]).reshape(-1, 3),
        distances_mm=None if layer.distances_mm is None else layer.distances_mm.repeat(count),
        own_colours=None if layer.own_colours is None else layer.own_colours.repeat(count, axis=0),
    )


def _tiled(layer: Layer) -> Layer:
    cloud = Cloud(layer.points)
    normals = cloud.normals_at(layer.points)
    across = normalised(np.cross(normals, _ASKEW))
    along = cross(normals, across)
    # A cloud may be denser in one part than another, so each tile suits its own neighbours.
    distances_mm = cloud.neighbours(layer.points, 9)[0]
    spacings_mm = np.minimum(0.6 * distances_mm[:, -1], 3 * cloud.spacing)
    half_side = np.interp(np.median(distances_mm[:, :2].max(axis=1)) / cloud.spacing, _NEAREST, _TILE_HALF_SIDES)
    corners = np.stack([across + along, along - across, -across - along, across - along], axis=1)
    return _stamped(layer, half_side * spacings_mm[:, None, None] * corners, _TILE)


def _with_texture_on_corners(layer: Layer) -> Layer:
    """The triangles are split until their corners can carry the texture's detail. They then share no vertices."""
    if (texture := layer.texture) is None or layer.triangles is None:
        return layer
    corners_mm = layer.points[layer.triangles]
    edge_mm = float(np.quantile(lengths(corners_mm[:, 0] - corners_mm[:, 1]), 0.6))
    while edge_mm > 1.5 * _FINE_MM and 4 * len(corners_mm) <= _MOST_SPLIT_TRIANGLES:
        corners_mm, edge_mm = (_QUARTERS @ corners_mm[:, None]).reshape(-1, 3, 3), edge_mm / 2
        uvs = (_QUARTERS @ texture.corner_uvs[:, None]).reshape(-1, 3, 2)
        texture = replace(texture, image_numbers=texture.image_numbers.repeat(4), corner_uvs=uvs)
    points_mm, colours = corners_mm.reshape(-1, 3), texture.corner_colours().astype(float)
    apart = np.arange(len(points_mm)).reshape(-1, 3)
    return _grouped(replace(layer, points=points_mm, triangles=apart, own_colours=colours, texture=None), _FINE_MM / 2)


def _merged(layer: Layer, fine_places_mm: Floats, most_points: int) -> Layer:
    """Return the layer with close points merged until there are few enough."""
    if len(layer.points) <= most_points:
        return layer
    coarseness = np.ones(len(layer.points))
    if len(fine_places_mm):
        coarseness[np.isinf(Cloud(fine_places_mm).nearest(layer.points, _FINE_WITHIN_MM)[0])] = _COARSE_PER_FINE
    cell_mm = _FINE_MM
    while (count := _cells(layer.points, cell_mm * coarseness).max() + 1) > most_points:
        cell_mm *= 1.05 * np.sqrt(count / most_points)
    return _without_flipped(_grouped(layer, cell_mm * coarseness))


def _without_flipped(layer: Layer) -> Layer:
    """Merging turns a few thin triangles over, and a browser would draw those dark."""
    if (triangles := layer.triangles) is None:
        return layer
    around = vertex_normals(layer.points, triangles)[triangles].sum(axis=1)
    is_flipped = dots(area_vectors(layer.points, triangles), around) < 0
    return replace(layer, triangles=np.where(is_flipped[:, None], triangles[:, ::-1], triangles))


def _cells(points_mm: Floats, sizes_mm: Floats | float) -> Indices:
    """Points share a cell only if they share its size."""
    sizes_mm = np.broadcast_to(sizes_mm, len(points_mm))
    cells = 2 * grid_cells(points_mm / sizes_mm[:, None], 1) + (sizes_mm > sizes_mm.min())
    numbers: Indices = np.cumsum(np.bincount(cells) > 0)[cells] - 1
    return numbers


def _grouped(layer: Layer, sizes_mm: Floats | float) -> Layer:
    cells, triangles = _cells(layer.points, sizes_mm), layer.triangles
    if triangles is not None:
        triangles = cells[triangles]
        triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    return replace(
        layer,
        points=group_means(cells, layer.points),
        triangles=triangles,
        distances_mm=None if layer.distances_mm is None else group_means(cells, layer.distances_mm[:, None])[:, 0],
        own_colours=None if layer.own_colours is None else group_means(cells, layer.own_colours),
    )
