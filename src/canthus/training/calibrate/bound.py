"""Fit the narrowest bound that holds in every family of differences, and that lets no large error be trusted.

It minimises the bound's mean logarithm, with a price on each pair's shortfall. A family's price rises until the bound
covers enough of it: that is dual ascent on the constraints.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from canthus.geometry.arrays import Floats
from canthus.model.calibration import BoundModel
from canthus.registration.result import Registration
from canthus.training.calibrate.records import Reading
from canthus.training.calibrate.regression import require, rounded

COVERAGE = 0.96  # above 95 %, since a family's next sample may be a little worse than this one
_FALSE_PASS_MM = 2.85  # likewise under the 3 mm that may never be trusted by default
_FALSE_PASS_PRICE = 600.0  # at a quarter of this, the fit accepts one for a narrower bound
# The signs that may have a factor, each with its least and its most. The fit's own radius has a part that is certain,
# so it is never narrowed. A moved nose is a length by which the pose itself is in doubt, and is so rare that a few
# pairs would otherwise set its factor. A symmetric shear is half of the slide that it stands for, whose square counts.
_FREE, _OF_A_MOVED_NOSE, _OF_A_SHEAR = (0.0, np.inf), (1.0, 4.0), (4.0, 4.0)
_OF_OWN_RADIUS = {"always": (1.0, np.inf)} | dict.fromkeys(
    ("unlike shape", "unexplained shape", "covering", "outer layer"), _FREE
)
_LEANINGS = ("leaning", *(f"leaning on {what}" for what in ("an expression", "a swelling", "the scale", "a warp")))
_ADDED_MM2 = {"moved nose": _OF_A_MOVED_NOSE, "shear": _OF_A_SHEAR} | dict.fromkeys(
    ("always", "images", "outer layer", "landmark excess", "bowl", *_LEANINGS), _FREE
)
_FEWEST_PAIRS, _FEWEST_OF_A_FAMILY = 50, 40
_ROUNDS = 40
_SOFTNESS = 0.03  # of the edge between inside and outside, in the logarithm


class Outcome(NamedTuple):
    groups: set[str]
    """The families and the kinds that the pair counts in."""
    reading: Reading


def fit_bound(outcomes: Sequence[Outcome]) -> BoundModel:
    require(len(outcomes), _FEWEST_PAIRS)
    terms = _terms([outcome.reading for outcome in outcomes])
    log_errors = np.log([outcome.reading.errors_mm for outcome in outcomes])
    memberships = _memberships(outcomes)
    ranges = np.array([*_OF_OWN_RADIUS.values(), *_ADDED_MM2.values()])

    factors: Floats = np.ones(terms.shape[2])
    prices = np.ones(memberships.shape[1])
    for _ in range(_ROUNDS):
        factors = _cheapest(terms, log_errors, memberships @ (prices / memberships.mean(axis=0)), factors, ranges)
        is_outside = expit((log_errors - np.log(terms @ factors) / 2) / _SOFTNESS)
        # A family must hold at the middle of the head, where the verdict is given, and over all targets.
        outside_shares = np.maximum(is_outside[:, 0] @ memberships, is_outside.mean(axis=1) @ memberships)
        prices *= np.clip(outside_shares / memberships.sum(axis=0) / (1 - COVERAGE), 0.3, 3) ** 0.7
    of_own_radius, added_mm2 = np.split(factors, [len(_OF_OWN_RADIUS)])
    return BoundModel(
        dict(zip(_OF_OWN_RADIUS, map(rounded, of_own_radius), strict=True)),
        dict(zip(_ADDED_MM2, map(rounded, added_mm2), strict=True)),
    )


def _terms(readings: Sequence[Reading]) -> Floats:
    """Return (pairs, targets, factors): the square of the bound is their sum, weighted by the factors."""
    radii_mm2 = np.square([reading.own_radii_mm for reading in readings])[:, :, None]
    of_own, added = (
        np.square([[reading.widening_signs[name] for name in some] for reading in readings])[:, None]
        for some in (_OF_OWN_RADIUS, _ADDED_MM2)
    )
    return np.concatenate([of_own * radii_mm2, added * np.ones_like(radii_mm2)], axis=2)


def _memberships(outcomes: Sequence[Outcome]) -> Floats:
    """Return (pairs, groups), of the group of all and of each that is large enough to say anything."""
    groups = sorted(set().union(*(outcome.groups for outcome in outcomes)))
    is_member = np.array([[True, *(group in outcome.groups for group in groups)] for outcome in outcomes], float)
    memberships: Floats = is_member[:, is_member.sum(axis=0) >= _FEWEST_OF_A_FAMILY]
    return memberships


def _cheapest(terms: Floats, log_errors: Floats, prices: Floats, start: Floats, ranges: Floats) -> Floats:
    """Return the factors of least cost, when a pair's shortfall at each target costs its price."""
    units = terms.mean(axis=(0, 1)) + 1e-9
    scaled = terms / units
    false_pass_prices = np.zeros_like(log_errors)
    false_pass_prices[:, 0] = _FALSE_PASS_PRICE * log_errors.shape[1] * (log_errors[:, 0] > np.log(_FALSE_PASS_MM))
    log_refusing = np.log(Registration.default_tolerance_mm) + 2 * _SOFTNESS

    def cost(scaled_factors: Floats) -> tuple[float, Floats]:
        squares_mm2 = scaled @ scaled_factors
        log_bounds = np.log(squares_mm2) / 2
        values, slopes = log_bounds.copy(), np.ones_like(log_bounds)
        for price, log_needed in ((prices[:, None], log_errors), (false_pass_prices, log_refusing)):
            shortfalls = (log_needed - log_bounds) / _SOFTNESS
            values += price * _SOFTNESS * np.logaddexp(0, shortfalls)
            slopes -= price * expit(shortfalls)
        return float(values.mean()), np.einsum("nt,ntk->k", slopes / (2 * squares_mm2), scaled) / values.size

    best = minimize(cost, start * units, jac=True, bounds=Bounds(*(ranges.T * units)), method="L-BFGS-B")
    factors: Floats = best.x / units
    return factors
