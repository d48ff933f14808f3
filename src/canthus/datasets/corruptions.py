"""Controlled surface loss (section 2.2): the spherical hole, and the twelve structured patterns.

The paper names the patterns and does not define them, so their shapes and sizes are ours.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from canthus.errors import UsageError
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import lengths, normalised
from canthus.geometry.sampling import ball_order
from canthus.synthetic.fields import smooth_noise

Order = Callable[[Floats, Floats, Generator], Floats]
"""From upright points and the five landmarks, a score for each point. The lowest go first."""

STRIPE_PERIOD_MM = 20.0
GRID_STEP_MM = 1.0
_DEPTH_STEP_MM = 0.5
_NEAR_AND_FAR_NOISE_MM = (0.2, 0.8)


class Corrupted(NamedTuple):
    kept: Mask
    """Over the input's points."""
    points_mm: Floats
    """Those that are kept, in their order."""


def _ball(points_mm: Floats, _: Floats, rng: Generator) -> Floats:
    return ball_order(points_mm, rng.choice(len(points_mm)))


def _ragged_patch(points_mm: Floats, _: Floats, rng: Generator) -> Floats:
    """One hole whose reach varies with direction."""
    offsets = points_mm - rng.choice(points_mm)
    shortening: Floats = np.exp(0.35 * smooth_noise(rng, normalised(offsets), 0.6)[:, 0])
    return lengths(offsets) * shortening


def _scattered(points_mm: Floats, _: Floats, rng: Generator) -> Floats:
    return rng.random(len(points_mm))


def _far_dropout(points_mm: Floats, _: Floats, rng: Generator) -> Floats:
    """Random loss that grows e times as likely with every 15 mm away from a camera in front."""
    return points_mm[:, 2] / 15 - rng.gumbel(size=len(points_mm))


def _from_side(sign: int) -> Order:
    return lambda points_mm, _, __: -sign * points_mm[:, 0]


def _stripes(across_axis: int) -> Order:
    return lambda points_mm, _, rng: (points_mm[:, across_axis] / STRIPE_PERIOD_MM + rng.random()) % 1


def _about_landmark(index: int) -> Order:
    return lambda points_mm, five_mm, _: lengths(points_mm - five_mm[index])


def _on_grid(points_mm: Floats, _: Generator) -> Floats:
    return np.round(points_mm / GRID_STEP_MM) * GRID_STEP_MM


def _as_depth_camera(points_mm: Floats, rng: Generator) -> Floats:
    """Noise that grows with range, then steps in depth."""
    depths_mm = -points_mm[:, 2]
    noise_mm = np.interp(depths_mm, (depths_mm.min(), depths_mm.max()), _NEAR_AND_FAR_NOISE_MM)
    measured_mm = np.round(rng.normal(depths_mm, noise_mm) / _DEPTH_STEP_MM) * _DEPTH_STEP_MM
    return np.column_stack([points_mm[:, :2], -measured_mm])


@dataclass(frozen=True)
class Pattern:
    title: str
    orders: tuple[Order, ...]
    """Each in turn takes an equal part of the share."""
    distort: Callable[[Floats, Generator], Floats] | None = None
    needs_face: bool = True
    """False if it means the same in any pose and unit."""


PATTERNS = {
    "spherical": Pattern("Spherical loss", (_ball,), needs_face=False),
    "random": Pattern("Global random reduction", (_scattered,), needs_face=False),
    "contiguous": Pattern("Contiguous local loss", (_ragged_patch,), needs_face=False),
    "left": Pattern("Left-side truncation", (_from_side(1),)),
    "right": Pattern("Right-side truncation", (_from_side(-1),)),
    "horizontal-stripes": Pattern("Horizontal stripes", (_stripes(1),)),
    "vertical-stripes": Pattern("Vertical stripes", (_stripes(0),)),
    "depth": Pattern("Non-uniform depth removal", (_far_dropout,)),
    "nasal-tip": Pattern("Loss around the nasal tip", (_about_landmark(2),)),
    "right-canthus": Pattern("Loss around the right outer canthus", (_about_landmark(0),)),
    "left-canthus": Pattern("Loss around the left outer canthus", (_about_landmark(1),)),
    "quantised": Pattern("Local loss with quantisation", (_ball,), _on_grid),
    "sensor": Pattern("Mixed sensor-inspired", (_ball, _stripes(1), _far_dropout), _as_depth_camera),
}
STRUCTURED = tuple(name for name in PATTERNS if name != "spherical")


def pattern_named(name: str) -> Pattern:
    if name not in PATTERNS:
        raise UsageError(f"the pattern must be one of {', '.join(PATTERNS)}, not {name!r}")
    return PATTERNS[name]


def corrupt(upright_mm: Floats, five_mm: Floats, name: str, share: float, rng: Generator) -> Corrupted:
    """Remove `share` of the points, to the nearest point. Both arrays are in the face's upright frame."""
    pattern = pattern_named(name)
    if not share >= 0 or round(share * len(upright_mm) if share < 1 else len(upright_mm)) == len(upright_mm):
        raise UsageError(f"the share must be at least 0, and far enough below 1 to leave a point, not {share}")
    kept = np.ones(len(upright_mm), bool)
    removed = np.linspace(0, round(share * len(kept)), len(pattern.orders) + 1).round().astype(int)
    for order, count in zip(pattern.orders, np.diff(removed), strict=True):
        left = np.flatnonzero(kept)
        kept[left[np.argpartition(order(upright_mm[left], five_mm, rng), count)[:count]]] = False
    return Corrupted(kept, pattern.distort(upright_mm[kept], rng) if pattern.distort else upright_mm[kept])
