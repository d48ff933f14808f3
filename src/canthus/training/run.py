"""A training run: its folder, its three networks and their checkpoints."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import torch

from canthus.datasets.head_model import HeadModel
from canthus.errors import UsageError
from canthus.training.expert_tasks import clean_task, occlusion_task
from canthus.training.finder_task import finder_task
from canthus.training.loop import StepReport, Task, train
from canthus.training.recipe import Recipe

NETWORKS = ("finder", "clean", "occlusion")


def usable_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UsageError("this PyTorch sees no CUDA device; install its CUDA build, or use --device cpu")
    return torch.device(name)


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    heads: Sequence[HeadModel]
    """The first defines the landmarks and trains everything. The others add variety for the finder."""
    folder: Path
    device: torch.device

    def task(self, name: str) -> Task:
        """One network, freshly initialised from the recipe's seed, and what it learns from."""
        torch.manual_seed(self.recipe.seed * len(NETWORKS) + NETWORKS.index(name))
        if name == "finder":
            return finder_task(self.recipe, self.heads, self.device)
        return (clean_task if name == "clean" else occlusion_task)(self.recipe, self.heads[0], self.device)

    def train(self, name: str, task: Task) -> Iterator[StepReport]:
        """Bring the task's network to the end of its schedule, from its checkpoint if there is one."""
        return train(task, self.folder / f"{name}.pt", self._fingerprint(name))

    def _fingerprint(self, name: str) -> str:
        """All that one network depends on, so that changing another's settings does not discard it."""
        inputs, heads = (self.recipe.patches, self.heads) if name == "finder" else (self.recipe.graphs, self.heads[:1])
        settings = [self.recipe.seed, getattr(self.recipe, name), inputs, [model.digest for model in heads]]
        return hashlib.sha256(msgspec.json.encode(settings)).hexdigest()
