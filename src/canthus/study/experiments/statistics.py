"""Summaries, paired comparisons and calibration (section 2.5)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import stats
from statsmodels.stats.multitest import multipletests

from canthus.geometry.arrays import Floats, Mask
from canthus.study.settings import StudySettings
from canthus.synthetic.seeds import Stream
from canthus.training.bundle.gate import FAILURE_MM

CALIBRATION_BINS = 10


def _answered(values: Floats) -> Floats:
    """Flattened, without refusals. If nothing is left, a lone NaN, whose every summary is NaN."""
    finite = values[np.isfinite(values)]
    return finite if finite.size else np.full(1, np.nan)


def mean(values: Floats) -> float:
    return float(_answered(values).mean())


def sd(values: Floats) -> float:
    return float(_answered(values).std(ddof=1)) if _answered(values).size > 1 else np.nan


def median(values: Floats) -> float:
    return float(np.median(_answered(values)))


def percent(is_true: Mask) -> float:
    return 100 * float(np.mean(is_true))


def percent_failed(errors_mm: Floats) -> float:
    """Above 6 mm, or refused."""
    return percent(~(errors_mm <= FAILURE_MM))


def interval(per_sample: Floats, settings: StudySettings) -> tuple[float, float]:
    """The percentile bootstrap's 95 % interval for the mean."""
    if len(values := _answered(per_sample)) < 2:
        return np.nan, np.nan
    rng, resamples = Stream.BOOTSTRAP.rng(settings.seed), settings.testing.interval_resamples
    result = stats.bootstrap((values,), np.mean, n_resamples=resamples, batch=1000, method="percentile", rng=rng)
    return float(result.confidence_interval.low), float(result.confidence_interval.high)


def paired_family(improvements: Mapping[str, Floats], settings: StudySettings) -> dict[str, dict[str, float]]:
    """Table rows for one family of comparisons, from one paired difference for each sample."""
    raw = [stats.wilcoxon(values).pvalue if values.any() else 1.0 for values in improvements.values()]
    return {
        label: {
            "Mean improvement": mean(values),
            **dict(zip(("95% CI low", "95% CI high"), interval(values, settings), strict=True)),
            "Final better (%)": percent(values > 0),
            "Holm p": float(adjusted),
        }
        for (label, values), adjusted in zip(improvements.items(), multipletests(raw, method="holm")[1], strict=True)
    }


class Calibration(NamedTuple):
    """Over those of the equal-width bins of probability that are not empty."""

    predicted: Floats
    observed: Floats
    counts: Floats

    @property
    def expected_error(self) -> float:
        return float(np.average(np.abs(self.predicted - self.observed), weights=self.counts))


def calibration(probabilities: Floats, is_true: Mask) -> Calibration:
    counts, predicted, observed = (
        np.histogram(probabilities, CALIBRATION_BINS, (0, 1), weights=weights)[0]
        for weights in (np.ones_like(probabilities), probabilities, is_true.astype(float))
    )
    used = counts > 0
    return Calibration(predicted[used] / counts[used], observed[used] / counts[used], counts[used])


def risk_by_coverage(doubts: Floats, errors_mm: Floats) -> tuple[Floats, Floats]:
    """The share of predictions kept, the least doubted first, and their mean error."""
    kept = np.arange(len(doubts)) + 1.0
    return kept / len(doubts), np.cumsum(errors_mm[np.argsort(doubts, kind="stable")]) / kept
