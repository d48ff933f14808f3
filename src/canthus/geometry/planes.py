"""Convex regions as (P, 4) planes: an outward normal and an offset."""

import numpy as np

from canthus.geometry.arrays import Floats, Mask


def beyond(planes: Floats, points: Floats, margin_mm: float) -> Mask:
    """Which points lie outside any plane, or within the margin of one."""
    outside = np.zeros(len(points), bool)
    for plane in planes:
        outside |= points @ plane[:3] + plane[3] > -margin_mm
    return outside
