"""Points on their way from a generated head to a simulated scan."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from canthus.arrays import Floats, Mask
from canthus.datasets.people import Head
from canthus.geometry.rigid import lengths, normalised
from canthus.geometry.sampling import area_vectors, sample_triangles


@dataclass(frozen=True, eq=False)
class Surface:
    points: Floats
    normals: Floats
    """Outward; zero on sheets that can be seen from either side."""
    is_skin: Mask

    @staticmethod
    def foreign(points: Floats) -> "Surface":
        return Surface(points, np.zeros_like(points), np.zeros(len(points), bool))

    def __len__(self) -> int:
        return len(self.points)

    def where(self, keep: Mask) -> "Surface":
        return Surface(self.points[keep], self.normals[keep], self.is_skin[keep])

    def joined(self, other: "Surface") -> "Surface":
        return Surface(
            np.vstack([self.points, other.points]),
            np.vstack([self.normals, other.normals]),
            np.concatenate([self.is_skin, other.is_skin]),
        )

    def shifted(self, offsets: Floats) -> "Surface":
        return replace(self, points=self.points + offsets)

    def covered(self, offsets: Floats) -> "Surface":
        """Lift points off the head. Those lifted by more than a close beard are no longer skin."""
        return Surface(self.points + offsets, self.normals, self.is_skin & (lengths(offsets) < 2.0))


def sample_skin(
    head: Head, rng: Generator, spacing_mm: float, reach_mm: float = np.inf, inner: bool = False
) -> Surface:
    """Sample a head within `reach_mm` of its face; `inner` adds the surfaces behind the lids and lips."""
    triangles = head.model.triangles
    triangles = triangles[(head.model.exposed | inner) & (lengths(head.vertices) < reach_mm)[triangles[:, 0]]]
    vectors = area_vectors(head.vertices, triangles)
    areas = lengths(vectors)
    points, chosen = sample_triangles(head.vertices, triangles, areas, int(areas.sum() / spacing_mm**2), rng)
    return Surface(points, normalised(vectors)[chosen], np.ones(len(points), bool))
