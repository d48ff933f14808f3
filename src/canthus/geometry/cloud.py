"""A point cloud as a surface that other points can be measured against."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.rigid import cross, dots, lengths, normalised
from canthus.system.threads import search_workers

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
    """Each (3, 3) matrix's least eigenvector, by powers of its adjugate: several times faster than `eigh`."""
    adjugate = cross(scatter[:, [1, 2, 0]], scatter[:, [2, 0, 1]])
    adjugate /= np.maximum(np.einsum("nii->n", adjugate), 1e-30)[:, None, None]
    for _ in range(3):
        adjugate = adjugate @ adjugate
    return normalised(adjugate[np.arange(len(adjugate)), np.einsum("nii->ni", adjugate).argmax(axis=1)])


class Cloud:
    def __init__(self, points: Floats) -> None:
        self.points = points
        self.tree = KDTree(points, leafsize=24, balanced_tree=False, compact_nodes=False)

    def neighbours(self, points: Floats, count: int) -> tuple[Floats, Indices]:
        """The (N, count) distances and indices of the nearest points, or of all if there are fewer."""
        distances, indices = self.tree.query(
            points, np.arange(min(count, len(self.points))) + 1, workers=search_workers(len(points))
        )
        return np.asarray(distances), np.asarray(indices)

    def nearest(self, points: Floats, reach: float = np.inf) -> tuple[Floats, Indices]:
        """The (N,) distance to, and index of, the nearest point. Beyond `reach`: infinity, and one past the last."""
        distances, indices = self.tree.query(points, distance_upper_bound=reach, workers=search_workers(len(points)))
        return np.asarray(distances), np.asarray(indices)

    @cached_property
    def spacing(self) -> float:
        """The side of the square of surface that a typical point stands for."""
        distances = self.neighbours(self.points[:: len(self.points) // 500 + 1], _SPACING_NEIGHBOURS + 1)[0]
        return float(np.median(distances[:, -1]) * np.sqrt(np.pi / _SPACING_NEIGHBOURS))

    def _planes(self, points: Floats) -> tuple[Floats, Floats]:
        """The variance about, and the normal of, the plane through each point's nearest few."""
        near = self.points.take(self.neighbours(points, _PLANE_NEIGHBOURS)[1], axis=0)
        near -= np.einsum("nkd->nd", near)[:, None] / near.shape[1]
        scatter = near.swapaxes(1, 2) @ near / near.shape[1]
        normals = _flattest_directions(scatter)
        return np.abs(np.einsum("ni,nij,nj->n", normals, scatter, normals)), normals

    def normals_at(self, points: Floats) -> Floats:
        """Unit normals, of arbitrary sign."""
        return self._planes(points)[1]

    def roughness(self, points: Floats) -> float:
        """The typical scatter of the cloud about small planes at these points."""
        return float(np.sqrt(np.median(self._planes(points)[0])))

    def contact(self, points: Floats) -> Contact:
        # Unbounded, the search is slowest for the very points that touch nothing.
        distances, indices = self.tree.query(
            points,
            _CONTACT_NEIGHBOURS,
            distance_upper_bound=_CONTACT_REACH * self.spacing,
            workers=search_workers(len(points)),
        )
        in_reach = np.isfinite(np.asarray(distances)[:, -1])
        indices = np.where(in_reach[:, None], indices, 0)
        near = self.points.take(indices.T, axis=0)
        centres = near.mean(axis=0)
        spreads = np.minimum(lengths(near - centres).mean(axis=0), 2 * self.spacing)
        return Contact(centres - points, indices[:, 0], spreads + 0.3 * self.spacing, in_reach)


def principal_frame(points: Floats) -> Floats:
    """A (4, 4) move onto the points' own centre and axes, which is the same wherever the points lay."""
    centre = points.mean(axis=0)
    centred = points - centre
    axes = np.linalg.eigh(centred.T @ centred)[1].T[1:]
    along = centred @ axes.T
    axes *= np.copysign(1, (along * along * along).sum(axis=0))[:, None]
    frame = np.eye(4)
    frame[:3, :3] = [*axes, np.cross(*axes)]
    frame[:3, 3] = -frame[:3, :3] @ centre
    return frame
