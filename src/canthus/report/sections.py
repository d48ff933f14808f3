"""A volume's sections as one picture, with its skin's outline and what was registered to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move
from canthus.report.panels import font
from canthus.report.picture import stack_images, text_block
from canthus.scan import Section

OUTLINE, OTHER_OUTLINE, TARGET = "#ffb000", "#00d8ff", "#3dff6e"
_HALF_THICKNESS_MM = 1.0  # of the slice of the other scan that is drawn
_CROSS_PIXELS = 4


class Overlay(NamedTuple):
    """What is drawn over a volume's sections, in its own coordinates."""

    other_scan: Floats
    targets: Floats


def sections_picture(sections: Sequence[Section], overlay: Overlay | None = None) -> Image.Image:
    panels = []
    for section in sections:
        pixels = np.repeat(section.grey[..., None], 3, axis=2)
        pixels[section.outline] = ImageColor.getrgb(OUTLINE)
        image = Image.fromarray(pixels)
        if overlay:
            _draw_overlay(ImageDraw.Draw(image), section, overlay)
        panels.append(stack_images([image, text_block([section.name], image.width)]))
    return Image.fromarray(np.hstack([np.asarray(panel) for panel in panels]))


def _draw_overlay(pen: ImageDraw.ImageDraw, section: Section, overlay: Overlay) -> None:
    """Targets are numbered, and projected onto the section."""
    places = move(section.pixels_from_scan, overlay.other_scan)
    pen.point(places[np.abs(places[:, 2]) < _HALF_THICKNESS_MM, :2].round().ravel().tolist(), OTHER_OUTLINE)
    for number, (column, row, _) in enumerate(move(section.pixels_from_scan, overlay.targets).round(), 1):
        pen.line([column - _CROSS_PIXELS, row, column + _CROSS_PIXELS, row], TARGET)
        pen.line([column, row - _CROSS_PIXELS, column, row + _CROSS_PIXELS], TARGET)
        pen.text(
            (column + _CROSS_PIXELS, row), str(number), TARGET, font(12), "ld", stroke_width=1, stroke_fill="black"
        )
