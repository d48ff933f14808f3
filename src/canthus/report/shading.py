"""Colours for the points of a layer."""

import numpy as np
from PIL import ImageColor

from canthus.geometry.arrays import Floats
from canthus.report.views import DISTANCE_COLOURS, DISTANCE_RANGE_MM, NO_OVERLAP, Layer

_LIGHT = np.array([-0.3, 0.4, 0.866])


def brightness(normals: Floats) -> Floats:
    """Lit from over the viewer's shoulder, on whichever side of the surface faces them."""
    lit: Floats = 0.25 + 0.75 * np.abs(normals @ _LIGHT)
    return lit


def distance_colours(distances_mm: Floats) -> Floats:
    stops = np.linspace(0, DISTANCE_RANGE_MM, len(DISTANCE_COLOURS))
    channels = np.array([ImageColor.getrgb(colour) for colour in DISTANCE_COLOURS]).T
    colours = np.column_stack([np.interp(distances_mm, stops, channel) for channel in channels])
    return np.where(np.isnan(distances_mm)[:, None], ImageColor.getrgb(NO_OVERLAP), colours)


def base_colours(layer: Layer, count: int) -> Floats:
    if layer.distances_mm is not None:
        return distance_colours(layer.distances_mm)
    return np.tile(np.array(ImageColor.getrgb(layer.colour), float), (count, 1))
