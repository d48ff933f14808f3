"""The scene gate and the conservative residual fusion of section 2.4."""

from typing import NamedTuple

import numpy as np

from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import lengths
from canthus.model.settings import FusionSettings


class Predictions(NamedTuple):
    """What the experts say of one scene, or of many along leading axes."""

    clean_mm: Floats
    """(..., 5, 3)"""
    occlusion_mm: Floats
    visibility: Floats
    """(..., 5)"""
    sigma: Floats
    """(..., 5): a scale proxy for the gate, not a distance."""

    @property
    def discrepancy_mm(self) -> Floats:
        """Equation 13."""
        return lengths(self.clean_mm - self.occlusion_mm)


def gate_is_open(predictions: Predictions, settings: FusionSettings) -> Mask:
    """Equations 12 and 14: whether the scene is reliably complete."""
    return np.asarray(
        (np.quantile(predictions.visibility, 0.1, axis=-1) >= settings.least_visibility)
        & (predictions.discrepancy_mm.mean(axis=-1) <= settings.most_discrepancy_mm)
        & (predictions.sigma.mean(axis=-1) <= settings.most_sigma)
    )


def residual_mask(predictions: Predictions, settings: FusionSettings) -> Mask:
    """Equation 15: the landmarks on which the experts agree well enough to blend."""
    mask: Mask = (predictions.discrepancy_mm <= settings.residual_reach_mm) & (
        np.arange(5) != settings.excluded_landmark
    )
    return mask


def fuse(predictions: Predictions, settings: FusionSettings) -> Floats:
    """Equation 16: the final five landmarks."""
    shares = settings.residual_share * residual_mask(predictions, settings)[..., None]
    blended = predictions.occlusion_mm + shares * (predictions.clean_mm - predictions.occlusion_mm)
    return np.where(gate_is_open(predictions, settings)[..., None, None], predictions.clean_mm, blended)
