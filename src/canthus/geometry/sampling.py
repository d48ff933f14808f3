"""Ways to choose points: on a grid, far apart, by area, and as a camera sees them."""

import numpy as np

from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.rigid import cross, dots, lengths

_CELLS_PER_AXIS = 2**21  # three of these fill an int64


def grid_cells(points: Floats, size: float) -> Indices:
    """Number the occupied cells of a grid from 0, and give each of the (N, 2 or 3) points its cell's number."""
    half = _CELLS_PER_AXIS // 2
    cells = np.clip(np.floor(points / size), -half, half - 1).astype(np.int64) + half
    return np.unique(cells @ _CELLS_PER_AXIS ** np.arange(points.shape[1]), return_inverse=True)[1]


def group_means(groups: Indices, values: Floats) -> Floats:
    """The mean of the (N, D) values in each group, for groups numbered from 0 with none empty."""
    sums = np.column_stack([np.bincount(groups, column) for column in values.T])
    means: Floats = sums / np.bincount(groups)[:, None]
    return means


def voxel_means(points: Floats, size: float) -> Floats:
    """One averaged point for each occupied voxel: evens out density and lowers noise."""
    return group_means(grid_cells(points, size), points)


def voxel_representatives(points: Floats, size: float) -> Indices:
    """For each occupied voxel, the index of the point nearest to its mean."""
    cells = grid_cells(points, size)
    # Rounding settles ties, such as a voxel's only two points, in the same way whatever the pose.
    order = np.argsort(
        cells + (lengths(points - group_means(cells, points)[cells]) / (2 * size)).round(6), kind="stable"
    )
    return order[np.flatnonzero(np.diff(cells[order], prepend=-1))]


def farthest_points(points: Floats, count: int) -> Indices:
    """The indices of `count` points, each as far as can be from those before it."""
    squares, doubled = dots(points, points), np.ascontiguousarray(2 * points.T)
    chosen, gaps = [int(squares.argmax())], np.full_like(squares, np.inf)
    for _ in range(count - 1):
        np.minimum(gaps, squares - points[chosen[-1]] @ doubled + squares[chosen[-1]], out=gaps)
        chosen.append(int(gaps.argmax()))
    return np.array(chosen)


def area_vectors(vertices: Floats, triangles: Indices) -> Floats:
    """Each triangle's normal, as long as its area."""
    first, second, third = vertices.take(triangles.T, axis=0)
    result: Floats = cross(second - first, third - first) / 2
    return result


def sample_triangles(
    vertices: Floats, triangles: Indices, areas: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, Indices]:
    """`count` points spread by area, and the triangle that each lies on."""
    cumulative = np.cumsum(areas, dtype=float)
    chosen = np.searchsorted(cumulative, (np.arange(count) + rng.random()) * (cumulative[-1] / count))
    along, across = np.sqrt(rng.random((count, 1))), rng.random((count, 1))
    first, second, third = vertices[triangles[chosen].T]
    return first + along * (second - first + across * (third - second)), chosen


def unhidden(points: Floats, pixel: float, tolerance: float) -> Mask:
    """Which points a camera far along +z sees: those within `tolerance` of the nearest in their pixel."""
    pixels = grid_cells(points[:, :2], pixel)
    nearest = np.full(len(points), -np.inf)
    np.maximum.at(nearest, pixels, points[:, 2])
    seen: Mask = points[:, 2] > nearest[pixels] - tolerance
    return seen


def ball_order(points: Floats, centre: int) -> Floats:
    """The order in which a spherical hole takes the points as it grows from the one at that index, lowest first."""
    return lengths(points - points[centre])
