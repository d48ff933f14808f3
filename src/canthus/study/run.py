"""Run a study, or some of its tables, from whatever its cache already holds."""

from collections.abc import Collection
from pathlib import Path

from canthus.datasets.corpus import Split
from canthus.errors import InputError, UsageError
from canthus.study.experiments import EXPERIMENTS, Experiment
from canthus.study.networks.designs import DESIGNS
from canthus.study.results.findings import Findings, Row
from canthus.study.results.folder import PAGE, Results
from canthus.study.study import TITLES, Study
from canthus.system.files import make_folder
from canthus.system.version import __version__
from canthus.training.loop.team import Team

_FEWEST_HELD_OUT = 2


def chosen_experiments(tables: Collection[int]) -> list[Experiment]:
    """All of them, if none is named."""
    if unknown := set(tables) - set(EXPERIMENTS):
        raise UsageError(f"there is no table {min(unknown)}; they run from 1 to {max(EXPERIMENTS)}")
    return [experiment for number, experiment in EXPERIMENTS.items() if number in tables or not tables]


def open_results(study: Study, folder: Path) -> Results:
    """Whatever can stop a study for want of samples or a folder stops it here, before any training."""
    samples = {split.value: len(study.samples(split)) for split in Split}
    if min(samples.values()) < _FEWEST_HELD_OUT:
        raise InputError(f"a study needs {_FEWEST_HELD_OUT} samples in each split, and has {samples}")
    provenance = {
        "canthus_version": __version__,
        "settings": study.settings,
        "data": {"description": study.corpus.description, "sha256": study.corpus.digest, "samples": samples},
        "shipped_bundle_sha256": study.method("pipeline").key,
    }
    results = Results(folder, provenance)
    results.begin()
    make_folder(study.cache.folder)
    return results


def train_networks(study: Study, experiments: Collection[Experiment], team: Team) -> None:
    needed = {name for experiment in experiments for name in experiment.networks}
    study.workers.train([study.model(name) for name in DESIGNS if name in needed], team)


def _training_taken(study: Study) -> Findings:
    table: dict[str, Row] = {}
    for name in DESIGNS:
        if (model := study.model(name)).is_exported:
            record, views = model.record, 2 * model.recipe.batch * model.record.steps
            table[TITLES[name]] = {"Steps": record.steps, "Views": views, "Core minutes": record.core_seconds / 60}
    return Findings({"training": table})


def run_experiments(study: Study, experiments: Collection[Experiment], results: Results) -> Path:
    """Each table is written as it is finished. Returns the page."""
    results.add(_training_taken(study))
    for experiment in experiments:
        results.add(experiment.run(study))
    return results.folder / PAGE
