"""Tables 2 to 4, and Figures 6 and S3: the gate, the search, other strategies, and the reliability outputs."""

import numpy as np
from matplotlib.figure import Figure
from msgspec.structs import replace
from scipy.stats import spearmanr
from sklearn import metrics

from canthus.datasets.corpus import Split
from canthus.datasets.protocol import LOSSES
from canthus.detection.experts.fusion import Predictions, fuse, gate_is_open
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths
from canthus.landmarks import FIVE
from canthus.model.settings import FusionSettings
from canthus.study.experiments.statistics import calibration, mean, percent, risk_by_coverage
from canthus.study.experiments.strategies import fit_strategies, oracle
from canthus.study.results import figures
from canthus.study.results.findings import Findings, Row, Table
from canthus.study.study import PRIMARY, TITLES, Study
from canthus.synthetic.seeds import Stream
from canthus.training.bundle.gate import (
    FAILURE_MM,
    RESIDUAL_REACHES_MM,
    RESIDUAL_SHARES,
    RESIDUALS,
    residual_rule,
)


def _by_loss(errors_mm: Floats) -> Row:
    row = {f"{loss:.0%} (mm)": mean(errors) for loss, errors in zip(LOSSES, errors_mm, strict=True)}
    return row | {"All (mm)": float(np.mean(list(row.values())))}


def _residual_of(settings: FusionSettings) -> FusionSettings:
    return residual_rule(settings.residual_share, settings.residual_reach_mm, settings.excluded_landmark)


def _told_the_loss(predictions: Predictions, residual: FusionSettings) -> Floats:
    """The protocol-stratified rule: the Clean expert on complete faces, and the residual on the others."""
    return np.concatenate([predictions.clean_mm[:1], fuse(predictions, residual)[1:]])


def resampled_choices(errors_mm: Floats, resamples: int, rng: np.random.Generator) -> list[int]:
    """Which of (candidates, losses, samples, 5) the search takes in each bootstrap resample of the samples."""
    means_mm, failures = errors_mm.mean(axis=(1, 3)), (errors_mm > FAILURE_MM).mean(axis=(1, 3))
    draws = rng.integers(errors_mm.shape[2], size=(resamples, errors_mm.shape[2]))
    return [int(np.lexsort((failures[:, draw].mean(axis=1), means_mm[:, draw].mean(axis=1)))[0]) for draw in draws]


def _search(study: Study) -> tuple[Table, Figure]:
    validation, truth_mm = study.experts_at_each_loss(Split.VALIDATION)
    errors_mm = {residual: lengths(fuse(validation, residual) - truth_mm)[1:] for residual in RESIDUALS}
    chosen, resamples = study.fusion, study.settings.testing.search_resamples
    choices = resampled_choices(
        np.array(list(errors_mm.values())), resamples, Stream.BOOTSTRAP.rng(study.settings.seed)
    )
    row: Row = {
        "Residual weight": chosen.residual_share,
        "Discrepancy threshold (mm)": chosen.residual_reach_mm,
        "Excluded landmark": "none" if chosen.excluded_landmark is None else FIVE[chosen.excluded_landmark],
        "Resamples that agree": choices.count(RESIDUALS.index(_residual_of(chosen))),
        "Resamples": resamples,
        "Least visibility": chosen.least_visibility,
        "Most discrepancy (mm)": chosen.most_discrepancy_mm,
        "Most sigma": chosen.most_sigma,
    }
    grids_mm = np.array(
        [
            [errors_mm[residual_rule(share, reach_mm, chosen.excluded_landmark)] for reach_mm in RESIDUAL_REACHES_MM]
            for share in RESIDUAL_SHARES
        ]
    ).mean(axis=(3, 4))
    panels = {f"{loss:.0%} lost": grids_mm[..., level] for level, loss in enumerate(LOSSES[1:])}
    return {"Selected": row}, figures.sensitivity(RESIDUAL_SHARES, RESIDUAL_REACHES_MM, panels)


def gate_and_search(study: Study) -> Findings:
    test, truth_mm = study.experts_at_each_loss(Split.TEST)
    papers_residual = replace(study.fusion, residual_share=0.8, residual_reach_mm=7.5, excluded_landmark=2)
    rules_mm = {
        "Original protocol-stratified rule": _told_the_loss(test, residual_rule(0.4, 3.0, None)),
        "Validation-selected protocol-stratified rule": _told_the_loss(test, _residual_of(study.fusion)),
        "Final automatic gate + selected residual": fuse(test, study.fusion),
        "Final automatic gate + the paper's residual": fuse(test, papers_residual),
    }
    is_open = gate_is_open(test, study.fusion)
    rates = {f"{loss:.0%} (%)": percent(opened) for loss, opened in zip(LOSSES, is_open, strict=True)}
    rates["Agrees with the protocol (%)"] = percent(is_open == (np.array(LOSSES) == 0)[:, None])
    table = {title: _by_loss(lengths(found_mm - truth_mm)) for title, found_mm in rules_mm.items()}
    selected, sensitivity = _search(study)
    return Findings({"2": table, "2b": {"Gate open": rates}, "2c": selected}, {"6": sensitivity})


def other_strategies(study: Study) -> Findings:
    def rows(*names: str) -> dict[str, Row]:
        each = [study.errors_mm(names, condition) for condition in PRIMARY]
        return {TITLES[name]: _by_loss(np.array([errors[name] for errors in each])) for name in names}

    test, truth_mm = study.experts_at_each_loss(Split.TEST)
    table = rows("unified", "occlusion")
    for title, strategy in fit_strategies(*study.experts_at_each_loss(Split.VALIDATION)).items():
        table[title] = _by_loss(lengths(strategy(test) - truth_mm))
    table |= rows("dual") | {"Best-expert oracle": _by_loss(lengths(oracle(test, truth_mm) - truth_mm))}
    return Findings({"3": table | rows("pipeline")})


def reliability(study: Study) -> Findings:
    each = [study.answers(["occlusion", "truth"], condition) for condition in PRIMARY]

    def pooled(method: str, output: str) -> Floats:
        return np.concatenate([np.concatenate(answers[method][output]) for answers in each])

    visible, visibility = pooled("truth", "visible").astype(bool), pooled("occlusion", "visibility")
    sigma, errors_mm = (
        pooled("occlusion", "sigma"),
        lengths(pooled("occlusion", "five_mm") - pooled("truth", "five_mm")),
    )
    bins = calibration(visibility, visible)
    row = {
        "Accuracy (%)": percent((visibility >= 0.5) == visible),
        "Balanced accuracy (%)": 100 * metrics.balanced_accuracy_score(visible, visibility >= 0.5),
        "AUROC": metrics.roc_auc_score(visible, visibility),
        "AUPRC": metrics.average_precision_score(visible, visibility),
        "Brier": metrics.brier_score_loss(visible, visibility),
        "ECE": bins.expected_error,
        "Spearman": float(spearmanr(sigma, errors_mm).statistic),
    }
    doubts = {"By sigma": sigma, "By visibility": -visibility, "By the true error": errors_mm}
    risks = {label: risk_by_coverage(doubt, errors_mm) for label, doubt in doubts.items()}
    return Findings({"4": {TITLES["occlusion"]: row}}, {"S3": figures.reliability(bins, risks)})
