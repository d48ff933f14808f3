"""Tables 6, 7 and 9, and Figure 7: structured corruption, ablations and point density."""

import numpy as np

from canthus.datasets.corruptions import PATTERNS, STRUCTURED
from canthus.datasets.protocol import LOSSES
from canthus.geometry.arrays import Floats
from canthus.study.conditions import Condition
from canthus.study.experiments.statistics import mean, percent, percent_failed, sd
from canthus.study.networks.designs import ABLATIONS
from canthus.study.results import figures
from canthus.study.results.findings import Findings, Row
from canthus.study.study import PRIMARY, TITLES, Study

_COLUMNS = {"dual": "Final", "unified": "Unified OASR", "pipeline": "Full pipeline"}


def _under_each_pattern(study: Study, share: float) -> dict[str, list[Floats]]:
    each = [
        study.errors_mm(["dual", "unified"], Condition(share, pattern))
        | study.errors_mm(["pipeline"], Condition(share, pattern), study.pipeline_samples(turn))
        for turn, pattern in enumerate(STRUCTURED)
    ]
    return {name: [errors[name] for errors in each] for name in _COLUMNS}


def structured_corruption(study: Study) -> Findings:
    titles = [PATTERNS[pattern].title for pattern in STRUCTURED]
    summary: dict[str, Row] = {}
    detail: dict[str, dict[str, float]] = {title: {} for title in titles}
    panels = {}
    for share in LOSSES[1:]:
        errors_mm = _under_each_pattern(study, share)
        means_mm = {name: [mean(errors) for errors in each] for name, each in errors_mm.items()}
        pipeline_mm = np.concatenate(errors_mm["pipeline"])
        summary[f"{share:.0%}"] = {
            "Final (mm)": float(np.mean(means_mm["dual"])),
            "Unified OASR (mm)": float(np.mean(means_mm["unified"])),
            "Final wins, of 12": int(np.less(means_mm["dual"], means_mm["unified"]).sum()),
            "Final over 6 mm (%)": percent_failed(np.array(errors_mm["dual"])),
            "Full pipeline (mm)": mean(pipeline_mm),
            "Full pipeline over 6 mm (%)": percent_failed(pipeline_mm),
            "Full pipeline refused (%)": percent(np.isnan(pipeline_mm)),
        }
        for name, column in _COLUMNS.items():
            for title, mean_mm in zip(titles, means_mm[name], strict=True):
                detail[title][f"{column}, {share:.0%} (mm)"] = mean_mm
        panels[f"{share:.0%} lost"] = {TITLES[name]: means for name, means in means_mm.items()}
    return Findings({"6": summary, "6b": detail}, {"7": figures.patterns(titles, panels)})


def ablations(study: Study) -> Findings:
    titles = {"occlusion": "Full model"} | {name: TITLES[name] for name in ABLATIONS}
    some, half = (study.errors_mm(list(titles), condition) for condition in PRIMARY[1:])
    answers, visible = study.answers(list(titles), PRIMARY[1]), study.visible(PRIMARY[1])
    table = {
        title: {
            "30% mean (mm)": mean(some[name]),
            "30% SD (mm)": sd(some[name]),
            "50% mean (mm)": mean(half[name]),
            "50% SD (mm)": sd(half[name]),
            "30% missing (mm)": mean(some[name][~visible]),
            "30% over 6 mm (%)": percent_failed(some[name]),
            "30% visibility accuracy (%)": percent((answers[name]["visibility"] >= 0.5) == visible),
        }
        for name, title in titles.items()
    }
    return Findings({"7": table})


def point_density(study: Study) -> Findings:
    table: dict[str, Row] = {}
    for name, samples in (("dual", study.samples()), ("pipeline", study.pipeline_samples())):
        for points in study.settings.testing.densities:
            density = points / study.settings.training.points
            errors_mm = [study.errors_mm([name], Condition(loss, density=density), samples)[name] for loss in LOSSES]
            row = {f"{loss:.0%} (mm)": mean(errors) for loss, errors in zip(LOSSES, errors_mm, strict=True)}
            row |= {"Samples": len(samples), "Refused (%)": percent(np.isnan(errors_mm))}
            table[f"{points} points" + (", full pipeline" if name == "pipeline" else "")] = row
    return Findings({"9": table})
