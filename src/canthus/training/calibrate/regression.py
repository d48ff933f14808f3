"""Fit a logistic regression to named signs."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from canthus.geometry.arrays import Floats
from canthus.model.calibration import Logistic, Signs

_FEWEST_OF_EACH_CLASS = 10


class TooFewCasesError(Exception):
    """A part of the calibration has too little to be fitted on."""


def require(count: int, fewest: int) -> None:
    if count < fewest:
        raise TooFewCasesError


def rounded(value: float | np.floating) -> float:
    """Return four significant figures, which is all that a manifest needs."""
    return float(f"{value:.4g}")


def fit_logistic(cases: Sequence[Signs], labels: Sequence[bool], ridge: float = 0.3) -> Logistic:
    """Fit one. `ridge` acts on each slope in units of its sign's sigma, and by default just keeps it finite."""
    require(min(sum(labels), len(labels) - sum(labels)), _FEWEST_OF_EACH_CLASS)
    names, truth = sorted(cases[0]), np.array(labels, float)
    signs = np.array([[case[name] for name in names] for case in cases])
    means, sigmas = signs.mean(axis=0), signs.std(axis=0) + 1e-9
    design = np.column_stack([(signs - means) / sigmas, np.ones(len(signs))])
    penalties = np.append(np.full(len(names), ridge), 0)

    def cost(weights: Floats) -> tuple[float, Floats]:
        log_odds = design @ weights
        value = np.sum(np.logaddexp(0, log_odds) - truth * log_odds) + penalties @ weights**2 / 2
        return float(value), (expit(log_odds) - truth) @ design + penalties * weights

    weights = minimize(cost, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x
    slopes = weights[:-1] / sigmas
    return Logistic(rounded(weights[-1] - slopes @ means), dict(zip(names, map(rounded, slopes), strict=True)))
