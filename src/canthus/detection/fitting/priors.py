"""The prior on a face's expression weights. A gesture at full strength has the weight 1."""

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.model.face_model import FaceModel

# Standard deviations of the weights, set by trial on generated heads.
_GESTURE_SIGMA = 0.2
_LOPSIDED_SIGMA = 0.05  # of the difference between a gesture's two sides
_RESTING_SIGMA = 0.04  # of a gesture that shows no sign of being made
SIGMA_PER_WEIGHT = 0.6  # a weight that is already large is free to change by this share of itself


def expression_sigma(model: FaceModel) -> Floats:
    """Each expression weight's standard deviation across sitters."""
    return np.where(model.is_gesture, _GESTURE_SIGMA, _LOPSIDED_SIGMA)


def sparse_expression_sigma(model: FaceModel, weights: Floats) -> Floats:
    """A heavy-tailed prior, by reweighting: people make few gestures at once, and none in reverse."""
    is_usual = model.is_gesture & (weights >= 0)
    resting_sigma = np.where(is_usual, _RESTING_SIGMA, _RESTING_SIGMA / 2)
    strengths = np.where(model.is_gesture, np.maximum(weights, 0), weights)
    return np.hypot(resting_sigma, SIGMA_PER_WEIGHT * strengths)
