"""Points on their way from a labelled face to a simulated scan."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import lengths, normalised
from canthus.geometry.sampling import area_vectors, sample_triangles
from canthus.landmarks import outward_normals
from canthus.synthetic.people.persons import Head
from canthus.synthetic.people.scanned import ScannedFace

Sitter = Head | ScannedFace
"""A labelled face, in millimetres and about upright."""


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
    sitter: Sitter, rng: Generator, spacing_mm: float, reach_mm: float = np.inf, inner: bool = False
) -> Surface:
    """Sample within `reach_mm` of the face; `inner` adds a generated head's surfaces behind the lids and lips."""
    if isinstance(sitter, Head):
        triangles = sitter.model.triangles[sitter.model.exposed | inner]
        points, normals = _on_triangles(sitter.vertices, triangles, rng, spacing_mm, reach_mm)
    else:
        if sitter.triangles is None:
            points, normals = _among_points(sitter.vertices, rng, spacing_mm, reach_mm)
        else:
            points, normals = _on_triangles(sitter.vertices, sitter.triangles, rng, spacing_mm, reach_mm)
        normals = outward_normals(points, normals)  # a scan's winding may be either way
    return Surface(points, normals, np.ones(len(points), bool))


def _on_triangles(
    vertices: Floats, triangles: Indices, rng: Generator, spacing_mm: float, reach_mm: float
) -> tuple[Floats, Floats]:
    triangles = triangles[(lengths(vertices) < reach_mm)[triangles[:, 0]]]
    vectors = area_vectors(vertices, triangles)
    areas = lengths(vectors)
    points, chosen = sample_triangles(vertices, triangles, areas, int(areas.sum() / spacing_mm**2), rng)
    return points, normalised(vectors)[chosen]


def _among_points(points: Floats, rng: Generator, spacing_mm: float, reach_mm: float) -> tuple[Floats, Floats]:
    cloud = Cloud(points[lengths(points) < reach_mm])
    chosen = cloud.points[rng.random(len(cloud.points)) < (cloud.spacing / spacing_mm) ** 2]
    return chosen, cloud.normals_at(chosen)
