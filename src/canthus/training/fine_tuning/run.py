"""Train a bundle's experts further on a laboratory's scans."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import msgspec
import numpy as np
import torch
from msgspec.structs import replace

from canthus.datasets.corpus import Split, draw_from
from canthus.datasets.scan_corpus import ScanCorpus
from canthus.errors import BundleError, one_line
from canthus.model.loading import Bundle, load_bundle
from canthus.training.bundle.export import load_exported
from canthus.training.loop.team import Team
from canthus.training.loop.train import StepReport, Task, train
from canthus.training.recipe import FineTuningRecipe, Recipe
from canthus.training.tasks.experts import clean_task, occlusion_task

TUNED_NETWORKS = ("clean", "occlusion")


@dataclass(frozen=True)
class FineTuning:
    settings: FineTuningRecipe
    corpus: ScanCorpus
    start: Path
    """The folder of the bundle that it starts from."""
    folder: Path
    team: Team

    @cached_property
    def base(self) -> Bundle:
        return load_bundle(self.start)

    @cached_property
    def recipe(self) -> Recipe:
        """The starting bundle's networks and losses, on the new schedule."""
        try:
            base = msgspec.convert(self.base.manifest.provenance.get("recipe"), Recipe)
        except msgspec.ValidationError as error:
            raise BundleError(f"{self.start}: its manifest holds no recipe: {one_line(error)}") from error
        schedule = {key: getattr(self.settings, key) for key in ("steps", "batch", "learning_rate")}
        clean, occlusion = replace(base.clean, **schedule), replace(base.occlusion, draped_steps=0, **schedule)
        return replace(base, seed=self.settings.seed, clean=clean, occlusion=occlusion)

    def task(self, name: str) -> Task:
        torch.manual_seed(self.recipe.seed)
        draw = partial(draw_from, self.corpus, Split.TRAIN)
        if name == "clean":
            task = clean_task(self.recipe, draw, self.team.device)
        else:
            task = occlusion_task(self.recipe, draw, np.zeros((5, 3)), self.team.device)
        load_exported(task.network, self.start / f"{name}.onnx")
        return task

    def train(self, name: str, task: Task) -> Iterator[StepReport]:
        settings = msgspec.json.encode([name, self.recipe, self.base.sha256, self.corpus.digest])
        return train(task, self.folder / f"{name}.pt", hashlib.sha256(settings).hexdigest(), self.team)
