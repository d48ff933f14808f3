"""Front and side views as a PNG, drawn by splatting points, so no display or OpenGL is needed."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from io import BytesIO
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import lengths, normalised
from canthus.geometry.sampling import area_vectors, sample_triangles
from canthus.io.own_files import PICTURE_SOFTWARE
from canthus.io.text import one_line_text
from canthus.landmarks import Landmark
from canthus.report.shading import base_colours, brightness, distance_colours
from canthus.report.views import DISTANCE_RANGE_MM, INFERRED, OBSERVED, Layer, View

FRONT = np.eye(3)
_FROM_THE_LEFT = np.array([[0.0, 0, -1], [0, 1, 0], [1, 0, 0]])
_FROM_THE_RIGHT = np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]])
_MESH_SAMPLES = 250_000
_BEAD_MM, _BEAD_LIFT_MM = 2.0, 12.0
_LINE_PIXELS = 22
_LEAST_LABELLED_PIXELS = 400


class _Splats(NamedTuple):
    points: Floats
    normals: Floats | None
    """None for beads, which are not shaded, and show from just under the skin too."""
    colours: Floats
    radius_mm: float


def _splats(layer: Layer) -> _Splats:
    if layer.is_sparse:
        return _Splats(layer.points, None, base_colours(layer, len(layer.points)), _BEAD_MM)
    if layer.triangles is None:
        cloud = Cloud(layer.points)
        return _Splats(
            layer.points, cloud.normals_at(layer.points), base_colours(layer, len(layer.points)), cloud.spacing
        )
    vectors = area_vectors(layer.points, layer.triangles)
    areas = lengths(vectors)
    points, chosen = sample_triangles(layer.points, layer.triangles, areas, _MESH_SAMPLES, np.random.default_rng(0))
    radius_mm = 1.3 * float(np.sqrt(areas.sum() / _MESH_SAMPLES))
    return _Splats(points, normalised(vectors)[chosen], base_colours(layer, len(points)), radius_mm)


def _panel(layers: list[_Splats], landmarks: dict[str, Landmark], camera: Floats, size: int) -> Image.Image:
    marks = np.array([mark.position for mark in landmarks.values()]).reshape(-1, 3)
    corners = np.vstack(
        [*(np.quantile(layer.points @ camera.T, [0.001, 0.999], axis=0) for layer in layers), marks @ camera.T]
    )
    centre, pixels_per_mm = (
        (corners.min(axis=0) + corners.max(axis=0)) / 2,
        0.92 * size / np.ptp(corners[:, :2], axis=0).max(),
    )

    def projected(points: Floats) -> Floats:
        return np.asarray((points @ camera.T - centre) * [pixels_per_mm, -pixels_per_mm, 1] + [size / 2, size / 2, 0])

    depths, pixels = np.full(size * size, -np.inf), np.full((size * size, 3), 255, np.uint8)
    for layer in layers:
        screen = projected(layer.points)
        order = np.argsort(screen[:, 2])
        if layer.normals is None:
            screen, colours = screen[order] + [0, 0, _BEAD_LIFT_MM], layer.colours[order]
        else:
            screen, colours = screen[order], (layer.colours * brightness(layer.normals @ camera.T)[:, None])[order]
        radius = min(layer.radius_mm * pixels_per_mm, 6)
        for step in product(range(-round(radius), round(radius) + 1), repeat=2):
            if math.hypot(*step) <= radius + 0.3:
                x, y = (screen[:, :2] + step).astype(int).T
                depth = screen[:, 2] - math.hypot(*step) / pixels_per_mm
                shown = np.flatnonzero((np.minimum(x, y) >= 0) & (np.maximum(x, y) < size))
                shown = shown[depth[shown] > depths[y[shown] * size + x[shown]]]
                depths[y[shown] * size + x[shown]], pixels[y[shown] * size + x[shown]] = depth[shown], colours[shown]
    image = Image.fromarray(pixels.reshape(size, size, 3))
    draw, dot = ImageDraw.Draw(image), max(size // 150, 3)
    shown_marks = [
        (str(number), x, y, mark.observed, OBSERVED if mark.observed else INFERRED)
        for number, (mark, (x, y, _)) in enumerate(zip(landmarks.values(), projected(marks), strict=True), 1)
        if camera is FRONT or mark.position[0] * camera[2, 0] > -8  # the far side is hidden
    ]
    for label, x, y, _, colour in shown_marks if size > _LEAST_LABELLED_PIXELS else ():
        draw.text((x + dot, y - 17), label, colour, _font(13), stroke_width=2, stroke_fill="white")
    for _, x, y, observed, colour in shown_marks:
        draw.ellipse((x - dot, y - dot, x + dot, y + dot), colour if observed else "white", colour, 2)
    return image


def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def front_and_side(view: View, size: int) -> Image.Image:
    """The side is the one that the scan shows more of."""
    layers = [_splats(layer) for layer in view.layers if len(layer.points)]
    image = Image.new("RGB", (2 * size, size), "white")
    if layers:
        side = _FROM_THE_LEFT if np.median(layers[-1].points[:, 0]) > -3 else _FROM_THE_RIGHT
        for column, camera in enumerate((FRONT, side)):
            image.paste(_panel(layers, view.landmarks, camera, size), (column * size, 0))
    return image


def text_block(lines: Sequence[str], width: int, colour: str = "black") -> Image.Image:
    wrapped = [part for line in lines for part in textwrap.wrap(one_line_text(line), width // 8)]
    image = Image.new("RGB", (width, _LINE_PIXELS * len(wrapped) + 6), "white")
    for row, line in enumerate(wrapped):
        ImageDraw.Draw(image).text((8, 4 + row * _LINE_PIXELS), line, colour, _font(15))
    return image


def _key(view: View, width: int) -> list[Image.Image]:
    if any(layer.distances_mm is not None for layer in view.layers):
        bar = distance_colours(np.linspace(0, DISTANCE_RANGE_MM, 300)).astype(np.uint8)
        image = Image.new("RGB", (width, 44), "white")
        image.paste(Image.fromarray(np.tile(bar, (14, 1, 1))), (20, 4))
        for step in range(int(DISTANCE_RANGE_MM) + 1):
            ImageDraw.Draw(image).text((16 + 300 * step / DISTANCE_RANGE_MM, 22), str(step), "black", _font(14))
        ImageDraw.Draw(image).text((336, 22), "mm or more; grey has no overlap", "black", _font(14))
        return [image]
    if len(view.layers) > 1:
        return [text_block([layer.name], width, layer.colour) for layer in view.layers]
    numbered = list(enumerate(view.landmarks.items(), 1))
    kinds = (("Observed (filled): ", True, OBSERVED), ("Inferred (hollow): ", False, INFERRED))
    return [
        text_block([title + ", ".join(names)], width, colour)
        for title, observed, colour in kinds
        if (names := [f"{number} {name}" for number, (name, mark) in numbered if mark.observed == observed])
    ]


def stack_images(images: Sequence[Image.Image]) -> Image.Image:
    tops = np.cumsum([0, *(image.height for image in images)]).tolist()
    result = Image.new("RGB", (max(image.width for image in images), tops[-1]), "white")
    for image, top in zip(images, tops, strict=False):
        result.paste(image, (0, top))
    return result


def png_bytes(image: Image.Image) -> bytes:
    buffer, info = BytesIO(), PngInfo()
    info.add_text("Software", PICTURE_SOFTWARE)
    image.save(buffer, "PNG", pnginfo=info)
    return buffer.getvalue()


def picture(heading: Sequence[str], views: Sequence[View], pictures: Mapping[str, Image.Image]) -> bytes:
    size = 640 if len(views) <= 1 else 440
    rows = [text_block(heading, 2 * size)]
    for view in views:
        rows += [text_block([view.title], 2 * size), front_and_side(view, size), *_key(view, 2 * size)]
    for title, image in pictures.items():
        rows += [text_block([title], 2 * size), image]
    return png_bytes(stack_images(rows))
