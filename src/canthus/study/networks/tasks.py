"""Train the study's networks under the paper's conditions. All meet the same faces, in the same order."""

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from canthus.datasets.corpus import Corpus, Split, draw_from
from canthus.datasets.protocol import corrupted, posed_view
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move
from canthus.landmarks import upright_from_five
from canthus.study.networks.designs import Architecture, Design
from canthus.study.networks.pointnet import PointNet2
from canthus.study.networks.recipe import StudyRecipe
from canthus.study.networks.stratified import StratifiedGcn
from canthus.synthetic.seeds import Stream
from canthus.synthetic.surface import Sitter
from canthus.training.loop.budget import Budget, CoreTime, Steps
from canthus.training.loop.train import Loss, Task
from canthus.training.networks.clean import CleanExpert
from canthus.training.networks.occlusion import OcclusionExpert, UnifiedOasr
from canthus.training.recipe import CleanWeights
from canthus.training.tasks.objectives import clean_objective, heatmap_objective, siamese_objective
from canthus.training.tasks.samples import Sample, labelled

TRAINING_LOSS_RANGE = (0.05, 0.6)
_FACES_IN_MEAN = 50


def typical_five_mm(corpus: Corpus) -> Floats:
    """The mean upright landmarks of some training faces."""
    count = len(corpus.subjects(Split.TRAIN))
    fives = (corpus.sitter(Split.TRAIN, index).five for index in range(0, count, count // _FACES_IN_MEAN + 1))
    return np.asarray(np.mean([move(upright_from_five(five), five) for five in fives], axis=0))


def build_network(architecture: Architecture, recipe: StudyRecipe, typical_mm: Floats) -> nn.Module:
    match architecture:
        case "stratified":
            return StratifiedGcn(recipe.width, recipe.layers)
        case "pointnet":
            return PointNet2(recipe.width, recipe.graphs.voxel_mm / recipe.graphs.unit_mm)
        case "clean":
            return CleanExpert(recipe.width, recipe.layers)
    typical = torch.as_tensor(typical_mm / recipe.graphs.unit_mm, dtype=torch.float32)
    return (UnifiedOasr if architecture == "unified" else OcclusionExpert)(recipe.width, recipe.layers, typical)


def _sample(design: Design, sitter: Sitter, rng: Generator, recipe: StudyRecipe, device: torch.device) -> Sample:
    share = rng.uniform(*TRAINING_LOSS_RANGE) * (rng.random() >= design.complete_share)
    view = corrupted(posed_view(sitter, rng, recipe.points), "spherical", share, rng)
    inputs, unit_mm = design.make_inputs(view.points_mm, recipe), recipe.graphs.unit_mm
    return labelled(inputs, view.five_mm / unit_mm, recipe.heatmap_width, device, visible=view.visible(unit_mm))


def _budget(recipe: StudyRecipe, times: int) -> Budget:
    if recipe.core_minutes:
        return CoreTime(times * 60 * recipe.core_minutes)
    return Steps((times * (recipe.steps or 0),))


def study_task(design: Design, recipe: StudyRecipe, corpus: Corpus, seed: int, device: torch.device) -> Task:
    """Each part of a batch is two views of one face. An ablation starts from the same weights as the full model."""
    torch.manual_seed(seed)
    network = build_network(design.architecture, recipe, typical_five_mm(corpus)).to(device)
    unit_mm = recipe.graphs.unit_mm

    def loss(step: int, part: int) -> Loss:
        rng = Stream.STUDY_TRAINING.rng(seed, step, part)
        sitter = draw_from(corpus, Split.TRAIN, rng)
        one, other = (_sample(design, sitter, rng, recipe, device) for _ in range(2))
        match design.architecture:
            case "unified" | "occlusion":
                return siamese_objective(network, one, other, design.weights, unit_mm)
            case "clean":
                first, second = (clean_objective(network, view, CleanWeights(), unit_mm) for view in (one, other))
            case _:
                first, second = (heatmap_objective(network, view, unit_mm) for view in (one, other))
        return Loss((first.total + second.total) / 2, first.error_mm)

    return Task(network, recipe, _budget(recipe, design.budgets), recipe.batch, loss)
