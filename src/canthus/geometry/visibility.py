"""Which parts of a surface can be seen from outside it."""

from itertools import product
from typing import NamedTuple

import numpy as np

from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import dots, normalised, perpendiculars

ALL_ROUND: Floats = normalised(np.array([step for step in product((-1.0, 0.0, 1.0), repeat=3) if any(step)]))
"""(26, 3) directions."""

_LEAST_FACING = 0.5  # a cosine; seen more obliquely, a pixel spans too much depth to judge by
_THINNEST_WALL = 0.4  # in pixels
_FEWEST_CLEAR_VIEWS = 2  # a gap between occluders lets a single view through


class Views(NamedTuple):
    """How many viewers lie near the line of each point's normal, and how many of those see it."""

    facing: Floats
    clear: Floats

    @property
    def is_exposed(self) -> Mask:
        return self.clear >= np.minimum(self.facing, _FEWEST_CLEAR_VIEWS)


def views_of(points: Floats, normals: Floats, occluders: Floats, directions: Floats, pixel: float) -> Views:
    """How each point shows to distant viewers along these directions. Its normal may have either sign.

    `occluders` must sample the whole surface with several points to a pixel. A point is hidden from a viewer when the
    nearest occluder in its pixel stands clear of its tangent plane, which holds at any slope.
    """
    facing_views, clear_views = np.zeros(len(points)), np.zeros(len(points))
    reach = max(np.abs(points).max(initial=0), np.abs(occluders).max()) * np.sqrt(3) + pixel
    side = int(2 * reach / pixel) + 1
    for direction in directions:
        axes = np.column_stack(perpendiculars(direction))
        occluder_pixels, pixels = (
            ((at @ axes + reach) / pixel).astype(np.int64) @ [1, side] for at in (occluders, points)
        )
        depths, front = occluders @ direction, np.full(side * side, -np.inf)
        np.maximum.at(front, occluder_pixels, depths)
        in_front = np.flatnonzero(depths == front[occluder_pixels])
        nearest = np.full(side * side, -1)
        nearest[occluder_pixels[in_front]] = in_front

        cosines = normals @ direction
        facing = np.flatnonzero(np.abs(cosines) > _LEAST_FACING)
        over = nearest[pixels[facing]]
        heights = dots(occluders[over] - points[facing], normals[facing]) * np.sign(cosines[facing])
        facing_views[facing] += 1
        clear_views[facing] += (over < 0) | (heights < _THINNEST_WALL * pixel)
    return Views(facing_views, clear_views)
