"""What scanners make of a face's slits and creases, which a modelled head has in full.

They bridge the lids, the nostrils and the line between the lips, dent the wet eyeball, and take lashes for lid.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.rigid import lengths, normalised, perpendiculars
from canthus.synthetic.fields import log_uniform, ramp, smooth_noise
from canthus.synthetic.people.head_model import HeadModel


class _Crease(NamedTuple):
    """An ellipsoid on the mean head, and the direction from which it is scanned."""

    centre_mm: tuple[float, float, float]
    radii_mm: tuple[float, float, float]
    view: tuple[float, float, float]


_EYES = [_Crease((side * 32, 35, -2), (22, 13, 18), (side * 0.3, 0, 1)) for side in (1, -1)]
_NOSTRILS = [_Crease((side * 9, -8, 14), (8, 9, 11), (side * 0.2, -1, 0.5)) for side in (1, -1)]
_LIPS = _Crease((0, -37, 2), (33, 8, 18), (0, 0, 1))

_PUPIL_MM = np.array([31, 37, 3])
_BALL_RADII_MM = (2.5, 14.0)  # from a fine optical scan to an MRI, which fills the eye from lid to lid
_RIM = 1.35  # skin this many radii from a crease's centre holds the ball up
_GRID_ERROR_MM = 0.2  # how far the ball may stand too high, between the places where it is tried


@lru_cache(maxsize=32)
def _vertices_of(model: HeadModel, crease: _Crease) -> tuple[Indices, Floats]:
    """The exposed vertices in and around a crease, and how freely each is lifted."""
    reach = lengths((model.neutral - crease.centre_mm) / crease.radii_mm)
    near = np.intersect1d(np.flatnonzero(reach < _RIM), model.triangles[model.exposed])
    return near, ramp((1.15 - reach[near]) / 0.3)


def _gaps_under_ball(points_mm: Floats, radius_mm: float) -> Floats:
    """How far each point lies under a ball that is rolled over them all from +z: a morphological closing.

    The ball is taken as a paraboloid, and its centre visits a grid.
    """
    across, heights_mm = (points_mm[:, :2] - points_mm[:, :2].mean(axis=0)).astype(np.float32), points_mm[:, 2]
    low, high = across.min(axis=0) - radius_mm / 2, across.max(axis=0) + radius_mm / 2
    step_mm = np.sqrt(4 * radius_mm * _GRID_ERROR_MM)
    centres = np.mgrid[low[0] : high[0] : step_mm, low[1] : high[1] : step_mm].reshape(2, -1).T.astype(np.float32)
    # How high a point holds the ball at each centre, less a term of the centre alone, which cancels.
    holds_mm = centres @ across.T / np.float32(radius_mm)
    holds_mm += (heights_mm - lengths(across) ** 2 / (2 * radius_mm)).astype(np.float32)
    gaps_mm: Floats = (holds_mm.max(axis=1, keepdims=True) - holds_mm).min(axis=0)
    return gaps_mm


def _bridge(model: HeadModel, vertices: Floats, crease: _Crease, radius_mm: float) -> None:
    near, freedom = _vertices_of(model, crease)
    view = normalised(np.array(crease.view, float))
    gaps_mm = _gaps_under_ball(vertices[near] @ np.column_stack([*perpendiculars(view), view]), radius_mm)
    vertices[near] += np.outer(freedom * np.maximum(gaps_mm - _GRID_ERROR_MM, 0), view)


def _lashes(model: HeadModel, rng: Generator) -> Floats:
    """A ragged ledge on the upper lid's margin, which is the skin that a blink moves farthest."""
    travel = lengths(model.blink)
    margin = np.flatnonzero(travel > 0.5 * travel.max())
    length_mm = rng.uniform(0, 2) * (1 + 0.5 * smooth_noise(rng, model.neutral[margin], 1.5, waves=8)).clip(0)
    offsets = np.zeros_like(model.neutral)
    offsets[margin] = (travel[margin, None] / travel.max()) ** 5 * length_mm * [0, -0.3, 1]
    return offsets


def as_scanned(model: HeadModel, vertices: Floats, rng: Generator) -> Floats:
    """The vertices of a head of adult size, moved to where a scanner would put its skin."""
    scanned = vertices + _lashes(model, rng) * (rng.random() < 0.5)
    coarseness_mm = log_uniform(rng, *_BALL_RADII_MM)
    for creases in (_EYES, _NOSTRILS, [_LIPS]):
        radius_mm = float(np.clip(coarseness_mm * rng.lognormal(0, 0.3), *_BALL_RADII_MM))
        for crease in creases:
            _bridge(model, scanned, crease, radius_mm)
    if rng.random() < 0.5:
        to_pupil_mm = lengths(np.abs(model.neutral[:, :1]) * [1, 0, 0] + model.neutral * [0, 1, 1] - _PUPIL_MM)
        is_eyeball = lengths(model.blink) < 0.1
        scanned[:, 2] -= rng.uniform(0, 2.5) * is_eyeball * np.exp(-0.5 * (to_pupil_mm / rng.uniform(3, 6)) ** 2)
    return scanned
