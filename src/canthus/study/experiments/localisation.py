"""Tables 1 and 5, and Figures 4 and 5: error by loss, landmark and visibility."""

import numpy as np
from matplotlib.figure import Figure

from canthus.datasets.corpus import Split
from canthus.datasets.protocol import LOSSES
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import lengths
from canthus.study.experiments.statistics import interval, mean, median, paired_family, percent, percent_failed, sd
from canthus.study.networks.designs import CANDIDATES, COMPARED
from canthus.study.networks.tasks import typical_five_mm
from canthus.study.results import figures
from canthus.study.results.findings import Findings, Row, Table
from canthus.study.study import PRIMARY, TITLES, Study

_METHODS = ("2s-sgcn-100", "pointnet2-100", *COMPARED, "dual", "shipped", "pipeline", "finder-pipeline")
_PLOTTED = (*COMPARED, "dual", "shipped", "pipeline")
_PICTURED = ("2s-sgcn", "clean", "unified", "occlusion", "dual")
_LANDMARK_TITLES = (
    "Right outer canthus",
    "Left outer canthus",
    "Nasal tip",
    "Right lower nasolabial fold point",
    "Left lower nasolabial fold point",
)


def _summary(at_each_loss_mm: Floats) -> Row:
    whole, some, half = at_each_loss_mm
    return {
        "0% mean (mm)": mean(whole),
        "0% SD (mm)": sd(whole),
        "30% mean (mm)": mean(some),
        "30% SD (mm)": sd(some),
        "30% median (mm)": median(some),
        "50% mean (mm)": mean(half),
        "50% SD (mm)": sd(half),
        "50% median (mm)": median(half),
        "50% over 6 mm (%)": percent_failed(half),
        "Refused (%)": percent(np.isnan(at_each_loss_mm)),
    }


def _cases(study: Study, errors_mm: dict[str, Floats]) -> Figure:
    """At 30 % loss: the sample of the final method's median error, and that of its largest gain on the Clean expert."""
    final_mm, clean_mm = (errors_mm[name][1].mean(axis=1) for name in ("dual", "clean"))
    chosen = {"Typical": np.argsort(final_mm)[len(final_mm) // 2], "Recovery": np.argmax(clean_mm - final_mm)}
    landmarks_mm, visible = study.landmarks_mm(_PICTURED, PRIMARY[1]), study.visible(PRIMARY[1])
    return figures.cases(
        {
            label: (
                study.views.of(Split.TEST, int(index), PRIMARY[1]),
                visible[index],
                {TITLES[name]: landmarks_mm[name][index] for name in _PICTURED},
            )
            for label, index in chosen.items()
        }
    )


def _mixes(study: Study) -> Table:
    table: dict[str, Row] = {}
    for rival, candidates in CANDIDATES.items():
        best = study.best_candidate(rival)
        for name, errors_mm in study.validation_errors_mm(list(candidates)).items():
            by_level = {f"{loss:.0%} (mm)": error_mm for loss, error_mm in zip(LOSSES, errors_mm, strict=True)}
            table[TITLES[name]] = by_level | {"All (mm)": errors_mm.mean(), "Chosen": "yes" if name == best else ""}
    return table


def by_loss(study: Study) -> Findings:
    each = [study.errors_mm(_METHODS, condition) for condition in PRIMARY]
    errors_mm = {name: np.stack([errors[name] for errors in each]) for name in _METHODS}
    truth_mm = np.stack([study.landmarks_mm(["truth"], condition)["truth"] for condition in PRIMARY])
    table = {TITLES[name]: _summary(errors) for name, errors in errors_mm.items()}
    table["Mean landmarks, without looking"] = _summary(lengths(truth_mm - typical_five_mm(study.corpus)))

    def against(*rivals: str) -> Table:
        improvements_mm = {
            f"{TITLES[rival]}, {loss:.0%} (mm)": (errors[rival] - errors["dual"]).mean(axis=1)
            for loss, errors in zip(LOSSES[1:], each[1:], strict=True)
            for rival in rivals
        }
        return paired_family(improvements_mm, study.settings)

    curves = {
        TITLES[name]: np.array([(mean(errors), *interval(errors.mean(axis=1), study.settings)) for errors in at_each])
        for name, at_each in errors_mm.items()
        if name in _PLOTTED
    }
    return Findings(
        {"1": table, "1b": against("unified", "occlusion"), "1c": against("unified-double"), "1d": _mixes(study)},
        {"4": _cases(study, errors_mm), "5": figures.error_by_loss(LOSSES, curves)},
    )


def _by_visibility(loss: float, errors_mm: Floats, visible: Mask) -> dict[str, float]:
    return {
        f"{loss:.0%} mean (mm)": mean(errors_mm),
        f"{loss:.0%} SD (mm)": sd(errors_mm),
        f"{loss:.0%} visible (mm)": mean(errors_mm[visible]),
        f"{loss:.0%} missing (mm)": mean(errors_mm[~visible]),
    }


def by_landmark(study: Study) -> Findings:
    columns = {title: [index] for index, title in enumerate(_LANDMARK_TITLES)} | {"All landmarks": list(range(5))}
    table: dict[str, dict[str, float]] = {}
    for condition in PRIMARY[1:]:
        errors_mm, visible = study.errors_mm(["dual", "pipeline"], condition), study.visible(condition)
        for name, suffix in (("dual", ""), ("pipeline", ", full pipeline")):
            for title, marks in columns.items():
                cells = _by_visibility(condition.share, errors_mm[name][:, marks], visible[:, marks])
                table.setdefault(title + suffix, {}).update(cells)
    return Findings({"5": table})
