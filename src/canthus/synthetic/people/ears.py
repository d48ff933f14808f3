"""Ears vary more than a head model made from capped sitters shows: in place, tilt, size, and how far they stand out."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths
from canthus.synthetic.fields import ramp, smooth_noise
from canthus.synthetic.people.head_model import HeadModel

_CENTRE_MM = np.array([80, 26, -94])  # of the left ear
_RADIUS_MM, _BLEND_MM = 30.0, 30.0  # the ear moves as a whole, and the skin around it less and less
_SKULL_X_MM = 77.0
_SIGMAS = np.array([3.0, 2.0, np.radians(5), 0.06, 0.25])  # up and forward in mm, tilt, size, standing out
_LOPSIDEDNESS = 0.35


def ear_offsets(model: HeadModel, rng: Generator) -> Floats:
    """(V, 3). A person's two ears are much alike."""
    offsets, both = np.zeros_like(model.neutral), rng.normal(0, _SIGMAS)
    for side in (1, -1):
        up_mm, forward_mm, tilt, growth, flare = both + _LOPSIDEDNESS * rng.normal(0, _SIGMAS)
        near = np.flatnonzero(lengths(model.neutral - _CENTRE_MM * [side, 1, 1]) < _RADIUS_MM + _BLEND_MM)
        local_mm = model.neutral[near] - _CENTRE_MM * [side, 1, 1]
        turned_mm = local_mm @ Rotation.from_rotvec([tilt, 0, 0]).as_matrix() * [1, 1 + growth, 1 + growth]
        moves_mm = turned_mm - local_mm + [0, up_mm, forward_mm]
        standing_mm = np.maximum(side * model.neutral[near, 0] - _SKULL_X_MM, 0) * ramp(3 - lengths(local_mm) / 14)
        moves_mm[:, 0] += side * max(flare, -0.6) * standing_mm
        moves_mm += ramp(standing_mm / 4)[:, None] * smooth_noise(rng, local_mm, 10, 3, waves=8) * rng.uniform(0, 1)
        offsets[near] = ramp(1 + (_RADIUS_MM - lengths(local_mm)) / _BLEND_MM)[:, None] * moves_mm
    return offsets
