"""A report as one PNG: its words, its still pictures with their keys, and its tables."""

import textwrap
from collections.abc import Mapping, Sequence
from io import BytesIO

import numpy as np
from PIL import Image, ImageChops, ImageDraw
from PIL.PngImagePlugin import PngInfo

from canthus.io.own_files import PICTURE_SOFTWARE
from canthus.io.text import one_line_text
from canthus.report.colours import INFERRED, OBSERVED, ColourScale
from canthus.report.layers import View
from canthus.report.panels import Panels, font
from canthus.report.provenance import Provenance

_LINE_PIXELS, _GUTTER_PIXELS = 22, 40
_PANEL_PIXELS, _SMALL_PANEL_PIXELS = 640, 460


def text_block(lines: Sequence[str], width: int, colour: str = "black") -> Image.Image:
    wrapped = [part for line in lines for part in textwrap.wrap(one_line_text(line), width // 8)]
    image = Image.new("RGB", (width, _LINE_PIXELS * len(wrapped) + 6), "white")
    for row, line in enumerate(wrapped):
        ImageDraw.Draw(image).text((8, 4 + row * _LINE_PIXELS), line, colour, font(15))
    return image


def _table_block(rows: Sequence[Sequence[str]]) -> Image.Image:
    """The first column is set left, and the others right."""
    lettering, rows = font(14), [[one_line_text(cell) for cell in row] for row in rows]
    ends = np.cumsum([max(map(lettering.getlength, column)) + 22 for column in zip(*rows, strict=True)])
    image = Image.new("RGB", (round(ends[-1]) + 8, _LINE_PIXELS * (len(rows) + 1)), "white")
    draw = ImageDraw.Draw(image)
    for number, (first, *others) in enumerate(rows):
        top = 12 + number * _LINE_PIXELS
        draw.text((8, top), first, "black", lettering)
        for cell, end in zip(others, ends[1:], strict=True):
            draw.text((end, top), cell, "black", lettering, "ra")
    draw.line((8, 9 + _LINE_PIXELS, ends[-1], 9 + _LINE_PIXELS), "grey")
    return image


def _colour_bar(scale: ColourScale, width: int) -> Image.Image:
    left, length = 24, 300
    bar = scale.colours(np.linspace(scale.low_mm, scale.high_mm, length)).astype(np.uint8)
    image = Image.new("RGB", (width, 44), "white")
    image.paste(Image.fromarray(np.tile(bar, (14, 1, 1))), (left, 4))
    draw = ImageDraw.Draw(image)
    for share, value_mm in zip(np.linspace(0, 1, len(scale.stops)), scale.ticks_mm, strict=True):
        draw.text((left + length * share, 22), f"{value_mm:g}", "black", font(14), "ma")
    draw.text((left + length + 22, 22), scale.caption, "black", font(14))
    return image


def stack_images(images: Sequence[Image.Image]) -> Image.Image:
    tops = np.cumsum([0, *(image.height for image in images)]).tolist()
    result = Image.new("RGB", (max(image.width for image in images), tops[-1]), "white")
    for image, top in zip(images, tops, strict=False):
        result.paste(image, (0, top))
    return result


def _side_by_side(images: Sequence[Image.Image], width: int) -> Image.Image:
    """Lay the images in as many columns as fit. Each further one goes under the shortest."""
    columns = [images[0]]
    for image in images[1:]:
        if sum(column.width + _GUTTER_PIXELS for column in columns) + image.width <= width:
            columns.append(image)
        else:
            shortest = int(np.argmin([column.height for column in columns]))
            columns[shortest] = stack_images([columns[shortest], image])
    lefts = np.cumsum([0, *(column.width + _GUTTER_PIXELS for column in columns)]).tolist()
    result = Image.new("RGB", (lefts[-1] - _GUTTER_PIXELS, max(column.height for column in columns)), "white")
    for column, left in zip(columns, lefts, strict=False):
        result.paste(column, (left, 0))
    return result


def png_bytes(image: Image.Image) -> bytes:
    buffer, info = BytesIO(), PngInfo()
    info.add_text("Software", PICTURE_SOFTWARE)
    image.save(buffer, "PNG", pnginfo=info)
    return buffer.getvalue()


def _keys(view: View, width: int) -> list[Image.Image]:
    numbered = list(enumerate(view.landmarks.items(), 1))
    targets = ", ".join(f"{number}={name}" for number, (name, _) in numbered)
    of_targets = [text_block([f"Targets: {targets}"], width, OBSERVED)] if view.shows_targets else []
    if scales := [layer.scale for layer in view.layers if layer.distances_mm is not None]:
        return [_colour_bar(scales[0], width), *of_targets]
    if len(view.layers) > 1:
        return [
            _side_by_side([text_block([layer.name], 90, layer.colour) for layer in view.layers], width),
            *of_targets,
        ]
    kinds = (("Observed (filled): ", True, OBSERVED), ("Inferred (hollow): ", False, INFERRED))
    keys = [
        text_block([title + ", ".join(names)], width, colour)
        for title, observed, colour in kinds
        if (names := [f"{number}={name}" for number, (name, mark) in numbered if mark.observed == observed])
    ]
    has_rings = any(mark.radius95_mm for mark in view.landmarks.values())
    return [*keys, text_block(["A ring is a landmark's 95 % radius."], width)] if has_rings else keys


def picture(
    *,
    title: str,
    verdict: str,
    is_good: bool,
    lines: Sequence[str],
    views: Sequence[View],
    pictures: Mapping[str, Image.Image],
    tables: Sequence[Sequence[Sequence[str]]],
    provenance: Provenance,
) -> bytes:
    width = 2 * (_PANEL_PIXELS if len(views) <= 2 else _SMALL_PANEL_PIXELS)
    words = text_block([verdict], width)
    banner = ImageChops.multiply(words, Image.new("RGB", words.size, "#c9ecdd" if is_good else "#fbcfca"))
    rows = [text_block([title], width), banner, text_block(lines, width)]
    for view in views:
        panels = Panels(view)
        stills = filter(None, (panels.front_and_side(width // 2), panels.close_ups(width)))
        rows += [text_block([view.title], width), *stills, *_keys(view, width)]
    for caption, image in pictures.items():
        rows += [text_block([caption], width), image]
    if tables:
        rows.append(_side_by_side(list(map(_table_block, tables)), width))
    return png_bytes(stack_images([*rows, provenance_block(provenance, width)]))


def provenance_block(provenance: Provenance, width: int) -> Image.Image:
    lines = [f"{name}: {value}" for name, value in provenance.rows]
    return text_block([*lines, "canthus is not a medical device."], width, "#666666")
