"""A view as still pictures: front, profile and close-ups, with markers, a scale bar and the subject's sides."""

from collections.abc import Mapping
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial.transform import Rotation

from canthus.geometry.arrays import Floats
from canthus.landmarks import Landmark, without_side
from canthus.report.colours import INFERRED, OBSERVED
from canthus.report.labels import MOST_WITH_LEADERS, place_labels
from canthus.report.layers import View
from canthus.report.raster import Camera, Surface, draw

_FRONT = np.eye(3)
_PROFILE = np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]])  # from the subject's right, as a cephalogram is shown
_FROM_BELOW = Rotation.from_euler("x", -25, degrees=True).as_matrix()
_FACE_MARGIN, _CLOSE_UP_MARGIN = 0.6, 0.3  # as shares of the landmarks' extent
_HIDDEN_MM = 6.0  # a marker this far past the midline, and behind the skin, is on the far side of the head
_BAR_LENGTHS_MM = (1, 2, 5, 10, 20, 50, 100)
_LABEL_PIXELS = 13
_LEAST_LABELLED_PIXELS = 420  # a smaller picture of the whole face has no room for numbers, rings or a caption
_OVERSAMPLING = 2  # Pillow draws lines and circles with hard edges


class _CloseUp(NamedTuple):
    landmarks: tuple[str, ...]
    axes: Floats
    width_share: float


_CLOSE_UPS = (
    _CloseUp(("outer_canthus", "inner_canthus", "upper_lid", "lower_lid", "nasion"), _FRONT, 0.48),
    _CloseUp(("nasal_tip", "subnasale", "alare", "columella", "alar_curvature", "subalare"), _FROM_BELOW, 0.24),
    _CloseUp(("mouth_corner", "upper_lip", "lower_lip", "stomion", "crista_philtri", "sublabiale"), _FRONT, 0.28),
)


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


class Panels:
    def __init__(self, view: View) -> None:
        self.view = view

    @cached_property
    def _surfaces(self) -> list[Surface]:
        return [Surface(layer) for layer in self.view.layers if len(layer.points)]

    def front_and_side(self, size: int) -> Image.Image:
        """Draw both views at one scale. In the profile, markers on the far side of the head are left out."""
        centre_mm, span_mm = framing(self.view)
        front, profile = (Camera(axes, centre_mm, size / span_mm, (size, size)) for axes in (_FRONT, _PROFILE))
        return _in_a_row([self._panel(camera, self.view.landmarks) for camera in (front, profile)])

    def close_ups(self, width: int) -> Image.Image | None:
        """Draw the eyes, the nose and the mouth, with each radius as a ring. None for a view with no landmarks."""
        panels = []
        for close_up in _CLOSE_UPS:
            places_mm = [at for name, at in self.view.anatomy_mm.items() if without_side(name) in close_up.landmarks]
            if len(places_mm) > 1:
                size = (round(close_up.width_share * width), width // 4)
                spans_mm = (1 + _CLOSE_UP_MARGIN) * np.ptp(places_mm @ close_up.axes.T, axis=0)[:2] + 5
                centre_mm = (np.min(places_mm, axis=0) + np.max(places_mm, axis=0)) / 2
                camera = Camera(close_up.axes, centre_mm, float(np.min(size / spans_mm)), size)
                panels.append(self._panel(camera, self.view.landmarks, is_close_up=True))
        return _in_a_row(panels) if panels else None

    def _panel(self, camera: Camera, landmarks: Mapping[str, Landmark], is_close_up: bool = False) -> Image.Image:
        colours, depths_mm = draw(self._surfaces, camera)
        large = [_OVERSAMPLING * pixels for pixels in camera.size]
        image = Image.fromarray(colours.round().clip(0, 255).astype(np.uint8)).resize(large, Image.Resampling.BILINEAR)
        markers, is_labelled = [], is_close_up or camera.size[0] >= _LEAST_LABELLED_PIXELS
        for number, mark in enumerate(landmarks.values(), 1):
            column, row, depth_mm = camera.project(mark.position)
            is_inside = 0 <= column < camera.size[0] and 0 <= row < camera.size[1]
            is_far = camera.axes is _PROFILE and mark.position[0] > _HIDDEN_MM and not self.view.shows_targets
            if is_inside and not (is_far and depth_mm < depths_mm[int(row), int(column)] - _HIDDEN_MM):
                has_ring = is_close_up or (is_labelled and not mark.observed and len(landmarks) <= MOST_WITH_LEADERS)
                ring = camera.pixels_per_mm * (mark.radius95_mm or 0) if has_ring else 0
                markers.append(_Marker(str(number), _OVERSAMPLING * np.array([column, row]), mark.observed, ring))
        _draw_markers(image, markers, is_labelled)
        if self.view.is_to_scale:
            _draw_scale_bar(image, _OVERSAMPLING * camera.pixels_per_mm)
        if self.view.is_upright and (is_labelled or camera.axes is not _PROFILE):
            _draw_sides(image, camera)
        return image.reduce(_OVERSAMPLING)


def framing(view: View) -> tuple[Floats, float]:
    """The middle and the side of a cube that holds the face, or with no landmarks, nearly all of every layer."""
    if len(view.anatomy_mm) > 2:
        places_mm, margin = np.array(list(view.anatomy_mm.values())), _FACE_MARGIN
    else:
        ends_mm = [np.quantile(layer.points, [0.001, 0.999], axis=0) for layer in view.layers if len(layer.points)]
        places_mm, margin = np.vstack(ends_mm or [np.zeros(3)]), 0.14
    return (places_mm.min(axis=0) + places_mm.max(axis=0)) / 2, max((1 + margin) * np.ptp(places_mm, axis=0).max(), 1)


class _Marker(NamedTuple):
    label: str
    place: Floats
    observed: bool
    ring_pixels: float

    @property
    def colour(self) -> str:
        return OBSERVED if self.observed else INFERRED


def _write(image: Image.Image, place: tuple[float, float], text: str, anchor: str, colour: str = "black") -> None:
    lettering = font(_OVERSAMPLING * _LABEL_PIXELS)
    ImageDraw.Draw(image).text(place, text, colour, lettering, anchor, stroke_width=3, stroke_fill="white")


def _draw_markers(image: Image.Image, markers: list[_Marker], is_labelled: bool) -> None:
    pen, dot = ImageDraw.Draw(image), _OVERSAMPLING * (3.2 if is_labelled else 2.2)
    labels = []
    if markers and is_labelled:
        lettering = font(_OVERSAMPLING * _LABEL_PIXELS)
        halves = np.array([(lettering.getlength(marker.label) / 2 + 3, _LABEL_PIXELS + 1) for marker in markers])
        centres = place_labels(np.array([marker.place for marker in markers]), halves, dot + 3, np.array(image.size))
        labels = [pair for pair in zip(markers, centres, strict=True) if np.isfinite(pair[1]).all()]
    for marker in markers:
        if marker.ring_pixels:
            pen.circle(tuple(marker.place), _OVERSAMPLING * marker.ring_pixels, outline=marker.colour, width=1)
    for marker, centre in labels:
        pen.line([*marker.place, *centre], marker.colour, 2)
    for marker, centre in labels:
        _write(image, tuple(centre), marker.label, "mm", marker.colour)
    for marker in markers:
        pen.circle(tuple(marker.place), dot + 1, "white")
        pen.circle(tuple(marker.place), dot, marker.colour if marker.observed else "white", marker.colour, 3)


def _draw_scale_bar(image: Image.Image, pixels_per_mm: float) -> None:
    length_mm = max([1, *(mm for mm in _BAR_LENGTHS_MM if mm * pixels_per_mm < image.width / 4)])
    left, right, row = 16, 16 + length_mm * pixels_per_mm, image.height - 16
    ImageDraw.Draw(image).rectangle((left - 2, row - 4, right + 2, row + 4), "black", "white", 2)
    _write(image, (left, row - 8), f"{length_mm} mm", "ld")


def _draw_sides(image: Image.Image, camera: Camera) -> None:
    if camera.axes is _PROFILE:
        _write(image, (image.width - 14, 10), "From the right", "ra")
    else:
        _write(image, (14, 10), "R", "la")
        _write(image, (image.width - 14, 10), "L", "ra")


def _in_a_row(panels: list[Image.Image]) -> Image.Image:
    pixels = [np.array(panel) for panel in panels]
    for panel in pixels[:-1]:
        panel[:, -3:] = 255
    return Image.fromarray(np.hstack(pixels))
