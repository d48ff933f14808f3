"""The validation search of section 2.4 for the gate and the residual."""

from itertools import product

import numpy as np
from msgspec.structs import replace

from canthus.detection.experts.fusion import Predictions, fuse, gate_is_open
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import lengths
from canthus.model.settings import FusionSettings

FAILURE_MM = 6.0
_VISIBILITY_CUTOFFS = (0.40, 0.50, 0.60, 0.70, 0.80, 0.90, 0.95)
_DISCREPANCY_CUTOFFS_MM = (0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.5, 10.0)
_SIGMA_QUANTILES = (0.50, 0.60, 0.70, 0.80, 0.90, 0.95, 1.0)
RESIDUAL_SHARES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
RESIDUAL_REACHES_MM = (1.0, 2.0, 3.0, 4.0, 5.0, 7.5, 10.0)
_EXCLUSIONS = (None, 0, 1, 2, 3, 4)

CLOSED_GATE = FusionSettings(
    least_visibility=2.0,
    most_discrepancy_mm=0.0,
    most_sigma=0.0,
    residual_share=0.0,
    residual_reach_mm=0.0,
    excluded_landmark=None,
)


def residual_rule(share: float, reach_mm: float, excluded: int | None) -> FusionSettings:
    """The residual alone, behind a gate that never opens."""
    return replace(CLOSED_GATE, residual_share=share, residual_reach_mm=reach_mm, excluded_landmark=excluded)


RESIDUALS = [residual_rule(*point) for point in product(RESIDUAL_SHARES, RESIDUAL_REACHES_MM, _EXCLUSIONS)]


def _rank(predictions: Predictions, truth_mm: Floats, settings: FusionSettings) -> tuple[float, float, float]:
    """Lower is better: the mean error, then the failure rate, then how seldom the gate opens."""
    errors_mm = lengths(fuse(predictions, settings) - truth_mm)
    return float(errors_mm.mean()), float(np.mean(errors_mm > FAILURE_MM)), -gate_is_open(predictions, settings).mean()


def search_fusion(predictions: Predictions, truth_mm: Floats, is_occluded: Mask) -> FusionSettings:
    """The residual is chosen on the occluded scenes, then the gate on all. Ties go to the earlier in the grid."""
    occluded = Predictions(*(array[is_occluded] for array in predictions))
    residual = min(RESIDUALS, key=lambda settings: _rank(occluded, truth_mm[is_occluded], settings))
    sigmas = np.quantile(predictions.sigma.mean(axis=1), _SIGMA_QUANTILES).tolist()
    gates = (
        replace(residual, least_visibility=visibility, most_discrepancy_mm=discrepancy_mm, most_sigma=sigma)
        for visibility, discrepancy_mm, sigma in product(_VISIBILITY_CUTOFFS, _DISCREPANCY_CUTOFFS_MM, sigmas)
    )
    return min(gates, key=lambda settings: _rank(predictions, truth_mm, settings))
