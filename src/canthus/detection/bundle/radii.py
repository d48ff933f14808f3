"""From a fit's own uncertainty to a radius that holds the true landmark 95 % of the time."""

import numpy as np
from msgspec import Struct

from canthus.geometry.arrays import Floats, Mask


class RadiusModel(Struct, frozen=True):
    """A quantile regression of the error's logarithm, fitted on validation heads."""

    intercepts: list[float]
    """One for each landmark."""
    slopes: list[float]
    """One for each of `radius_features`."""

    def radii95_mm(self, features: Floats) -> Floats:
        radii: Floats = np.exp(features @ self.slopes + self.intercepts)
        return radii


def radius_features(spread_mm: Floats, observed: Mask, misfit_mm: float, noise_mm: float) -> Floats:
    """(L, 4): the posterior spread, and the signs that it is too hopeful: a poor fit, and a noisy scan."""
    columns = np.broadcast_arrays(np.log(spread_mm), ~observed, np.log(misfit_mm + 0.1), np.log(noise_mm + 0.1))
    return np.column_stack(columns)
