"""Tell a swelling from a covering. The experts may take either for something that is not skin."""

import numpy as np

from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.mesh import vertex_areas
from canthus.geometry.pieces import pieces_of
from canthus.geometry.rigid import lengths

_STEEPEST_SLOPE = 1.0  # of a swelling's flank against the face under it; hair, tape and a mask's edge are steeper
_MOST_BROKEN_SHARE = 0.04  # of a patch's edges
_LEAST_JOINED_SHARE = 0.8  # of its border
_LARGEST_MM2 = 5000.0  # a cheek; a mask or a drape can taper into the skin too, but is larger


def with_swellings(is_skin: Mask, heights_mm: Floats, vertices_mm: Floats, triangles: Indices) -> Mask:
    """Return `is_skin`, with each other patch over which the scan is smooth and joins the skin without a step.

    The heights are the scan's above the vertices, and NaN where it has a hole.
    """
    edges = np.column_stack([triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()])
    is_hit = np.isfinite(heights_mm)
    is_doubted = is_hit & ~is_skin
    patches = pieces_of(edges[is_doubted[edges].all(axis=1)], len(vertices_mm))
    start, end = edges[is_doubted[edges[:, 0]]].T
    slopes = np.abs(heights_mm[end] - heights_mm[start]) / np.maximum(lengths(vertices_mm[end] - vertices_mm[start]), 1)

    def counts(is_counted: Mask) -> Indices:
        return np.bincount(patches[start[is_counted]], minlength=len(patches))

    is_broken, is_border = ~(slopes < _STEEPEST_SLOPE), ~is_doubted[end]
    is_smooth = counts(is_broken & ~is_border) <= _MOST_BROKEN_SHARE * counts(~is_border)
    runs_into_skin = counts(is_border & ~is_broken) > _LEAST_JOINED_SHARE * counts(is_border)
    is_small = np.bincount(patches, vertex_areas(vertices_mm, triangles), len(patches)) < _LARGEST_MM2
    is_either: Mask = is_skin | (is_doubted & (is_smooth & runs_into_skin & is_small)[patches])
    return is_either
