"""Where rays from a surface meet a scan."""

from typing import NamedTuple

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import dots

_MOST_STEPS, _SETTLED_MM = 10, 0.05
_AVERAGED_POINTS = 8
_LEAST_COSINE = 0.35  # between a ray and the scan's normal; a more glancing ray measures nothing well
_FARTHEST_MM = 25.0
_GAP_IN_SPACINGS, _GAP_MM = 1.5, 0.3  # with no point this near, a ray has gone through a hole


class Hits(NamedTuple):
    heights_mm: Floats
    """The distance along each ray. NaN where it meets no surface."""
    normals: Floats
    """The scan's, on the side that the ray leaves by."""


def cast_rays(cloud: Cloud, origins_mm: Floats, directions: Floats) -> Hits:
    """Each ray steps, forward or back, to the plane of the scan's nearest points until it comes to rest."""
    heights_mm, normals, is_hit = np.zeros(len(origins_mm)), directions.copy(), np.zeros(len(origins_mm), bool)
    active = np.arange(len(origins_mm))
    for _ in range(_MOST_STEPS):
        ends_mm = origins_mm[active] + heights_mm[active, None] * directions[active]
        distances_mm, nearest = cloud.neighbours(ends_mm, _AVERAGED_POINTS)
        weights = np.exp(-2 * (distances_mm / np.maximum(distances_mm[:, -1:], 1e-9)) ** 2)
        centres_mm = np.einsum("nk,nkd->nd", weights / weights.sum(axis=1, keepdims=True), cloud.points[nearest])
        found = cloud.normals_at(ends_mm)
        cosines = dots(found, directions[active])
        normals[active] = found * np.copysign(1, cosines)[:, None]
        steps_mm = dots(centres_mm - ends_mm, normals[active]) / np.maximum(np.abs(cosines), _LEAST_COSINE)
        heights_mm[active] += steps_mm
        is_near = distances_mm[:, 0] < _GAP_IN_SPACINGS * cloud.spacing + _GAP_MM
        is_hit[active] = is_near & (np.abs(cosines) > _LEAST_COSINE)
        if not len(active := active[(np.abs(steps_mm) > _SETTLED_MM) & (np.abs(heights_mm[active]) < _FARTHEST_MM)]):
            break
    return Hits(np.where(is_hit & (np.abs(heights_mm) < _FARTHEST_MM), heights_mm, np.nan), normals)
