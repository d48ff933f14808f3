"""Which pixels triangles cover."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from canthus.geometry.arrays import Floats, Indices

_PIXELS_AT_ONCE = 2_000_000
_SEAM = 1e-6  # triangles overlap by this share, so that rounding leaves no pixel between them


class Fragments(NamedTuple):
    """The pixels that triangles cover, with any pixel once for each."""

    pixels: Indices
    triangles: Indices
    weights: Floats
    """(N, 3), of the triangle's corners."""

    def mixed(self, at_corners: Floats) -> Floats:
        """Interpolate at each pixel a value that each of the (F, 3, ...) triangles has at its corners."""
        mixed: Floats = np.einsum("nc,nc...->n...", self.weights, at_corners[self.triangles])
        return mixed


def fragments_of(corners: Floats, width: int, height: int) -> Iterator[Fragments]:
    """Yield the pixels that triangles with these (F, 3, 2) corners cover, in batches of bounded size."""
    first, second, third = corners.swapaxes(0, 1) - 0.5  # a pixel's middle is then a whole number
    least = np.ceil(np.minimum(np.minimum(first, second), third)).clip(min=0)
    most = np.floor(np.maximum(np.maximum(first, second), third)).clip(max=[width - 1, height - 1])
    shown = np.flatnonzero((least[:, 0] <= most[:, 0]) & (least[:, 1] <= most[:, 1]))
    batches = np.cumsum((most - least + 1)[shown].prod(axis=1)) // _PIXELS_AT_ONCE
    for triangles in np.split(shown, np.flatnonzero(np.diff(batches)) + 1):
        by_column, by_row, at_origin = _weight_planes(corners[triangles] - 0.5)
        of_row, rows = _runs(least[triangles, 1], most[triangles, 1])
        slopes, starts = by_column[of_row], by_row[of_row] * rows[:, None] + at_origin[of_row]
        # Along a row, each corner's weight is positive on one side of where it crosses 0.
        with np.errstate(divide="ignore", invalid="ignore"):
            crossings = -(starts + _SEAM) / slopes
        lefts = np.maximum(np.where(slopes > 0, crossings, -np.inf).max(axis=1), least[triangles[of_row], 0])
        rights = np.minimum(np.where(slopes < 0, crossings, np.inf).min(axis=1), most[triangles[of_row], 0])
        is_flat = ~slopes.any(axis=1)
        of_pixel, columns = _runs(np.ceil(lefts).clip(max=width), np.where(is_flat, -1, np.floor(rights).clip(min=-1)))
        weights = slopes[of_pixel] * columns[:, None] + starts[of_pixel]
        yield Fragments(rows[of_pixel] * width + columns, triangles[of_row[of_pixel]], weights)


def _weight_planes(corners: Floats) -> tuple[Floats, Floats, Floats]:
    """Each corner's weight is a column + b row + c. These are (F, 3) a, b and c, all 0 for a triangle with no area."""
    (x1, y1), (x2, y2) = (np.moveaxis(np.roll(corners, -step, axis=1), 2, 0) for step in (1, 2))
    planes = np.stack([y1 - y2, x2 - x1, x1 * y2 - x2 * y1])
    doubled_areas = planes[2].sum(axis=1, keepdims=True)
    by_column, by_row, at_origin = planes / np.where(np.abs(doubled_areas) > 1e-9, doubled_areas, np.inf)
    return by_column, by_row, at_origin


def _runs(firsts: Floats, lasts: Floats) -> tuple[Indices, Indices]:
    """All whole numbers from each first to its last, and before them, which run each is of."""
    counts = np.maximum(lasts - firsts + 1, 0).astype(int)
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (firsts.astype(int) - np.cumsum(counts) + counts)[owners]
