"""A training run: its folder, its three networks and their checkpoints."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import torch

from canthus.synthetic.people.head_model import HeadModel
from canthus.synthetic.people.persons import draw_sitter
from canthus.training.loop.team import Team
from canthus.training.loop.train import StepReport, Task, train
from canthus.training.recipe import CalibrationRecipe, Recipe
from canthus.training.tasks.experts import clean_task, occlusion_task
from canthus.training.tasks.finder import finder_task

NETWORKS = ("finder", "clean", "occlusion")


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    heads: Sequence[HeadModel]
    """The first defines the landmarks and trains everything. The others add variety for the finder."""
    folder: Path
    team: Team

    @property
    def digest(self) -> str:
        """Identifies all that the bundle depends on, but for the size of its calibration."""
        recipe = msgspec.structs.replace(self.recipe, calibration=CalibrationRecipe())
        return hashlib.sha256(msgspec.json.encode([recipe, [model.digest for model in self.heads]])).hexdigest()

    def task(self, name: str) -> Task:
        """One network, freshly initialised from the recipe's seed, and what it learns from."""
        torch.manual_seed(self.recipe.seed * len(NETWORKS) + NETWORKS.index(name))
        if name == "finder":
            return finder_task(self.recipe, self.heads, self.team)
        model = self.heads[0]
        if name == "clean":
            return clean_task(self.recipe, partial(draw_sitter, model), self.team.device)
        return occlusion_task(self.recipe, partial(draw_sitter, model), model.five, self.team.device)

    def train(self, name: str, task: Task) -> Iterator[StepReport]:
        """Bring the task's network to the end of its schedule, from its checkpoint if there is one."""
        return train(task, self.folder / f"{name}.pt", self._fingerprint(name), self.team)

    def _fingerprint(self, name: str) -> str:
        """All that one network depends on, so that changing another's settings does not discard it."""
        inputs, heads = (self.recipe.patches, self.heads) if name == "finder" else (self.recipe.graphs, self.heads[:1])
        settings = [self.recipe.seed, getattr(self.recipe, name), inputs, [model.digest for model in heads]]
        return hashlib.sha256(msgspec.json.encode(settings)).hexdigest()
