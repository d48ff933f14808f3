"""Fit when a scalp is bare, when two scans are of one person, and then the bound of the pairs that pass."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from canthus.model.calibration import Calibration, Logistic, VerdictLimits
from canthus.synthetic.captures import WRONG_GEOMETRY
from canthus.training.calibrate.bound import Outcome, fit_bound
from canthus.training.calibrate.records import Reading, Record, is_scalp_bare
from canthus.training.calibrate.regression import fit_logistic, require, rounded

_RIGHT_WITHIN_MM = 3.0
_TAIL_CASES = 30
_STRANGERS_PER_FALSE_PASS = 8_000  # of the calibration's mix, in which half are look-alikes
_ACCUSED_SHARE = 0.005  # of right pairs
_IDENTITY_RIDGE = 3.0  # its signs are many, and overlap
_CALLED_MIRRORED_SHARE = 0.01  # of right pairs; kept high, since a mirror image that passes is the worse fault
_LEAST_MIRRORED_LOG_ODDS = 3.0  # odds of 20 to 1, which chance seldom gives a symmetric face
_RARE_SHARE, _RARE_MARGIN = 0.002, 1.25  # a limit lies so far beyond what so few right pairs reach


def with_verdict(calibration: Calibration, records: Sequence[Record]) -> Calibration:
    own = [record for record in records if record.relation == "one person"]
    tried = [(record.scalp_signs, is_scalp_bare(record.families)) for record in own if record.scalp_signs]
    bare_scalp = fit_logistic([signs for signs, _ in tried], [is_bare for _, is_bare in tried])
    limits = _limits(records, bare_scalp)
    # With --same-person, all of these are given a bound.
    outcomes = [
        Outcome({record.kinds, *record.families}, record.kept(bare_scalp))
        for record in own
        if _passes(record.kept(bare_scalp), limits)
        and (record.mirror_log_odds or 0) <= limits.mirrored_log_odds
        and WRONG_GEOMETRY not in record.families
    ]
    return replace(calibration, bare_scalp=bare_scalp, verdict=limits, bound=fit_bound(outcomes))


def _limits(records: Sequence[Record], bare_scalp: Logistic) -> VerdictLimits:
    right = [r for r in records if r.relation == "one person" and r.kept(bare_scalp).errors_mm[0] < _RIGHT_WITHIN_MM]
    own = [record.kept(bare_scalp) for record in right]
    others = [record.kept(bare_scalp) for record in records if record.relation in ("stranger", "look-alike")]
    same_person = fit_logistic(
        [one.identity_signs for one in own + others], [True] * len(own) + [False] * len(others), _IDENTITY_RIDGE
    )
    of_own, of_others = ([same_person.log_odds(one.identity_signs) for one in some] for some in (own, others))
    # A pair whose mirror image was plainly worse has no odds, and counts at the end that no quantile here looks at.
    unmirrored = [-np.inf if record.mirror_log_odds is None else record.mirror_log_odds for record in right]
    mirrored_log_odds = np.quantile(unmirrored, 1 - _CALLED_MIRRORED_SHARE, method="higher")
    return VerdictLimits(
        same_person=same_person,
        least_same_person_log_odds=rounded(_beyond_the_tail(of_others)),
        other_person_log_odds=rounded(np.quantile(of_own, _ACCUSED_SHARE)),
        mirrored_log_odds=rounded(max(mirrored_log_odds, _LEAST_MIRRORED_LOG_ODDS)),
        most_scale_error=_beyond_the_rare([abs(one.scale - 1) for one in own]),
        most_skin_offset_mm=_beyond_the_rare([abs(one.skin_offset_mm) for one in own]),
        most_landmark_excess=_beyond_the_rare([one.landmark_excess for one in own]),
    )


def _beyond_the_tail(log_odds: Sequence[float]) -> float:
    """Return what one stranger in very many reaches, from an exponential fitted to the highest, and at least those."""
    require(len(log_odds), _TAIL_CASES + 1)
    *tail, threshold = np.sort(log_odds)[::-1][: _TAIL_CASES + 1]
    rarity = np.log(_TAIL_CASES * _STRANGERS_PER_FALSE_PASS / len(log_odds))
    return float(max(threshold + (np.mean(tail) - threshold) * rarity, tail[0]))


def _beyond_the_rare(values: Sequence[float]) -> float:
    return rounded(_RARE_MARGIN * np.quantile(values, 1 - _RARE_SHARE))


def _passes(reading: Reading, limits: VerdictLimits) -> bool:
    return (
        abs(reading.scale - 1) <= limits.most_scale_error
        and abs(reading.skin_offset_mm) <= limits.most_skin_offset_mm
        and reading.landmark_excess <= limits.most_landmark_excess
    )
