"""Calibrate a bundle, in three stages. Each job's result is kept on disk, so a run that is stopped resumes."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
from joblib import delayed
from msgspec import structs
from numpy.random import Generator

from canthus.model.calibration import Calibration
from canthus.model.loading import Bundle, load_bundle
from canthus.synthetic.people.head_model import HeadModel
from canthus.synthetic.seeds import Stream
from canthus.system.files import make_folder, write_all
from canthus.system.threads import one_thread
from canthus.system.version import source_sha256
from canthus.system.workers import parallel
from canthus.training.calibrate.acceptance import WATCHED_SUPPORT, Examined, examine_scene, with_acceptance
from canthus.training.calibrate.couples import Case, Couple, cases_of, lookalikes, sittings_of, strangers
from canthus.training.calibrate.priors import Shown, shown_by, with_priors
from canthus.training.calibrate.records import Record, record_of
from canthus.training.calibrate.regression import TooFewCasesError
from canthus.training.calibrate.verdict import with_verdict
from canthus.training.recipe import CalibrationRecipe

Row = TypeVar("Row")
Work = Callable[[Bundle, Generator], list[Row]]

_SCENES_PER_JOB = 50


class Calibrated(NamedTuple):
    calibration: Calibration
    inherited: list[str]
    """The stages that had too few cases, and so kept the starting bundle's numbers."""


@dataclass(frozen=True)
class Calibrating:
    recipe: CalibrationRecipe
    seed: int
    heads: Sequence[HeadModel]
    """The first gives the people who are registered. All give faces to find."""
    bundle_folder: Path
    folder: Path
    """For the jobs' results."""
    jobs: int = 1
    advance: Callable[[], object] = lambda: None

    @property
    def steps(self) -> int:
        """How many times `run` calls `advance`."""
        return self.recipe.scenes // _SCENES_PER_JOB + self.recipe.prior_couples + self.recipe.couples

    def run(self) -> Calibrated:
        """Start from the bundle's own calibration. Each stage works with what those before it have fitted."""
        make_folder(self.folder)
        calibration, inherited = load_bundle(self.bundle_folder).calibration, []
        stages = {"finding faces": self._acceptance, "priors": self._priors, "bound and verdict": self._verdict}
        for name, stage in stages.items():
            try:
                calibration = stage(calibration)
            except TooFewCasesError:
                inherited.append(name)
        return Calibrated(calibration, inherited)

    def _acceptance(self, calibration: Calibration) -> Calibration:
        watchful = structs.replace(calibration.acceptance, negligible_support=WATCHED_SUPPORT)
        works = [partial(_examine_scenes, self.heads)] * (self.recipe.scenes // _SCENES_PER_JOB)
        examined = self._rows(1, works, Examined, structs.replace(calibration, acceptance=watchful))
        return with_acceptance(calibration, examined)

    def _priors(self, calibration: Calibration) -> Calibration:
        couples = strangers(self.recipe.population, self.recipe.prior_couples)
        works = [partial(_show_differences, self.heads[0], self.seed, couple) for couple in couples]
        return with_priors(calibration, self._rows(2, works, Shown, calibration))

    def _verdict(self, calibration: Calibration) -> Calibration:
        recipe, half = self.recipe, self.recipe.couples // 2
        couples = lookalikes(self.heads[0], Stream.CALIBRATION, self.seed, recipe.population, half)
        couples += strangers(recipe.population + 2 * recipe.prior_couples, recipe.couples - half)
        works = [partial(_record_pairs, self.heads[0], self.seed, couple) for couple in couples]
        return with_verdict(calibration, self._rows(3, works, Record, calibration))

    def _rows(self, stage: int, works: Sequence[Work[Row]], kind: type[Row], calibration: Calibration) -> list[Row]:
        """Return the rows of all the jobs, of which only those with no result on disk are run."""
        manifest = load_bundle(self.bundle_folder).manifest
        networks = manifest.sha256, manifest.patches, manifest.graphs, manifest.fusion
        fitted = calibration.acceptance, calibration.prior_sigmas_mm, calibration.least_edge_score
        settings = [source_sha256(), networks, fitted, self.recipe, self.seed, [model.digest for model in self.heads]]
        digest = hashlib.sha256(msgspec.json.encode(settings)).hexdigest()[:16]
        paths = [self.folder / f"stage-{stage}-{digest}-{index}.msgpack" for index in range(len(works))]
        done = {path: _stored_rows(path, kind) for path in paths}
        calls = (
            delayed(_run_job)(work, self.bundle_folder, calibration, Stream.CALIBRATION.rng(self.seed, stage, index))
            for index, work in enumerate(works)
            if done[paths[index]] is None
        )
        fresh = parallel(self.jobs, return_as="generator", batch_size=1)(calls)
        rows: list[Row] = []
        for path, stored in done.items():
            if stored is None:
                write_all({path: msgspec.msgpack.encode(stored := next(fresh))})
            rows += stored
            self.advance()
        next(fresh, None)  # lets joblib end
        return rows


def _stored_rows(path: Path, kind: Any) -> list[Any] | None:
    """Return None if the file is missing or damaged."""
    with suppress(OSError, msgspec.MsgspecError):
        return list(msgspec.msgpack.decode(path.read_bytes(), type=list[kind]))
    return None


def _run_job(work: Work[Row], folder: Path, calibration: Calibration, rng: Generator) -> list[Row]:
    bundle = load_bundle(folder)
    with one_thread():
        return work(replace(bundle, manifest=structs.replace(bundle.manifest, calibration=calibration)), rng)


def _examine_scenes(heads: Sequence[HeadModel], bundle: Bundle, rng: Generator) -> list[Examined]:
    return [examined for _ in range(_SCENES_PER_JOB) for examined in examine_scene(heads, bundle, rng)]


def _cases(model: HeadModel, seed: int, couple: Couple, bundle: Bundle, rng: Generator) -> Iterator[Case]:
    heads = [person.head(model, Stream.CALIBRATION, seed) for person in (couple.first, couple.second)]
    return cases_of(heads, [sittings_of(head, bundle, rng) for head in heads], couple.relation, bundle, rng)


def _show_differences(model: HeadModel, seed: int, couple: Couple, bundle: Bundle, rng: Generator) -> list[Shown]:
    cases = _cases(model, seed, couple, bundle, rng)
    whole = (case for case in cases if case.relation == "one person" and "part of the face" not in case.families)
    return [shown_by(case, bundle.calibration) for case in whole]


def _record_pairs(model: HeadModel, seed: int, couple: Couple, bundle: Bundle, rng: Generator) -> list[Record]:
    records = (record_of(case, bundle.calibration) for case in _cases(model, seed, couple, bundle, rng))
    return [record for record in records if record]
