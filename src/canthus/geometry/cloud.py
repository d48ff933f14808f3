"""A point cloud as a surface that other points can be measured against."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.rigid import dots, lengths, normalised
from canthus.system.cores import in_halves

_FEWEST_SHARED_QUERIES = 700  # with fewer, handing half to the second core costs more than it saves
_MOST_PLACES_WITHOUT_TREE = 40
_CONTACT_NEIGHBOURS = 3
_CONTACT_REACH = 8.0  # in units of the cloud's spacing
_SPACING_NEIGHBOURS = 8
_PLANE_NEIGHBOURS = 14


class Contact(NamedTuple):
    """How N points meet a cloud."""

    offsets: Floats
    """(N, 3) from each point to the mean of its nearest few in the cloud."""
    nearest: Indices
    extents: Floats
    """(N,): how far to the side a point can be from those few and still be over them."""
    in_reach: Mask

    def heights(self, normals: Floats) -> tuple[Floats, Floats]:
        """The cloud's height along each unit normal, and a weight that falls from 1 to 0 over a hole or an edge."""
        heights = dots(self.offsets, normals)
        sideways = np.maximum(dots(self.offsets, self.offsets) - heights**2, 0)
        cover = np.exp(-((sideways / (self.extents + 0.3 * np.abs(heights)) ** 2) ** 2))
        return heights, np.where(self.in_reach, cover, 0.0)


def _flattest_directions(scatter: Floats) -> Floats:
    """(N, 3): the least eigenvectors of (3, 3, N) matrices, by powers of their adjugates: far faster than `eigh`."""
    after, before = scatter[[1, 2, 0]], scatter[[2, 0, 1]]
    adjugate = after[:, [1, 2, 0]] * before[:, [2, 0, 1]] - after[:, [2, 0, 1]] * before[:, [1, 2, 0]]
    adjugate /= np.maximum(np.einsum("iin->n", adjugate), 1e-30)
    for _ in range(3):
        adjugate = np.einsum("ijn,jkn->ikn", adjugate, adjugate)
    return normalised(adjugate[np.einsum("iin->ni", adjugate).argmax(axis=1), :, np.arange(adjugate.shape[2])])


class Cloud:
    def __init__(self, points: Floats) -> None:
        self.points = points
        self.tree = KDTree(points, leafsize=16, balanced_tree=False)

    def within(self, points: Floats, count: int, reach: float) -> tuple[Floats, Indices]:
        """The (..., count) distances and indices of the nearest. Beyond `reach`: infinity, and one past the last."""

        def search(rows: slice) -> tuple[Floats, Indices]:
            distances, indices = self.tree.query(points[rows], np.arange(count) + 1, distance_upper_bound=reach)
            return np.asarray(distances), np.asarray(indices)

        if len(points) < _FEWEST_SHARED_QUERIES:
            return search(slice(None))
        distances, indices = zip(*in_halves(search, len(points)), strict=True)
        return np.concatenate(distances), np.concatenate(indices)

    def neighbours(self, points: Floats, count: int) -> tuple[Floats, Indices]:
        """The (N, count) distances and indices of the nearest points, or of all if there are fewer."""
        return self.within(points, min(count, len(self.points)), np.inf)

    def nearest(self, points: Floats, reach: float = np.inf) -> tuple[Floats, Indices]:
        """Return what `within` does for the nearest point alone, without the last axis."""
        distances, indices = self.within(points, 1, reach)
        return distances[..., 0], indices[..., 0]

    @cached_property
    def _columns(self) -> Floats:
        return np.ascontiguousarray(self.points.T)

    @cached_property
    def spacing(self) -> float:
        """The side of the square of surface that a typical point stands for."""
        distances = self.neighbours(self.points[:: len(self.points) // 500 + 1], _SPACING_NEIGHBOURS + 1)[0]
        return float(np.median(distances[:, -1]) * np.sqrt(np.pi / _SPACING_NEIGHBOURS))

    def _planes(self, points: Floats) -> tuple[Floats, Floats]:
        """The variance about, and the normal of, the plane through each point's nearest few."""
        # With the N points along the last axis, NumPy's inner loops are long.
        near = self._columns.take(self.neighbours(points, _PLANE_NEIGHBOURS)[1].T, axis=1)
        near -= near.mean(axis=1, keepdims=True)
        scatter = np.einsum("ikn,jkn->ijn", near, near) / near.shape[1]
        normals = _flattest_directions(scatter)
        return np.abs(np.einsum("ni,ijn,nj->n", normals, scatter, normals)), normals

    def normals_at(self, points: Floats) -> Floats:
        """Unit normals, of arbitrary sign."""
        return self._planes(points)[1]

    def roughness(self, points: Floats) -> float:
        """The typical scatter of the cloud about small planes at these points."""
        return float(np.sqrt(np.median(self._planes(points)[0])))

    def contact(self, points: Floats) -> Contact:
        # Unbounded, the search is slowest for the very points that touch nothing.
        distances, indices = self.within(points, _CONTACT_NEIGHBOURS, _CONTACT_REACH * self.spacing)
        in_reach = np.isfinite(distances[:, -1])
        indices = np.where(in_reach[:, None], indices, 0)
        near = self.points.take(indices.T, axis=0)
        centres = near.mean(axis=0)
        extents = np.minimum(lengths(near - centres).mean(axis=0), 2 * self.spacing)
        return Contact(centres - points, indices[:, 0], extents + 0.3 * self.spacing, in_reach)


def is_near_any(points: Floats, places: Floats, reach: float) -> Mask:
    """Which points lie within reach of one of the places."""
    lowest, highest = places.min(axis=0, initial=np.inf) - reach, places.max(axis=0, initial=-np.inf) + reach
    is_near = np.ones(len(points), bool)
    for column, low, high in zip(points.T, lowest, highest, strict=True):
        is_near &= (column > low) & (column < high)
    if len(places) > _MOST_PLACES_WITHOUT_TREE:
        is_near[is_near] = np.isfinite(Cloud(places).nearest(points[is_near], reach)[0])
    else:
        is_near[is_near] = cdist(places, points[is_near], "sqeuclidean").min(axis=0, initial=np.inf) < reach**2
    return is_near


def principal_frame(points: Floats) -> Floats:
    """A (4, 4) move onto the points' own centre and axes, which is the same wherever the points lay."""
    centred = np.array(points.T, order="C")
    centre = centred.mean(axis=1)
    centred -= centre[:, None]
    axes = np.linalg.eigh(centred @ centred.T)[1].T[1:]
    along = axes @ centred
    axes *= np.copysign(1, dots(along * along, along))[:, None]
    frame = np.eye(4)
    frame[:3, :3] = [*axes, np.cross(*axes)]
    frame[:3, 3] = -frame[:3, :3] @ centre
    return frame
