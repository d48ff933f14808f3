"""Turn a head's mesh into a volume, by carving away all that can be seen along the grid's three axes."""

import numpy as np

from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.fragments import fragments_of
from canthus.geometry.rigid import lengths, move
from canthus.geometry.sampling import area_vectors
from canthus.synthetic.people.persons import Head

_EDGE_WIDTH_MM = 3.0  # over which a voxel's share falls from 1 to 0


def tissue_share(head: Head, upright_from_index: Floats, shape: tuple[int, ...]) -> Floats:
    """Return a volume that is 1 inside the head and 0 outside, with partial volumes at the skin."""
    vertices = move(np.linalg.inv(upright_from_index), head.vertices.astype(float))
    triangles = head.model.triangles[:, :: int(np.sign(np.linalg.det(upright_from_index)))]
    is_inside, distances_mm = np.ones(shape, bool), np.full(shape, np.inf, np.float32)
    for axis, voxel_mm in enumerate(lengths(upright_from_index[:3, :3].T)):
        along = np.arange(shape[axis], dtype=np.float32).reshape([-1 if each == axis else 1 for each in range(3)])
        for direction, skin in zip((1, -1), _outermost_skin(vertices, triangles, axis, shape), strict=True):
            depths_mm = (along - np.expand_dims(skin, axis)) * np.float32(direction * voxel_mm)
            is_inside &= depths_mm > 0
            np.minimum(distances_mm, np.abs(depths_mm, out=depths_mm), out=distances_mm)
    share: Floats = np.clip(0.5 + np.where(is_inside, distances_mm, -distances_mm) / _EDGE_WIDTH_MM, 0, 1)
    return share


def _outermost_skin(vertices: Floats, triangles: Indices, axis: int, shape: tuple[int, ...]) -> list[Floats]:
    """Return where each row of voxels along the axis first meets the skin, from its low end and from its high end.

    A row that misses the head never meets it. One that enters by an opening, such as the neck, has met it already.
    """
    rows, columns = (each for each in range(3) if each != axis)
    batches = list(fragments_of(vertices[:, [columns, rows]][triangles] + 0.5, shape[columns], shape[rows]))
    pixels = np.concatenate([batch.pixels for batch in batches])
    places = np.concatenate([batch.mixed(vertices[triangles, axis]) for batch in batches])
    facing = area_vectors(vertices, triangles)[np.concatenate([batch.triangles for batch in batches]), axis]
    ends = []
    for direction in (1, -1):
        entering, leaving = np.full((2, shape[rows] * shape[columns]), np.inf)
        for nearest, is_met in ((entering, direction * facing < 0), (leaving, direction * facing >= 0)):
            np.minimum.at(nearest, pixels[is_met], direction * places[is_met])
        first = direction * np.where(leaving < entering - 1, -np.inf, entering)
        ends.append(first.reshape(shape[rows], shape[columns]).astype(np.float32))
    return ends
