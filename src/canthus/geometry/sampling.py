"""Ways to choose points: on a grid, far apart, by area, and as a camera sees them."""

import numpy as np
from numpy.typing import ArrayLike

from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.rigid import cross, dots, lengths

_CELLS_PER_AXIS = 2**21  # three of these fill an int64
_MOST_TABLED_CELLS_PER_POINT = 24  # in an emptier grid, sorting the points is quicker than a table of all cells


def grid_cells(points: Floats, size: float) -> Indices:
    """Number the occupied cells of a grid from 0, and give each of the (N, 2 or 3) points its cell's number."""
    keys, cell_count = np.zeros(len(points), np.int64), 1
    if not len(points):
        return keys
    for column in points.T:
        steps = np.floor(column / size).clip(-_CELLS_PER_AXIS / 2, _CELLS_PER_AXIS / 2 - 1).astype(np.int64)
        steps -= steps.min()
        keys += cell_count * steps
        cell_count *= int(steps.max()) + 1
    if cell_count > _MOST_TABLED_CELLS_PER_POINT * len(points):
        return np.unique(keys, return_inverse=True)[1]
    is_occupied, numbers = np.zeros(cell_count, bool), np.empty(cell_count, np.int32)
    is_occupied[keys] = True
    occupied = np.flatnonzero(is_occupied)
    numbers[occupied] = np.arange(len(occupied))
    return numbers.take(keys).astype(np.int64)


def group_means(groups: Indices, values: Floats) -> Floats:
    """The mean of the (N, D) values in each group, for groups numbered from 0 with none empty."""
    sums = np.column_stack([np.bincount(groups, column) for column in values.T])
    means: Floats = sums / np.bincount(groups)[:, None]
    return means


def voxel_means(points: Floats, size: float) -> Floats:
    """One averaged point for each occupied voxel: evens out density and lowers noise."""
    return group_means(grid_cells(points, size), points)


def in_ball(points: Floats, centre: ArrayLike, radius: float) -> Floats:
    """The (N, 3) points that lie within it. Those that are not finite do not."""
    with np.errstate(invalid="ignore", over="ignore"):
        x, y, z = (
            np.square(column - middle) for column, middle in zip(points.T, np.broadcast_to(centre, 3), strict=True)
        )
        return points.compress(x + y + z < radius**2, axis=0)


def voxel_representatives(points: Floats, size: float) -> Indices:
    """Return, for each occupied voxel, the index of the point nearest to its mean."""
    cells = grid_cells(points, size)
    # Rounding settles ties, such as a voxel's only two points, in the same way whatever the pose.
    distances = (lengths(points - group_means(cells, points).take(cells, axis=0)) / (2 * size)).round(6)
    least = np.full(cells.max(initial=-1) + 1, np.inf)
    np.minimum.at(least, cells, distances)
    nearest = np.flatnonzero(distances == least[cells])
    return nearest[np.unique(cells[nearest], return_index=True)[1]]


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
    """Return `count` points spread by area, and the triangle that each lies on."""
    cumulative = np.cumsum(areas, dtype=float)
    chosen = np.searchsorted(cumulative, (np.arange(count) + rng.random()) * (cumulative[-1] / count))
    along, across = np.sqrt(rng.random((count, 1))), rng.random((count, 1))
    first, second, third = vertices.take(triangles.take(chosen, axis=0).T, axis=0)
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
