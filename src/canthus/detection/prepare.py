"""Reduce any scan to a clean cloud in a frame of its own, so that pose, origin and junk cannot change the answer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from canthus.errors import InputError
from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.cloud import principal_frame
from canthus.geometry.rigid import invert, lengths, move, scaling
from canthus.geometry.sampling import area_vectors, sample_triangles
from canthus.scan import Scan

FEWEST_POINTS = 200
_FEWEST_MESH_VERTICES = 3
_LARGEST_COORDINATE = 1e15  # beyond this, a value is a scanner's marker for "no return"
_STRAY_FACTOR = 4.0
_MESH_SPACING_MM = 1.2
_MOST_MESH_SAMPLES = 1_000_000
_SPARSE_SPACING_MM, _MOST_SPARSE_POINTS = 2.0, 150_000


@dataclass(frozen=True, eq=False)
class Prepared:
    points: Floats
    """In the principal frame and the scan's own units."""
    triangles: Indices | None
    principal_from_scan: Floats
    radius: float
    """Nine in ten points lie this close to the centre."""
    is_outer_skin: bool = False
    """True once it is known to have no inner surfaces."""

    def points_in(self, target_from_scan: Floats) -> Floats:
        """The points, taken from the scan's own coordinates to another frame."""
        return move(target_from_scan @ invert(self.principal_from_scan), self.points)

    def surface_in(self, target_from_scan: Floats, mm_per_unit: float) -> Floats:
        """Return the points of `surface_mm`, moved as `points_in` moves the scan's own."""
        target_from_mm = target_from_scan @ invert(self.principal_from_scan) @ scaling(1 / mm_per_unit)
        return move(target_from_mm, self.surface_mm(mm_per_unit))

    def sparse_surface_mm(self, mm_per_unit: float) -> Floats:
        """Return only as many points of the surface as the finder needs to tell whether there is a face."""
        if self.triangles is None:
            return self.points[:: len(self.points) // _MOST_SPARSE_POINTS + 1] * mm_per_unit
        return self._samples_mm(self.triangles, mm_per_unit, _SPARSE_SPACING_MM, _MOST_SPARSE_POINTS)

    def surface_mm(self, mm_per_unit: float) -> Floats:
        """The cloud, or the mesh sampled by area, in the principal frame and in millimetres."""
        if self.triangles is None:
            return self.points * mm_per_unit
        return self._samples_mm(self.triangles, mm_per_unit, _MESH_SPACING_MM, _MOST_MESH_SAMPLES)

    def _samples_mm(self, triangles: Indices, mm_per_unit: float, spacing_mm: float, most: int) -> Floats:
        count = int(np.clip(self._areas.sum() * (mm_per_unit / spacing_mm) ** 2, FEWEST_POINTS, most))
        return sample_triangles(self.points * mm_per_unit, triangles, self._areas, count, np.random.default_rng(0))[0]

    @cached_property
    def _areas(self) -> Floats:
        return np.zeros(0) if self.triangles is None else lengths(area_vectors(self.points, self.triangles))


def _distinct_bulk(points: Floats) -> tuple[Floats, Indices]:
    """The points that are finite, distinct and not far astray, and each input's place among them or -1."""
    usable = np.flatnonzero(np.logical_and.reduce([np.abs(column) < _LARGEST_COORDINATE for column in points.T]))
    # Equal points project equally, and sorting one column is many times faster than sorting rows.
    x, y, z = points.take(usable, axis=0).T
    projections, twin = np.unique(x + np.pi * y + np.exp(3) * z, return_inverse=True)
    one_of_each = np.empty(len(projections), int)
    one_of_each[twin] = usable
    distinct = points.take(one_of_each, axis=0)
    is_bulk = np.ones(len(distinct), bool)
    if len(distinct):
        distances = lengths(distinct - np.median(distinct[:: len(distinct) // 2000 + 1], axis=0))
        is_bulk = distances <= _STRAY_FACTOR * np.quantile(distances, 0.98)
    places = np.full(len(points), -1)
    places[usable] = np.where(is_bulk, np.cumsum(is_bulk) - 1, -1)[twin]
    return distinct.compress(is_bulk, axis=0), places


def prepare(scan: Scan) -> Prepared:
    points, places = _distinct_bulk(scan.points)
    triangles = None
    if scan.triangles is not None:
        triangles = places[scan.triangles]
        triangles = triangles[(triangles >= 0).all(axis=1)]
        triangles = triangles if area_vectors(points, triangles).any() else None
    if len(points) < (FEWEST_POINTS if triangles is None else _FEWEST_MESH_VERTICES):
        raise InputError(f"{scan.name}: too few points: {len(points)} are usable, and a face needs {FEWEST_POINTS}")
    frame = principal_frame(points)
    points = move(frame, points)
    return Prepared(points, triangles, frame, float(np.quantile(lengths(points), 0.9)))
