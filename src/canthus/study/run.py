"""Run a study, or some of its tables, from whatever its cache already holds."""

from collections.abc import Collection, Sequence
from pathlib import Path

from canthus.datasets.corpus import Split
from canthus.errors import InputError, UsageError
from canthus.study.claims import judge_claims
from canthus.study.experiments import EXPERIMENTS, Experiment
from canthus.study.networks.designs import CANDIDATES, DESIGNS
from canthus.study.networks.models import StudyModel
from canthus.study.results.findings import Findings, Row, Table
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
    """The rivals come last, once their candidates have settled their mixes."""
    needed = [name for name in DESIGNS if any(name in experiment.networks for experiment in experiments)]
    rivals = [name for name in needed if name in CANDIDATES]
    candidates = [candidate for rival in rivals for candidate in CANDIDATES[rival]]
    for names in ([*candidates, *(name for name in needed if name not in rivals)], rivals):
        study.workers.train(_distinct_models(study, names, team), team)


def _distinct_models(study: Study, names: Sequence[str], team: Team) -> list[StudyModel]:
    """Only the leader has the predictions that choose a design, so it tells the others."""
    chosen = [repeat.model(name) for name in names for repeat in study.repeats()] if team.leads else []
    plans = team.from_leader(list({model.fingerprint: (model.design, model.seed) for model in chosen}.values()))
    return [
        StudyModel(design, study.settings.training, study.corpus, seed, study.cache_folder) for design, seed in plans
    ]


def _training_taken(study: Study) -> Findings:
    table: dict[str, Row] = {}
    for name in DESIGNS:
        if study.is_trained(name):
            model = study.model(name)
            record, views = model.record, 2 * model.recipe.batch * model.record.steps
            table[TITLES[name]] = {"Steps": record.steps, "Views": views, "Core minutes": record.core_seconds / 60}
    return Findings({"training": table})


def run_experiments(study: Study, experiments: Collection[Experiment], results: Results) -> Path:
    """Each table is written as it is finished, and the claims are judged if all were asked for. Returns the page."""
    tables_by_seed: dict[int, dict[str, Table]] = {}
    for repeat in study.repeats():
        own = results.of_seed(repeat.training_seed) if repeat.repeat else results
        own.begin()
        own.add(_training_taken(repeat))
        tables = tables_by_seed[repeat.training_seed] = {}
        for experiment in experiments:
            own.add(findings := experiment.run(repeat))
            tables |= findings.tables
    if len(experiments) == len(EXPERIMENTS):
        results.add(judge_claims(tables_by_seed))
    return results.folder / PAGE
