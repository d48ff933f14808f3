"""Table 8: parameters, size, latency and memory."""

import platform
from collections.abc import Sequence

import numpy as np

from canthus.datasets.corpus import Split
from canthus.model.loading import FILES, SHIPPED_BUNDLE
from canthus.study.experiments.cost import measure_cost
from canthus.study.experiments.statistics import mean, sd
from canthus.study.networks.designs import COMPARED
from canthus.study.results.findings import Findings, Row
from canthus.study.study import EXPERTS, PRIMARY, TITLES, Study

NETWORKS = tuple(name for name, design in COMPARED.items() if design.budgets == 1)


def _measured(study: Study, names: Sequence[str]) -> dict[str, float]:
    methods, runs = [study.method(name) for name in names], study.settings.testing.timed_runs
    view = study.views.of(Split.TEST, 0, PRIMARY[0])
    key = ["cost", [method.key for method in methods], study.views_key, runs, platform.node()]
    measured = study.cache.remembered(key, lambda: measure_cost(methods, view, study.settings.training, runs))
    return {
        "Mean latency (ms)": mean(measured["latencies_ms"]),
        "Latency SD (ms)": sd(measured["latencies_ms"]),
        "95th-percentile latency (ms)": float(np.quantile(measured["latencies_ms"], 0.95)),
        "Peak memory (MB)": float(measured["peak_mb"]),
    }


def cost(study: Study) -> Findings:
    table: dict[str, Row] = {}
    for title, names in ({TITLES[name]: (name,) for name in NETWORKS} | {"Dual expert (sequential)": EXPERTS}).items():
        models = [study.model(name) for name in names]
        table[title] = {
            "Parameters": sum(model.record.parameters for model in models),
            "Size (MB)": sum(model.export_path.stat().st_size for model in models) / 1e6,
        } | _measured(study, names)
    bundle_mb = sum((SHIPPED_BUNDLE / name).stat().st_size for name in FILES) / 1e6
    table[TITLES["pipeline"]] = {"Size (MB)": bundle_mb} | _measured(study, ["pipeline"])
    return Findings({"8": table})
