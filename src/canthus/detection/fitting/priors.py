"""What is expected of a face before the scan is seen, and how far a scan point is believed."""

import numpy as np

from canthus.detection.bundle.face_model import FaceModel
from canthus.geometry.arrays import Floats

_GESTURE_SPREAD = 0.2
_LOPSIDED_SPREAD = 0.05
_RESTING_SPREAD = 0.04


def expression_spread(model: FaceModel) -> Floats:
    """Each expression weight's standard deviation across sitters."""
    return np.where(model.is_gesture, _GESTURE_SPREAD, _LOPSIDED_SPREAD)


def sparse_expression_spread(model: FaceModel, weights: Floats) -> Floats:
    """A heavy-tailed prior by reweighting: people make few gestures at once, and none in reverse."""
    made = np.where(model.is_gesture, np.maximum(weights, 0), weights)
    return np.hypot(_RESTING_SPREAD * np.where(model.is_gesture & (weights >= 0), 1, 0.5), 0.6 * made)


def geman_mcclure(residuals: Floats, scale: float | Floats) -> Floats:
    """Weights that are 1 for a small residual and vanish for one of several times `scale`."""
    weights: Floats = 1 / (1 + (residuals / scale) ** 2) ** 2
    return weights


def robust_spread(residuals: Floats, weights: Floats) -> float:
    """The standard deviation of the bulk, from the weighted median absolute residual."""
    if not weights.sum() > 0:
        return np.inf
    order = np.argsort(np.abs(residuals))
    cumulative = np.cumsum(weights[order])
    return 1.4826 * abs(float(residuals[order[np.searchsorted(cumulative, cumulative[-1] / 2)]]))
