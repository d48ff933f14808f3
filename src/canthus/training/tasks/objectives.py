"""Score a network on its samples, by a weighted sum of the terms in `losses`."""

import msgspec
import torch
from torch import Tensor, nn

from canthus.training.loop.train import Loss
from canthus.training.recipe import CleanWeights, OcclusionWeights, Section
from canthus.training.tasks.losses import Terms, clean_terms, heatmap_loss, occlusion_terms, procrustes_coupling
from canthus.training.tasks.samples import Sample


def _weighted(terms: Terms, weights: Section) -> Tensor:
    return torch.stack([weight * terms[name] for name, weight in msgspec.structs.asdict(weights).items()]).sum()


def _error_mm(landmarks: Tensor, sample: Sample, unit_mm: float) -> float:
    return float((landmarks.detach() - sample.truth.landmarks).norm(dim=1).mean()) * unit_mm


def heatmap_objective(network: nn.Module, sample: Sample, unit_mm: float) -> Loss:
    heatmaps = network(*sample.inputs).heatmaps
    return Loss(heatmap_loss(heatmaps, sample.truth), _error_mm(sample.inputs[0][heatmaps.argmax(0)], sample, unit_mm))


def clean_objective(network: nn.Module, sample: Sample, weights: CleanWeights, unit_mm: float) -> Loss:
    output = network(*sample.inputs)
    return Loss(_weighted(clean_terms(output, sample.truth), weights), _error_mm(output.landmarks, sample, unit_mm))


def siamese_objective(
    network: nn.Module, one: Sample, other: Sample, weights: OcclusionWeights, unit_mm: float
) -> Loss:
    """Two differently damaged and posed views of one face."""
    first, second = network(*one.inputs), network(*other.inputs)
    other_terms = occlusion_terms(second, other.truth)
    terms = {name: (term + other_terms[name]) / 2 for name, term in occlusion_terms(first, one.truth).items()}
    terms["procrustes"] = procrustes_coupling(first, second, (one.truth, other.truth))
    return Loss(_weighted(terms, weights), _error_mm(first.landmarks, one, unit_mm))
