"""A study in progress: its data, its networks, and their cached answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from canthus.datasets.corpus import Corpus, Split
from canthus.datasets.protocol import LOSSES
from canthus.detection.experts.fusion import Predictions, fuse
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import lengths
from canthus.model.settings import FusionSettings
from canthus.study.cache import Arrays, Cache, stack_samples
from canthus.study.conditions import Condition, Views
from canthus.study.methods import (
    ExportedNetwork,
    FinderPipeline,
    GroundTruth,
    Predictor,
    ShippedPipeline,
    shared_inputs,
)
from canthus.study.networks.designs import CANDIDATES, DESIGNS, REPEATED, Design
from canthus.study.networks.models import StudyModel
from canthus.study.networks.recipe import StudyRecipe
from canthus.study.settings import StudySettings
from canthus.study.workers import Workers
from canthus.training.bundle.gate import search_fusion

EXPERTS = ("clean", "occlusion")
PRIMARY = tuple(Condition(share) for share in LOSSES)
TITLES = {name: design.title for name, design in DESIGNS.items()} | {
    "dual": "Final automatic dual expert",
    "shipped": "Shipped bundle: dual expert",
    "pipeline": "Shipped bundle: full pipeline",
    "finder-pipeline": "Shipped bundle: full pipeline from the finder's pose alone",
}
_ASKS = {"dual": EXPERTS, "shipped": ("pipeline",)}


def _answer(
    methods: Sequence[Predictor], views: Views, recipe: StudyRecipe, split: Split, condition: Condition, index: int
) -> list[Arrays]:
    view = views.of(split, index, condition)
    inputs_of = shared_inputs(view, recipe)
    return [method(view, inputs_of) for method in methods]


@dataclass(frozen=True)
class Study:
    settings: StudySettings
    corpus: Corpus
    cache_folder: Path
    workers: Workers
    repeat: int = 0
    """Which of the training seeds the repeated networks have. The data and the views stay the same."""

    @property
    def training_seed(self) -> int:
        return self.settings.seed + self.repeat

    def repeats(self) -> list["Study"]:
        """The same study for each training seed."""
        return [replace(self, repeat=repeat) for repeat in range(self.settings.training_seeds)]

    @property
    def cache(self) -> Cache:
        return Cache(self.cache_folder / "predictions")

    @property
    def views(self) -> Views:
        return Views(self.corpus, self.settings.seed, self.settings.training.points)

    @cached_property
    def views_key(self) -> object:
        return [self.corpus.digest, self.settings.seed, self.settings.training.points]

    def samples(self, split: Split = Split.TEST) -> range:
        return range(len(self.corpus.subjects(split)))

    def pipeline_samples(self, turn: int = 0) -> range:
        """Successive turns take different samples, so that together they cover the test set."""
        stride = min(self.settings.testing.pipeline_stride, len(self.samples()))
        return self.samples()[turn % stride :: stride]

    def validation_errors_mm(self, names: Sequence[str]) -> dict[str, Floats]:
        """Each network's mean error at the three primary losses."""
        each = [self.answers([*names, "truth"], condition, Split.VALIDATION) for condition in PRIMARY]
        return {
            name: np.array([lengths(at[name]["five_mm"] - at["truth"]["five_mm"]).mean() for at in each])
            for name in names
        }

    def best_candidate(self, rival: str) -> str:
        errors_mm = self.validation_errors_mm(list(CANDIDATES[rival]))
        return min(errors_mm, key=lambda name: errors_mm[name].mean())

    def design(self, name: str) -> Design:
        """A rival's candidates must have been trained."""
        if name not in CANDIDATES:
            return DESIGNS[name]
        return replace(DESIGNS[name], complete_share=DESIGNS[self.best_candidate(name)].complete_share)

    def model(self, name: str) -> StudyModel:
        seed = self.training_seed if name in REPEATED else self.settings.seed
        return StudyModel(self.design(name), self.settings.training, self.corpus, seed, self.cache_folder)

    def is_trained(self, name: str) -> bool:
        return all(self.model(needed).is_exported for needed in (*CANDIDATES.get(name, ()), name))

    def method(self, name: str) -> Predictor:
        if name == "truth":
            return GroundTruth(self.settings.training.graphs.unit_mm)
        if name == "pipeline":
            return ShippedPipeline()
        if name == "finder-pipeline":
            return FinderPipeline()
        model = self.model(name)
        return ExportedNetwork(model.design, model.recipe, model.export_path, model.fingerprint + model.record.sha256)

    def answers(
        self, names: Sequence[str], condition: Condition, split: Split = Split.TEST, samples: range | None = None
    ) -> dict[str, Arrays]:
        """Each method's outputs, with a leading axis of samples. Those not yet cached are computed together."""
        indices = list(self.samples(split) if samples is None else samples)
        methods = {name: self.method(name) for name in names}
        keys = {name: [method.key, self.views_key, split, condition, indices] for name, method in methods.items()}
        found = {name: arrays for name in methods if (arrays := self.cache.get(keys[name]))}
        if missing := [name for name in methods if name not in found]:
            asked = [methods[name] for name in missing]
            work = partial(_answer, asked, self.views, self.settings.training, split, condition)
            rows = self.workers.map(f"Predicting {split}, {condition.pattern} {condition.share:.0%}", work, indices)
            for name, column in zip(missing, zip(*rows, strict=True), strict=True):
                found[name] = self.cache.put(keys[name], stack_samples(column))
        return found

    def experts(self, condition: Condition, split: Split = Split.TEST) -> tuple[Predictions, Floats]:
        """What both experts say, and the true landmarks."""
        answers = self.answers([*EXPERTS, "truth"], condition, split)
        return _predictions(answers), answers["truth"]["five_mm"]

    def experts_at_each_loss(self, split: Split) -> tuple[Predictions, Floats]:
        """As `experts`, with leading axes of the three primary losses and the samples."""
        predictions, truth_mm = zip(*(self.experts(condition, split) for condition in PRIMARY), strict=True)
        return Predictions(*map(np.stack, zip(*predictions, strict=True))), np.stack(truth_mm)

    @cached_property
    def fusion(self) -> FusionSettings:
        """Section 2.4's search, on the validation split alone."""
        predictions, truth_mm = self.experts_at_each_loss(Split.VALIDATION)
        is_occluded = np.repeat(np.array(LOSSES) > 0, truth_mm.shape[1])
        return search_fusion(Predictions(*map(np.concatenate, predictions)), np.concatenate(truth_mm), is_occluded)

    def landmarks_mm(
        self, names: Sequence[str], condition: Condition, samples: range | None = None
    ) -> dict[str, Floats]:
        """(samples, 5, 3) on the test split, for "truth" and any names in `TITLES`."""
        answers = self.answers([n for name in names for n in _ASKS.get(name, (name,))], condition, samples=samples)
        landmarks = {name: answer["five_mm"] for name, answer in answers.items()}
        if "dual" in names:
            landmarks["dual"] = fuse(_predictions(answers), self.fusion)
        if "shipped" in names:
            landmarks["shipped"] = answers["pipeline"]["fused_mm"]
        return {name: landmarks[name] for name in names}

    def errors_mm(self, names: Sequence[str], condition: Condition, samples: range | None = None) -> dict[str, Floats]:
        """(samples, 5), and NaN where the pipeline refused."""
        landmarks = self.landmarks_mm([*names, "truth"], condition, samples)
        return {name: lengths(landmarks[name] - landmarks["truth"]) for name in names}

    def visible(self, condition: Condition) -> Mask:
        return self.answers(["truth"], condition)["truth"]["visible"]


def _predictions(answers: dict[str, Arrays]) -> Predictions:
    occlusion = answers["occlusion"]
    return Predictions(answers["clean"]["five_mm"], occlusion["five_mm"], occlusion["visibility"], occlusion["sigma"])
