"""Tables 10 and 11, and Figure 8. The paper does not say if it found landmarks before the flip or after: we do both."""

from functools import partial
from typing import NamedTuple

import numpy as np

from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import move
from canthus.study.cache import Arrays, digest_of, stack_samples
from canthus.study.conditions import FLIP, Views
from canthus.study.experiments.statistics import mean, paired_family, percent, sd
from canthus.study.experiments.stress import CONDITION, DIRECT, PIPELINE, SUCCESS_DEG, SUCCESS_MM, stress_sample
from canthus.study.results import figures
from canthus.study.results.findings import Findings, Row, Table
from canthus.study.settings import TestingSettings
from canthus.study.study import EXPERTS, TITLES, Study

NETWORKS = (*EXPERTS, "2s-sgcn", "unified")
_STARTS = ("occlusion", "2s-sgcn", "unified", "dual")
_TIMINGS = {"before": "Landmarks found before the flip", "after": "Landmarks found after the flip"}
_COARSE_COLUMNS = ("Coarse rotation error (deg)", "Coarse translation error (mm)", "Pre-ICP RMSE (mm)")
_FINAL_RMSE_COLUMN = "Post-ICP RMSE (mm)"
_FINAL_COLUMNS = ("Post-ICP rotation error (deg)", "Post-ICP translation error (mm)", _FINAL_RMSE_COLUMN)


class _Errors(NamedTuple):
    """Each is (samples, trials)."""

    rotation_deg: Floats
    translation_mm: Floats
    rmse_mm: Floats


class _Scores(NamedTuple):
    """One method's errors, before ICP and after it."""

    coarse: _Errors
    final: _Errors

    @staticmethod
    def of(arrays: Arrays) -> "_Scores":
        """From `stress_sample`'s layout: (samples, trials, stage, error)."""
        coarse, final = np.moveaxis(arrays["errors"], (2, 3), (0, 1))
        return _Scores(_Errors(*coarse), _Errors(*final))

    @property
    def succeeded(self) -> Mask:
        return (self.final.rotation_deg < SUCCESS_DEG) & (self.final.translation_mm < SUCCESS_MM)

    @property
    def by_column(self) -> dict[str, Floats]:
        return dict(zip((*_COARSE_COLUMNS, *_FINAL_COLUMNS), (*self.coarse, *self.final), strict=True))


def _stress_test(study: Study) -> dict[str, Arrays]:
    """`stress_sample`'s arrays, with a leading axis of samples. Each start is cached for each sample as it ends."""
    before = study.landmarks_mm([*_STARTS, "truth"], CONDITION)
    after = study.landmarks_mm(_STARTS, CONDITION._replace(is_flipped=True))
    found_mm = {"truth": before["truth"]}
    for name in _STARTS:
        found_mm |= {f"{name} before": before[name], f"{name} after": move(FLIP, after[name])}
    testing, cache = study.settings.testing, study.cache
    starts = {name: digest_of([five_mm]) for name, five_mm in found_mm.items()}
    starts |= {DIRECT: DIRECT, PIPELINE: study.method("pipeline").key}

    def key(name: str, index: int) -> object:
        return ["stress", starts[name], study.views_key, testing.trials, testing.icp_points, index]

    known = {
        (name, index): arrays for name in starts for index in study.samples() if (arrays := cache.get(key(name, index)))
    }
    lacking = {index: [name for name in starts if (name, index) not in known] for index in study.samples()}
    if unfinished := [index for index, names in lacking.items() if names]:
        work = partial(_lacking_starts, study.views, testing, found_mm, lacking)
        for index, results in zip(unfinished, study.workers.map("Registering", work, unfinished), strict=True):
            known |= {(name, index): cache.put(key(name, index), arrays) for name, arrays in results.items()}
    return {name: stack_samples(known[name, index] for index in study.samples()) for name in starts}


def _lacking_starts(
    views: Views, settings: TestingSettings, found_mm: dict[str, Floats], lacking: dict[int, list[str]], index: int
) -> dict[str, Arrays]:
    return stress_sample(views, settings, found_mm, lacking[index], index)


def _row(scores: _Scores) -> dict[str, float]:
    row: dict[str, float] = {}
    for column in (*_COARSE_COLUMNS, _FINAL_RMSE_COLUMN):
        values = scores.by_column[column]
        row |= {column: mean(values), column.replace(" (", " SD ("): sd(values)}
    return row | {"ICP success (%)": percent(scores.succeeded)}


def registration(study: Study) -> Findings:
    arrays = _stress_test(study)
    starts = {timing: {TITLES[name]: _Scores.of(arrays[f"{name} {timing}"]) for name in _STARTS} for timing in _TIMINGS}
    references = {"Direct ICP": _Scores.of(arrays[DIRECT]), "Reference landmarks": _Scores.of(arrays["truth"])}

    pipeline, is_trusted = _Scores.of(arrays[PIPELINE]), arrays[PIPELINE]["trusted"][:, None]
    pipeline_row: Row = _row(pipeline) | {
        "Trusted (%)": percent(is_trusted),
        "Trusted, failed (%)": percent(is_trusted & ~pipeline.succeeded),
    }
    tables: dict[str, Table] = {
        "10": {title: _row(scores) for title, scores in (references | starts["before"]).items()},
        "10b": {**{title: _row(scores) for title, scores in starts["after"].items()}, TITLES["pipeline"]: pipeline_row},
    }
    coarse_errors = {
        _TIMINGS[timing]: {
            title: np.column_stack([errors.ravel() for errors in scores.coarse]) for title, scores in methods.items()
        }
        for timing, methods in starts.items()
    }
    return Findings(tables, {"8": figures.coarse_errors(_COARSE_COLUMNS, coarse_errors)})


def paired_comparisons(study: Study) -> Findings:
    """How much lower the dual expert's errors are than two rivals', sample by sample."""
    arrays, tables = _stress_test(study), {}
    for number, timing in zip(("11", "11b"), _TIMINGS, strict=True):
        dual = _Scores.of(arrays[f"dual {timing}"]).by_column
        improvements = {
            f"{TITLES[rival]}: {column}": (errors - dual[column]).mean(axis=1)
            for rival in ("unified", "occlusion")
            for column, errors in _Scores.of(arrays[f"{rival} {timing}"]).by_column.items()
        }
        tables[number] = paired_family(improvements, study.settings)
    return Findings(tables)
