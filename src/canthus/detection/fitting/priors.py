"""The prior on a face's expression weights. A gesture at full strength has the weight 1."""

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.model.face_model import FaceModel

# Standard deviations of the weights, set by trial on generated heads.
_GESTURE_SPREAD = 0.2
_LOPSIDED_SPREAD = 0.05  # of the difference between a gesture's two sides
_RESTING_SPREAD = 0.04  # of a gesture that shows no sign of being made
SPREAD_PER_WEIGHT = 0.6  # a weight that is already large is free to change by this share of itself


def expression_spread(model: FaceModel) -> Floats:
    """Each expression weight's standard deviation across sitters."""
    return np.where(model.is_gesture, _GESTURE_SPREAD, _LOPSIDED_SPREAD)


def sparse_expression_spread(model: FaceModel, weights: Floats) -> Floats:
    """A heavy-tailed prior, by reweighting: people make few gestures at once, and none in reverse."""
    is_usual = model.is_gesture & (weights >= 0)
    resting_spread = np.where(is_usual, _RESTING_SPREAD, _RESTING_SPREAD / 2)
    strengths = np.where(model.is_gesture, np.maximum(weights, 0), weights)
    return np.hypot(resting_spread, SPREAD_PER_WEIGHT * strengths)
