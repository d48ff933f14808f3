"""A lens's distortion: its terms, under any of the names that files give them, and how to undo it."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from canthus.geometry.arrays import Floats

TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
"""In the order of OpenCV and ROS. The last three divide."""

# librealsense's distortion models, in the order of their numbers.
_NUMBERED_MODELS = (
    "none",
    "modified_brown_conrady",
    "inverse_brown_conrady",
    "ftheta",
    "brown_conrady",
    "kannala_brandt4",
)
_PLAIN_MODELS = ("brown_conrady", "plumb_bob", "rational_polynomial", "radtan", "opencv", "pinhole")
_FISHEYE_MODELS = ("ftheta", "kannala_brandt4", "equidistant", "fisheye")  # which bend rays even with terms of 0
_LIST_KEY = re.compile(r"d|dist|(dist(ortion)?_?)?coef\w*|\w*distortion\w*")
_UNDISTORTION_STEPS = 30
_UNDONE_WITHIN = 1e-4  # of the focal length, so about a twentieth of a pixel


def stated_lens(fields: dict[str, Any]) -> tuple[tuple[float, ...], bool]:
    """Return all eight terms, or none; and whether the tangential ones act after the radial, as in RealSense's."""
    stated = str(fields.get("distortion_model", fields.get("model", "brown_conrady"))).lower()
    # A name may come as "distortion.inverse_brown_conrady" or "Inverse Brown Conrady".
    model = dict(enumerate(_NUMBERED_MODELS)).get(int(stated), stated) if stated.isdecimal() else stated
    model = model.replace(" ", "_").replace("-", "_")
    found = {terms for terms in _statements(fields) if any(terms)}
    is_fisheye = any(name in model for name in _FISHEYE_MODELS)
    if model.endswith("none") or not (found or is_fisheye):
        return (), False
    if len(found) > 1:
        raise ValueError("it states several different sets of distortion terms; keep the depth camera's alone")
    if is_fisheye or not model.endswith(_PLAIN_MODELS) or len(terms := found.pop()) != len(TERMS):
        raise ValueError("its distortion is not Brown-Conrady's, with up to k6; rectify the image first")
    return terms, "modified" in model or "inverse" in model


def _statements(fields: dict[str, Any]) -> Iterator[tuple[float, ...]]:
    """Yield each set of terms, at any depth: as a list, as a matrix's `data`, or one by one."""
    named = {key.lower(): value for key, value in fields.items()}
    yield tuple(float(named.get(term, 0)) for term in TERMS)
    for key, value in named.items():
        is_of_lens = _LIST_KEY.fullmatch(key) is not None
        if is_of_lens and isinstance(listed := value.get("data") if isinstance(value, dict) else value, list):
            terms = np.ravel(listed).astype(float).tolist()
            if any(terms) and (len(terms) < 4 or "radial" in key or "tangential" in key):
                raise ValueError(f"its {key} is not a list of {', '.join(TERMS)}, of which the first four are needed")
            yield tuple(terms if any(terms[len(TERMS) :]) else (terms + [0.0] * len(TERMS))[: len(TERMS)])
        elif isinstance(value, dict):
            yield from _statements(value)


def undistorted(seen: Floats, terms: tuple[float, ...], is_tangential_after_radial: bool) -> Floats:
    """Return the (2, N) rays that the lens shows at these places, or NaN where it shows none, as in far corners."""
    k1, k2, p1, p2, k3, k4, k5, k6 = (*terms, *[0.0] * (len(TERMS) - len(terms)))
    rays = earlier = seen
    with np.errstate(all="ignore"):
        for _ in range(_UNDISTORTION_STEPS):
            r2 = np.square(rays).sum(axis=0)
            radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
            u, v = rays * radial if is_tangential_after_radial else rays
            tangential = [2 * p1 * u * v + p2 * (r2 + 2 * u * u), 2 * p2 * u * v + p1 * (r2 + 2 * v * v)]
            earlier, rays = rays, (seen - tangential) / radial
        return np.where((np.abs(rays - earlier).max(axis=0) < _UNDONE_WITHIN) & (radial > 0), rays, np.nan)
