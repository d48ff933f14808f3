"""The paper's claims, each as a test on the tables. A claim has held only if it does for every training seed."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple

from canthus.study.results.findings import Findings, Row, Table
from canthus.study.study import TITLES

Tables = Mapping[str, Table]
Figure = Callable[[Tables], float]

_DUAL, _CLEAN, _UNIFIED, _OCCLUSION = (TITLES[name] for name in ("dual", "clean", "unified", "occlusion"))
_DOUBLE = TITLES["unified-double"]
_PAPERS_CHOICE = {"Residual weight": 0.8, "Discrepancy threshold (mm)": 7.5, "Excluded landmark": "nasal_tip"}
_COARSE_ERRORS = ("Coarse rotation error (deg)", "Coarse translation error (mm)")


class Claim(NamedTuple):
    statement: str
    measure: str
    figure: Figure
    side: Literal["over", "under"]
    limit: float

    def holds(self, figure: float) -> bool:
        return figure > self.limit if self.side == "over" else figure < self.limit


def _cell(number: str, row: str, column: str) -> Figure:
    return lambda tables: float(tables[number][row][column])


def _least(figures: Iterable[Figure]) -> Figure:
    figures = list(figures)
    return lambda tables: min(figure(tables) for figure in figures)


def _difference(first: Figure, second: Figure) -> Figure:
    return lambda tables: first(tables) - second(tables)


def _ratio(first: Figure, second: Figure) -> Figure:
    return lambda tables: first(tables) / second(tables)


def _beats_under_loss(statement: str, number: str, rival: str) -> Claim:
    lower_ends = (_cell(number, f"{rival}, {loss} (mm)", "95% CI low") for loss in ("30%", "50%"))
    return Claim(statement, f"Table {number}: the lower of the intervals' low ends, mm", _least(lower_ends), "over", 0)


def _aligns_better(rival: str) -> Claim:
    lower_ends = (_cell("11", f"{rival}: {error}", "95% CI low") for error in _COARSE_ERRORS)
    measure = "Table 11: the lower of the intervals' low ends, for rotation and translation"
    return Claim(f"Its coarse alignment beats that of {rival}", measure, _least(lower_ends), "over", 0)


def _helps(part: str, ablation: str) -> Claim:
    costs = (
        _difference(_cell("7", TITLES[ablation], column), _cell("7", "Full model", column))
        for column in ("30% mean (mm)", "50% mean (mm)")
    )
    return Claim(f"{part} helps", "Table 7: the lesser cost of leaving it out, mm", _least(costs), "over", 0)


def _rescues(timing: str, number: str) -> Claim:
    statement = f"Landmarks found {timing} the flip rescue ICP"
    return Claim(statement, f"Table {number}: ICP success, %", _cell(number, _DUAL, "ICP success (%)"), "over", 95)


def _best_strategy(*titles: str) -> Figure:
    return _least(_cell("3", title, "All (mm)") for title in titles)


def _agreement_with_the_papers_choice(tables: Tables) -> float:
    chosen = tables["2c"]["Selected"]
    if any(chosen[column] != value for column, value in _PAPERS_CHOICE.items()):
        return 0.0
    return 100 * float(chosen["Resamples that agree"]) / float(chosen["Resamples"])


def _margin_of_the_hardest(tables: Tables) -> float:
    right_eye, left_eye, *others = [float(row["50% mean (mm)"]) for row in tables["5"].values()][:5]
    return min(others) - max(right_eye, left_eye)


def _spread_over_densities(tables: Tables) -> float:
    rows = [row for label, row in tables["9"].items() if label.endswith("points")]
    by_loss = ([float(row[column]) for row in rows] for column in ("0% (mm)", "30% (mm)", "50% (mm)"))
    return max(max(errors_mm, default=1) / min(errors_mm, default=1) for errors_mm in by_loss)


def _spread_after_icp(tables: Tables) -> float:
    rmses_mm = [float(tables["10"][title]["Post-ICP RMSE (mm)"]) for title in (_DUAL, _UNIFIED, _OCCLUSION)]
    return max(rmses_mm) - min(rmses_mm)


# The paper gives no limits for its claims. These are ours, and its own tables pass them.
CLAIMS = (
    _beats_under_loss("The dual expert beats Unified OASR under loss", "1b", _UNIFIED),
    _beats_under_loss("It does so when that has both experts' budget", "1c", _DOUBLE),
    _beats_under_loss("It beats the Occlusion expert under loss", "1b", _OCCLUSION),
    Claim(
        "It keeps the Clean expert's accuracy on complete faces",
        "Table 1: its error over the Clean expert's",
        _ratio(_cell("1", _DUAL, "0% mean (mm)"), _cell("1", _CLEAN, "0% mean (mm)")),
        "under",
        1.05,
    ),
    Claim(
        "Networks trained on complete faces break down under loss",
        "Table 1: the least growth of error from 0 to 30 % loss",
        _least(
            _ratio(_cell("1", TITLES[name], "30% mean (mm)"), _cell("1", TITLES[name], "0% mean (mm)"))
            for name in ("clean", "2s-sgcn-100", "pointnet2-100")
        ),
        "over",
        3,
    ),
    Claim(
        "The gate does as well as being told the loss",
        "Table 2: its error over that rule's",
        _ratio(
            _cell("2", "Final automatic gate + selected residual", "All (mm)"),
            _cell("2", "Validation-selected protocol-stratified rule", "All (mm)"),
        ),
        "under",
        1.02,
    ),
    Claim(
        "The search stably picks 0.8, 7.5 mm and no correction of the nose",
        "Table 2c: the resamples that agree, %, or 0 if it picks otherwise",
        _agreement_with_the_papers_choice,
        "over",
        90,
    ),
    Claim(
        "Averaging, visibility routing and uncertainty weighting are poor",
        "Table 3: the best one's error over the dual expert's",
        _ratio(
            _best_strategy("Simple average", "Visibility hard routing", "Uncertainty-weighted soft fusion"),
            _best_strategy(_DUAL),
        ),
        "over",
        1.1,
    ),
    Claim(
        "The fixed rule beats the learned gates",
        "Table 3: the best one's error less the dual expert's, mm",
        _difference(
            _best_strategy(
                "Uncertainty-only learned hard router",
                "Learned residual gate",
                "Learned MoE soft router",
                "Learned MoE hard router",
            ),
            _best_strategy(_DUAL),
        ),
        "over",
        0,
    ),
    Claim(
        "Visibility is predicted accurately", "Table 4: accuracy, %", _cell("4", _OCCLUSION, "Accuracy (%)"), "over", 95
    ),
    Claim("Sigma says little of the error", "Table 4: Spearman", _cell("4", _OCCLUSION, "Spearman"), "under", 0.3),
    Claim(
        "The nose and nasolabial points are hardest at 50 % loss",
        "Table 5: the best of them less the worse canthus, mm",
        _margin_of_the_hardest,
        "over",
        0,
    ),
    Claim(
        "It beats Unified OASR under nearly every structured corruption",
        "Table 6: the fewer wins, of 12",
        _least(_cell("6", share, "Final wins, of 12") for share in ("30%", "50%")),
        "over",
        9,
    ),
    _helps("The prior branch", "no-prior"),
    _helps("Emphasis on missing landmarks", "no-emphasis"),
    _helps("The structural term", "no-structure"),
    Claim(
        "Visibility needs its own supervision",
        "Table 7: the points of accuracy lost without it",
        _difference(
            _cell("7", "Full model", "30% visibility accuracy (%)"),
            _cell("7", TITLES["no-visibility"], "30% visibility accuracy (%)"),
        ),
        "over",
        10,
    ),
    Claim(
        "Two experts cost well under twice the time of one network",
        "Table 8: their latency over Unified OASR's",
        _ratio(_cell("8", "Dual expert (sequential)", "Mean latency (ms)"), _cell("8", _UNIFIED, "Mean latency (ms)")),
        "under",
        1.75,
    ),
    Claim(
        "Point density does not matter",
        "Table 9: the worst density's error over the best's",
        _spread_over_densities,
        "under",
        1.05,
    ),
    _rescues("before", "10"),
    _rescues("after", "10b"),
    _aligns_better(_UNIFIED),
    _aligns_better(_OCCLUSION),
    Claim("After ICP, the good starts are alike", "Table 10: the range of RMSE, mm", _spread_after_icp, "under", 0.02),
)


def _verdict(held: list[bool]) -> str:
    if all(held):
        return "Held"
    return f"Held for only {sum(held)} of {len(held)} seeds" if any(held) else "Did not hold"


def judge_claims(tables_by_seed: Mapping[int, Tables]) -> Findings:
    table: dict[str, Row] = {}
    for claim in CLAIMS:
        figures = {f"Seed {seed}": claim.figure(tables) for seed, tables in tables_by_seed.items()}
        table[claim.statement] = {
            "Verdict": _verdict([claim.holds(figure) for figure in figures.values()]),
            "Measure": claim.measure,
            "Holds if": f"{claim.side} {claim.limit:g}",
            **figures,
        }
    return Findings({"claims": table})
