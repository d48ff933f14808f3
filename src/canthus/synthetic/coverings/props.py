"""Shapes that are not faces, as point clouds about the origin."""

import numpy as np
from numpy.random import Generator

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import normalised
from canthus.synthetic.fields import log_uniform, smooth_noise


def _folds(rng: Generator, points: Floats) -> Floats:
    """(N, 1) heights: swells or creases, often running one way as in cloth."""
    length_mm = log_uniform(rng, 9, 50)
    swell = smooth_noise(rng, points * rng.uniform(0.25, 1, points.shape[1]), length_mm, waves=int(rng.integers(5, 20)))
    if rng.random() < 0.3:
        swell = np.abs(swell)
    wrinkles = smooth_noise(rng, points, log_uniform(rng, 5, 14), waves=10) * rng.uniform(0, 1.5)
    heights: Floats = swell * length_mm * rng.uniform(0, 0.7) + wrinkles
    return heights


def folded_sheet(rng: Generator, half_width_mm: float, spacing_mm: float) -> Floats:
    flat = rng.uniform(-half_width_mm, half_width_mm, (int((2 * half_width_mm / spacing_mm) ** 2), 2))
    return np.hstack([flat, _folds(rng, flat)])


def blob(rng: Generator, radii_mm: Floats, spacing_mm: float) -> Floats:
    """An ellipsoid, anywhere from smooth to lumpy."""
    area = 4 * np.pi * np.mean(radii_mm * np.roll(radii_mm, 1))
    directions = normalised(rng.normal(size=(int(area / spacing_mm**2) + 1, 3)))
    lumpiness = rng.choice([0, 0.5, 1]) * min(radii_mm.min() / 60, 1)
    points: Floats = directions * (radii_mm + lumpiness * _folds(rng, directions * radii_mm))
    return points


def box(rng: Generator, half_sides_mm: Floats, spacing_mm: float) -> Floats:
    count = int(8 * np.sum(half_sides_mm * np.roll(half_sides_mm, 1)) / spacing_mm**2) + 1
    points = rng.uniform(-1, 1, (count, 3))
    on_faces: Floats = points / np.abs(points).max(axis=1, keepdims=True) * half_sides_mm
    return on_faces
