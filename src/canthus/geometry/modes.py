"""Linear shape models."""

import numpy as np
from numpy.random import Generator

from canthus.geometry.arrays import Floats

_STORED_STEP_MM = 2.0**-9


def principal_modes(samples: Floats, mean: Floats, count: int, rng: Generator) -> Floats:
    """The leading modes of (N, V, 3) shapes about this mean, scaled to unit-variance weights, by randomised SVD."""
    centred = (samples - mean).reshape(len(samples), -1)
    span = rng.normal(size=(len(samples), min(2 * count, len(samples)))).astype(np.float32)
    for _ in range(3):
        span = np.linalg.qr(centred @ np.linalg.qr(centred.T @ span)[0])[0]
    _, singular_values, modes = np.linalg.svd(span.T @ centred, full_matrices=False)
    scaled: Floats = (modes * singular_values[:, None] / len(samples) ** 0.5)[:count].reshape(-1, *mean.shape)
    return scaled


def rounded(modes: Floats) -> Floats:
    """Round them to a step far below any scanner's noise, which halves the compressed file."""
    return (np.round(modes / _STORED_STEP_MM) * _STORED_STEP_MM).astype(np.float16)
