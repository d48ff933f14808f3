"""The scan at its own resolution, which the fit's averaged cloud has lost."""

from dataclasses import dataclass

import numpy as np

from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.cloud import Cloud, is_near_any
from canthus.geometry.nearest import nearest_on_cloud, nearest_on_mesh
from canthus.geometry.rigid import lengths
from canthus.geometry.sampling import area_vectors, sample_triangles, voxel_means

_REACH_MM = 9.0
_VOXEL_MM = 0.8
_SAMPLE_SPACING_MM, _MOST_SAMPLES = 0.35, 100_000
_CLOUD_TOLERANCE_MM = 0.25  # a plane through a cloud's points cuts the skin's creases and ridges by about this


@dataclass(frozen=True, eq=False)
class ScannedSkin:
    """The scan's own surface, in the face's upright frame."""

    points_mm: Floats
    triangles: Indices | None = None

    def near(self, places_mm: Floats) -> "ScannedSkin":
        """The part that comes within about 9 mm of these places."""
        if self.triangles is None:
            return ScannedSkin(self.points_mm[is_near_any(self.points_mm, places_mm, _REACH_MM)])
        first, second, third = self.points_mm[self.triangles.T]
        reaches_mm = _REACH_MM + np.maximum(lengths(second - first), lengths(third - first))
        used, corners = np.unique(self.triangles[:, 0], return_inverse=True)
        distances_mm = Cloud(places_mm).nearest(self.points_mm[used], reaches_mm.max(initial=0))[0]
        return ScannedSkin(self.points_mm, self.triangles[distances_mm[corners] < reaches_mm])

    def dense_points_mm(self) -> Floats:
        if self.triangles is None:
            return self.points_mm
        areas = lengths(area_vectors(self.points_mm, self.triangles))
        count = min(int(areas.sum() / _SAMPLE_SPACING_MM**2) + 1, _MOST_SAMPLES)
        return sample_triangles(self.points_mm, self.triangles, areas, count, np.random.default_rng(0))[0]

    def feet(self, places_mm: Floats, noise_mm: float) -> Floats:
        """The nearest points of the scan.

        A cloud is a surface only to within its noise, so a place that is as close as that stays where it is.
        """
        if not len(places_mm):
            return places_mm
        if self.triangles is not None:
            return nearest_on_mesh(self.points_mm, self.triangles, places_mm).of(self.points_mm)
        steps_mm = nearest_on_cloud(Cloud(voxel_means(self.points_mm, _VOXEL_MM)), places_mm) - places_mm
        tolerance_mm = np.hypot(_CLOUD_TOLERANCE_MM, noise_mm)
        shares = 1 - tolerance_mm / np.maximum(lengths(steps_mm), tolerance_mm)
        feet_mm: Floats = places_mm + shares[:, None] * steps_mm
        return feet_mm
