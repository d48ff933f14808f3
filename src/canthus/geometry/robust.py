"""Statistics that outliers do not pull."""

import numpy as np

from canthus.geometry.arrays import Floats

_DEVIATIONS_PER_MEDIAN = 1.4826  # for the absolute values of a Gaussian


def geman_mcclure(residuals: Floats, scale: float | Floats) -> Floats:
    """Weights that are 1 for a small residual and vanish for one of several times `scale`."""
    weights: Floats = 1 / (1 + (residuals / scale) ** 2) ** 2
    return weights


def robust_sigma(residuals: Floats, weights: Floats) -> float:
    """The standard deviation of the bulk, from the weighted median absolute residual."""
    if not weights.sum() > 0:
        return np.inf
    order = np.argsort(np.abs(residuals))
    cumulative = np.cumsum(weights[order])
    return _DEVIATIONS_PER_MEDIAN * abs(float(residuals[order[np.searchsorted(cumulative, cumulative[-1] / 2)]]))
