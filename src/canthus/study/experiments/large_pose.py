"""Tables 10 and 11, and Figure 8. The paper does not say if it found landmarks before the flip or after: we do both."""

from functools import partial

import numpy as np

from canthus.datasets.corpus import Split
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import move
from canthus.study.cache import Arrays, digest_of, stacked
from canthus.study.conditions import FLIP
from canthus.study.experiments.statistics import mean, paired_family, percent, sd
from canthus.study.experiments.stress import CONDITION, DIRECT, PIPELINE, SUCCESS_DEG, SUCCESS_MM, stress_sample
from canthus.study.results import figures
from canthus.study.results.findings import Findings, Row, Table
from canthus.study.study import EXPERTS, TITLES, Study

NETWORKS = (*EXPERTS, "2s-sgcn", "unified")
_STARTS = ("occlusion", "2s-sgcn", "unified", "dual")
_WAYS = {"before": "Landmarks found before the flip", "after": "Landmarks found after the flip"}
_COARSE = ("Coarse rotation error (deg)", "Coarse translation error (mm)", "Pre-ICP RMSE (mm)")
_FINAL = ("Post-ICP rotation error (deg)", "Post-ICP translation error (mm)", "Post-ICP RMSE (mm)")


def _scores(study: Study) -> Arrays:
    """`stress_sample`'s arrays, with a leading axis of samples."""
    before = study.landmarks_mm([*_STARTS, "truth"], CONDITION)
    after = study.landmarks_mm(_STARTS, CONDITION._replace(is_flipped=True))
    found_mm = {"truth": before["truth"]}
    for name in _STARTS:
        found_mm |= {f"{name} before": before[name], f"{name} after": move(FLIP, after[name])}
    testing = study.settings.testing
    inputs = [study.views_key, Split.TEST, digest_of(found_mm.values()), study.method("pipeline").key]
    work = partial(stress_sample, study.views, testing, found_mm)
    return study.cache.remembered(
        ["stress", *inputs, testing.trials, testing.icp_points],
        lambda: stacked(study.workers.map("Registering", work, study.samples())),
    )


def _succeeded(scores: Floats) -> Mask:
    return (scores[..., 1, 0] < SUCCESS_DEG) & (scores[..., 1, 1] < SUCCESS_MM)


def _row(scores: Floats) -> dict[str, float]:
    """From (samples, trials, 2, 3)."""
    columns = dict(zip(_COARSE, np.moveaxis(scores[..., 0, :], -1, 0), strict=True)) | {_FINAL[2]: scores[..., 1, 2]}
    row: dict[str, float] = {}
    for column, values in columns.items():
        row |= {column: mean(values), column.replace(" (", " SD ("): sd(values)}
    return row | {"ICP success (%)": percent(_succeeded(scores))}


def registration(study: Study) -> Findings:
    scores = _scores(study)
    trusted = scores["trusted"][:, None]
    verdicts = {
        "Trusted (%)": percent(trusted),
        "Trusted, failed (%)": percent(trusted & ~_succeeded(scores[PIPELINE])),
    }
    before, after = ({TITLES[name]: scores[f"{name} {way}"] for name in _STARTS} for way in _WAYS)
    every = {"Direct ICP": scores[DIRECT], "Reference landmarks": scores["truth"]} | before
    pipeline: dict[str, Row] = {TITLES["pipeline"]: _row(scores[PIPELINE]) | verdicts}
    bars = {
        way: {title: values[..., 0, :].reshape(-1, 3) for title, values in methods.items()}
        for way, methods in zip(_WAYS.values(), (before, after), strict=True)
    }
    tables: dict[str, Table] = {
        "10": {title: _row(values) for title, values in every.items()},
        "10b": {**{title: _row(values) for title, values in after.items()}, **pipeline},
    }
    return Findings(tables, {"8": figures.coarse_errors(_COARSE, bars)})


def paired_comparisons(study: Study) -> Findings:
    scores, tables = _scores(study), {}
    for number, way in zip(("11", "11b"), _WAYS, strict=True):
        improvements = {}
        for rival in ("unified", "occlusion"):
            per_sample = (scores[f"{rival} {way}"] - scores[f"dual {way}"]).mean(axis=1).reshape(-1, 6)
            for metric, values in zip((*_COARSE, *_FINAL), per_sample.T, strict=True):
                improvements[f"{TITLES[rival]}: {metric}"] = values
        tables[number] = paired_family(improvements, study.settings)
    return Findings(tables)
