"""What a bundle's experts see in a step: scans with coverings and scanner faults."""

from collections.abc import Callable
from functools import partial

import torch
from numpy.random import Generator

from canthus.geometry.arrays import Floats
from canthus.model.settings import GraphSettings
from canthus.synthetic.scenes import complete_scan, damaged_scan
from canthus.synthetic.seeds import Stream
from canthus.synthetic.surface import Sitter, Surface
from canthus.training.loop.budget import Steps
from canthus.training.loop.train import Loss, Task
from canthus.training.networks.clean import CleanExpert
from canthus.training.networks.occlusion import OcclusionExpert
from canthus.training.recipe import ExpertRecipe, Recipe
from canthus.training.tasks.objectives import clean_objective, siamese_objective
from canthus.training.tasks.samples import Sample, expert_sample

Draw = Callable[[Generator], Sitter]
Scanner = Callable[[Sitter, Generator, float, float], Surface]

COMPLETE_SHARE = 0.12  # of an Occlusion expert's views, so that it learns to call a complete face complete
_DRAPED_SHARE = 0.2


def _scanner(draw: float, draped_share: float) -> Scanner:
    return complete_scan if draw < COMPLETE_SHARE else partial(damaged_scan, draped=draw > 1 - draped_share)


def _sample(
    scanner: Scanner, sitter: Sitter, rng: Generator, graphs: GraphSettings, recipe: ExpertRecipe, device: torch.device
) -> Sample:
    while True:
        scan = scanner(sitter, rng, graphs.voxel_mm * rng.uniform(0.33, 0.5), graphs.crop_radius_mm + 18)
        if sample := expert_sample(sitter, scan, rng, graphs, recipe.heatmap_width, device):
            return sample


def clean_task(recipe: Recipe, draw: Draw, device: torch.device) -> Task:
    """Complete surfaces only."""
    settings = recipe.clean
    network = CleanExpert(settings.width, settings.layers).to(device)

    def loss(step: int, part: int) -> Loss:
        rng = Stream.CLEAN.rng(recipe.seed, step, part)
        sample = _sample(complete_scan, draw(rng), rng, recipe.graphs, settings, device)
        return clean_objective(network, sample, settings.loss, recipe.graphs.unit_mm)

    return Task(network, settings, Steps(settings.cycles), settings.batch, loss)


def occlusion_task(recipe: Recipe, draw: Draw, typical_mm: Floats, device: torch.device) -> Task:
    """Siamese pairs: two differently damaged and posed scans of one head."""
    settings = recipe.occlusion
    typical = torch.as_tensor(typical_mm / recipe.graphs.unit_mm, dtype=torch.float32)
    network = OcclusionExpert(settings.width, settings.layers, typical).to(device)

    def loss(step: int, part: int) -> Loss:
        rng = Stream.OCCLUSION.rng(recipe.seed, step, part)
        sitter = draw(rng)
        scanners = [_scanner(chance, _DRAPED_SHARE * (step >= settings.steps)) for chance in rng.random(2)]
        one, other = (_sample(scanner, sitter, rng, recipe.graphs, settings, device) for scanner in scanners)
        return siamese_objective(network, one, other, settings.loss, recipe.graphs.unit_mm)

    return Task(network, settings, Steps(settings.cycles), settings.batch, loss)
