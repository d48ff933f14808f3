"""Table 3's other ways to combine the experts. The paper names them, and their forms are ours.

Each is made from validation predictions and their truth, and then sees only predictions.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from canthus.detection.experts.fusion import Predictions
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import dots, lengths

Strategy = Callable[[Predictions], Floats]
Features = Callable[[Predictions], Floats]

_LONGEST_RESIDUAL_MM = 7.5
_GATE_PENALTY = 1e-4


def _mixed(predictions: Predictions, clean_shares: Floats | Mask) -> Floats:
    return predictions.occlusion_mm + clean_shares[..., None] * (predictions.clean_mm - predictions.occlusion_mm)


def average(predictions: Predictions) -> Floats:
    return (predictions.clean_mm + predictions.occlusion_mm) / 2


def visibility_routing(predictions: Predictions) -> Floats:
    return _mixed(predictions, predictions.visibility >= 0.5)


def oracle(predictions: Predictions, truth_mm: Floats) -> Floats:
    """For each landmark, the expert that was in fact nearer."""
    return _mixed(predictions, lengths(predictions.clean_mm - truth_mm) < lengths(predictions.occlusion_mm - truth_mm))


def uncertainty_weighting(validation: Predictions) -> Strategy:
    """The Clean expert has no sigma. Its share falls as the Occlusion expert's grows, and is half at the median."""
    typical = np.median(validation.sigma)
    return lambda predictions: _mixed(predictions, 1 / (1 + (predictions.sigma / typical) ** 2))


def _uncertainty(predictions: Predictions) -> Floats:
    return np.log(predictions.sigma).reshape(-1, 1)


def _all_outputs(predictions: Predictions) -> Floats:
    """For each landmark: what the gate of section 2.4 reads, of it and of its scene, and which landmark it is."""
    own = np.stack([predictions.visibility, np.log(predictions.sigma), np.log1p(predictions.discrepancy_mm)], axis=-1)
    scene = np.broadcast_to(own.mean(axis=-2, keepdims=True), own.shape)
    identity = np.broadcast_to(np.eye(5), (*own.shape[:-1], 5))
    features = np.concatenate([own, scene, predictions.discrepancy_mm[..., None].clip(max=30), identity], axis=-1)
    return features.reshape(-1, features.shape[-1])


def _standardised(features: Features, validation: Predictions) -> Features:
    scaler = StandardScaler().fit(features(validation))
    return lambda predictions: scaler.transform(features(predictions))


def _hard_router(features: Features, validation: Predictions, truth_mm: Floats) -> Strategy:
    """Logistic regression in which a wrong choice weighs as much as the error that it adds."""
    features = _standardised(features, validation)
    gains_mm = (lengths(validation.occlusion_mm - truth_mm) - lengths(validation.clean_mm - truth_mm)).ravel()
    # Each landmark stands in both classes, so the fit is defined even if one expert always wins.
    weights = np.concatenate([gains_mm.clip(min=0), (-gains_mm).clip(min=0)]) + 1e-6
    rows, is_clean = np.tile(features(validation), (2, 1)), np.repeat([True, False], len(gains_mm))
    router = LogisticRegression(max_iter=2000).fit(rows, is_clean, weights)
    return lambda new: _mixed(new, router.predict(features(new)).reshape(new.sigma.shape))


def _soft_router(longest_mm: float, validation: Predictions, truth_mm: Floats) -> Strategy:
    """A logistic gate on the step from the Occlusion expert toward the Clean one, fitted to the error itself."""
    features = _standardised(_all_outputs, validation)

    def steps_mm(predictions: Predictions) -> Floats:
        shortening = np.minimum(longest_mm / np.maximum(predictions.discrepancy_mm, 1e-9), 1)
        return ((predictions.clean_mm - predictions.occlusion_mm) * shortening[..., None]).reshape(-1, 3)

    def design(predictions: Predictions) -> Floats:
        return np.pad(features(predictions), ((0, 0), (0, 1)), constant_values=1)

    rows, steps, misses_mm = design(validation), steps_mm(validation), (validation.occlusion_mm - truth_mm)

    def cost(weights: Floats) -> tuple[float, Floats]:
        gates = expit(rows @ weights)
        residuals_mm = misses_mm.reshape(-1, 3) + gates[:, None] * steps
        errors_mm = np.maximum(lengths(residuals_mm), 1e-9)
        slope = rows.T @ (dots(residuals_mm, steps) / errors_mm * gates * (1 - gates)) / len(rows)
        return errors_mm.mean() + _GATE_PENALTY * weights @ weights, slope + 2 * _GATE_PENALTY * weights

    fitted = minimize(cost, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B").x

    def fused(new: Predictions) -> Floats:
        corrections_mm: Floats = expit(design(new) @ fitted)[:, None] * steps_mm(new)
        return new.occlusion_mm + corrections_mm.reshape(new.occlusion_mm.shape)

    return fused


def fit_strategies(validation: Predictions, truth_mm: Floats) -> dict[str, Strategy]:
    return {
        "Simple average": average,
        "Visibility hard routing": visibility_routing,
        "Uncertainty-weighted soft fusion": uncertainty_weighting(validation),
        "Uncertainty-only learned hard router": _hard_router(_uncertainty, validation, truth_mm),
        "Learned residual gate": _soft_router(_LONGEST_RESIDUAL_MM, validation, truth_mm),
        "Learned MoE soft router": _soft_router(np.inf, validation, truth_mm),
        "Learned MoE hard router": _hard_router(_all_outputs, validation, truth_mm),
    }
