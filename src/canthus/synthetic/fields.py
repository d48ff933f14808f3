"""Smooth random fields, from which relief, folds and irregular holes are all made."""

import numpy as np
from numpy.random import Generator

from canthus.geometry.arrays import Floats


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_noise(rng: Generator, points: Floats, length_mm: float, channels: int = 1, waves: int = 24) -> Floats:
    """(N, channels) values of unit variance whose correlation falls as a Gaussian of width `length_mm`."""
    frequencies = rng.normal(0, 1 / length_mm, (points.shape[1], waves)).astype(np.float32)
    phases = rng.uniform(0, 2 * np.pi, waves).astype(np.float32)
    amplitudes = rng.normal(0, np.sqrt(2 / waves), (waves, channels)).astype(np.float32)
    values: Floats = np.sin(points.astype(np.float32) @ frequencies + phases) @ amplitudes
    return values


def ramp(values: Floats) -> Floats:
    """A smooth step from 0 at 0 to 1 at 1."""
    clipped = np.clip(values, 0, 1)
    stepped: Floats = clipped * clipped * (3 - 2 * clipped)
    return stepped
