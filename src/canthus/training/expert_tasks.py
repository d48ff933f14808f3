"""What each expert sees in a step, and what it is scored on."""

from collections.abc import Callable, Iterator
from functools import partial

import msgspec
import torch
from numpy.random import Generator

from canthus.datasets.head_model import HeadModel
from canthus.datasets.people import Head, draw_sitter
from canthus.datasets.scenes import complete_scan, damaged_scan
from canthus.datasets.surface import Surface
from canthus.detection.settings import GraphSettings
from canthus.training.loop import Loss, Task
from canthus.training.losses import Terms, clean_terms, occlusion_terms, procrustes_coupling
from canthus.training.networks.clean import CleanExpert
from canthus.training.networks.occlusion import OcclusionExpert
from canthus.training.recipe import ExpertRecipe, Recipe, Section
from canthus.training.samples import Sample, expert_sample
from canthus.training.seeds import Stream

Scanner = Callable[[Head, Generator, float, float], Surface]

_COMPLETE_SHARE = 0.12  # of the Occlusion expert's views, so that it learns to call a complete face complete
_DRAPED_SHARE = 0.2


def _scanner(draw: float, draped_share: float) -> Scanner:
    return complete_scan if draw < _COMPLETE_SHARE else partial(damaged_scan, draped=draw > 1 - draped_share)


def _sample(
    scanner: Scanner, head: Head, rng: Generator, graphs: GraphSettings, recipe: ExpertRecipe, device: torch.device
) -> Sample:
    while True:
        scan = scanner(head, rng, graphs.voxel_mm * rng.uniform(0.33, 0.5), graphs.crop_radius_mm + 18)
        if sample := expert_sample(head, scan, rng, graphs, recipe.heatmap_width, device):
            return sample


def _loss(terms: Terms, weights: Section, errors_mm: torch.Tensor) -> Loss:
    total = torch.stack([weight * terms[name] for name, weight in msgspec.structs.asdict(weights).items()]).sum()
    return Loss(total, errors_mm.mean().item())


def clean_task(recipe: Recipe, heads: HeadModel, device: torch.device) -> Task:
    """Complete surfaces only."""
    network = CleanExpert(recipe.clean.width, recipe.clean.layers).to(device)

    def losses(step: int) -> Iterator[Loss]:
        rng = Stream.CLEAN.rng(recipe.seed, step)
        for _ in range(recipe.clean.batch):
            head = draw_sitter(heads, rng)
            inputs, truth = _sample(complete_scan, head, rng, recipe.graphs, recipe.clean, device)
            output = network(*inputs)
            errors_mm = (output.landmarks - truth.landmarks).norm(dim=1) * recipe.graphs.unit_mm
            yield _loss(clean_terms(output, truth), recipe.clean.loss, errors_mm)

    return Task(network, recipe.clean, losses)


def occlusion_task(recipe: Recipe, heads: HeadModel, device: torch.device) -> Task:
    """Siamese pairs: two differently damaged and posed scans of one head."""
    typical = torch.as_tensor(heads.neutral[heads.landmark_vertices[:5]] / recipe.graphs.unit_mm)
    network = OcclusionExpert(recipe.occlusion.width, recipe.occlusion.layers, typical).to(device)

    def losses(step: int) -> Iterator[Loss]:
        rng = Stream.OCCLUSION.rng(recipe.seed, step)
        for _ in range(recipe.occlusion.batch):
            head = draw_sitter(heads, rng)
            draped_share = _DRAPED_SHARE * (step >= recipe.occlusion.steps)
            scanners = [_scanner(draw, draped_share) for draw in rng.random(2)]
            one, other = (_sample(s, head, rng, recipe.graphs, recipe.occlusion, device) for s in scanners)
            first, second = network(*one.inputs), network(*other.inputs)
            other_terms = occlusion_terms(second, other.truth)
            terms = {name: (term + other_terms[name]) / 2 for name, term in occlusion_terms(first, one.truth).items()}
            terms["procrustes"] = procrustes_coupling(first, second, (one.truth, other.truth))
            errors_mm = (first.landmarks - one.truth.landmarks).norm(dim=1) * recipe.graphs.unit_mm
            yield _loss(terms, recipe.occlusion.loss, errors_mm)

    return Task(network, recipe.occlusion, losses)
