"""A volume's sections, with the skin's outline on them, as one picture."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor

from canthus.report.picture import stack_images, text_block
from canthus.scan import Section

OUTLINE = "#ffb000"


def sections_picture(sections: Sequence[Section]) -> Image.Image:
    panels = []
    for section in sections:
        pixels = np.repeat(section.grey[..., None], 3, axis=2)
        pixels[section.outline] = ImageColor.getrgb(OUTLINE)
        panels.append(stack_images([Image.fromarray(pixels), text_block([section.name], pixels.shape[1])]))
    return Image.fromarray(np.hstack([np.asarray(panel) for panel in panels]))
