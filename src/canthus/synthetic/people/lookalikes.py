"""Strangers who are as alike as can be found, to test that a verdict tells people apart."""

import numpy as np

from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.rigid import dots, lengths, motion_rows
from canthus.geometry.sampling import voxel_representatives
from canthus.synthetic.people.head_model import HeadModel

_SPACING_MM = 6.0
_FACE_CENTRE_MM, _FACE_RADIUS_MM = np.array([0, 30, 0]), 70.0  # what a brain MRI and a camera both show


def compared_vertices(model: HeadModel) -> Indices:
    exposed = np.unique(model.triangles[model.exposed])
    on_face = exposed[lengths(model.neutral[exposed] - _FACE_CENTRE_MM) < _FACE_RADIUS_MM]
    return on_face[voxel_representatives(model.neutral[on_face], _SPACING_MM)]


def closest_pairs(model: HeadModel, faces_mm: Floats, count: int) -> list[tuple[int, int, float]]:
    """Return the pairs of these (people, vertices, 3) faces that differ least, and by how many millimetres.

    The difference is the root-mean-square along the normals, after the best pose and an offset of the skin.
    """
    vertices = compared_vertices(model)
    mean, normals = model.neutral[vertices].astype(float), model.normals[vertices].astype(float)
    free = np.linalg.qr(np.column_stack([motion_rows(mean, normals)[:, :6], np.ones(len(mean))]))[0]
    heights = dots(faces_mm - mean, normals)
    heights = (heights - heights @ free @ free.T) / np.sqrt(len(mean))
    squares = dots(heights, heights)
    distances = np.sqrt(np.abs(squares[:, None] + squares - 2 * heights @ heights.T))
    distances[np.tril_indices(len(heights))] = np.inf
    firsts, seconds = np.unravel_index(np.argsort(distances, axis=None)[:count], distances.shape)
    return [(int(a), int(b), float(distances[a, b])) for a, b in zip(firsts, seconds, strict=True)]
