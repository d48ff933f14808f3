"""Split the residuals of an alignment into noise, which averages out, and a difference of shape, which does not."""

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import dots
from canthus.geometry.sampling import grid_cells

CONFLICT_MM = 3.0
"""Skin farther than this from the other scan's contradicts it, by however much."""

_PATCH_MM = 10.0  # noise averages out over a patch of this size, and a difference between two faces does not


def shared_rms_mm(points_mm: Floats, normals: Floats, heights_mm: Floats, weights: Floats) -> float:
    """The root-mean-square residual that would be left if neither scan had noise.

    Two different points of one patch share their difference of shape, and none of their noise. So the mean product
    of their residuals estimates the squared difference of shape. Over the pairs i != j of a patch, the sum of
    r_i . r_j is |sum r|^2 - sum |r|^2. Residuals are vectors, because a normal's sign may be arbitrary.
    """
    if not weights.sum() > 0:
        return np.inf
    patches = grid_cells(points_mm, _PATCH_MM)
    residuals = normals * (weights * np.clip(heights_mm, -CONFLICT_MM, CONFLICT_MM))[:, None]
    residual_sums = np.array([np.bincount(patches, part) for part in residuals.T], float).T
    weight_sums = np.bincount(patches, weights)
    pair_products = dots(residual_sums, residual_sums) - np.bincount(patches, dots(residuals, residuals))
    pair_weights = weight_sums**2 - np.bincount(patches, weights**2)
    # A patch counts by its points, and not by its pairs, which grow as their square.
    per_weight = 1 / np.maximum(weight_sums, 1e-9)
    total_product, total_weight = pair_products @ per_weight, pair_weights @ per_weight
    return float(np.sqrt(max(total_product, 0) / total_weight)) if total_weight > 0 else np.inf
