"""What the finder sees in a step, and what it is scored on."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial import KDTree
from torch.nn import functional

from canthus.detection.finder.patches import describe, turned_axes, turned_maps
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.rigid import dots, lengths, move, random_pose
from canthus.geometry.sampling import grid_cells, group_means
from canthus.landmarks import ACROSS_MIDLINE, INSIDE_HEAD_MM, upright_from_five
from canthus.model.settings import PatchSettings
from canthus.synthetic.people.head_model import HeadModel
from canthus.synthetic.people.persons import draw_sitter
from canthus.synthetic.scenes import complete_scan, damaged_scan, faceless_scan
from canthus.synthetic.seeds import Stream
from canthus.training.loop.budget import Steps
from canthus.training.loop.team import Team
from canthus.training.loop.train import Loss, Task
from canthus.training.networks.finder import FinderNetwork
from canthus.training.recipe import Recipe

_SEEDS_PER_SCENE = 224
_FACELESS_SHARE = 0.25
_ANY_MODEL_SHARE = 0.3  # the other scenes come from the first head model
_TURNS_TRIED = 4  # inference takes the best of all turns, so a negative is the most face-like of several


class LabelledPatches(NamedTuple):
    maps: Floats
    axes: Floats
    """In the face's upright frame, as are the positions."""
    positions_mm: Floats
    is_face: Mask

    def at(self, rows: Indices) -> "LabelledPatches":
        return LabelledPatches(self.maps[rows], self.axes[rows], self.positions_mm[rows], self.is_face[rows])


def _scene_patches(models: Sequence[HeadModel], rng: Generator, settings: PatchSettings) -> LabelledPatches:
    model = models[int(rng.integers(len(models)))] if rng.random() < _ANY_MODEL_SHARE else models[0]
    spacing_mm, size = settings.voxel_mm * rng.uniform(0.4, 0.6), 1.0
    upright: Floats = np.eye(4)
    if rng.random() < _FACELESS_SHARE:
        scan = faceless_scan(model, rng, spacing_mm * 1.2)
    else:
        head = draw_sitter(model, rng)
        scanner = complete_scan if rng.random() < 0.1 else damaged_scan
        scan = scanner(head, rng, spacing_mm, 260 if rng.random() < 0.25 else 150)
        size, upright = head.size, upright_from_five(head.five)

    posed_from_upright = random_pose(rng, 0)
    posed = move(posed_from_upright @ upright, scan.points)
    voxels = group_means(grid_cells(posed, settings.voxel_mm), np.column_stack([posed, scan.is_skin]))
    positions = voxels[:, :3] @ posed_from_upright[:3, :3]
    is_face = (voxels[:, 3] > 0.5) & (lengths((positions / size - [0, 10, -20]) / [115, 100, 95]) < 1)
    chosen = np.argsort(rng.exponential(size=len(voxels)) / (1 + 2 * is_face))[:_SEEDS_PER_SCENE]
    patches = describe(KDTree(voxels[:, :3]), voxels[chosen, :3], settings)
    return LabelledPatches(patches.maps, patches.axes @ posed_from_upright[:3, :3], positions[chosen], is_face[chosen])


def _mirrored(patches: LabelledPatches) -> LabelledPatches:
    """The same patches of the mirror-image scenes."""
    axes = patches.axes * ACROSS_MIDLINE * np.array([1, -1, 1])[:, None]
    return LabelledPatches(patches.maps[..., ::-1], axes, patches.positions_mm * ACROSS_MIDLINE, patches.is_face)


def _upright_turns(patches: LabelledPatches, sectors: int) -> tuple[Indices, Floats]:
    """Which side of each patch is outside (0 or 1), and how many sectors on from its start the face's up lies."""
    behind = dots(patches.axes[:, 2], patches.positions_mm - INSIDE_HEAD_MM) < 0
    angle = np.arctan2(np.where(behind, -1, 1) * patches.axes[:, 1, 1], patches.axes[:, 0, 1])
    return behind.astype(int), angle * sectors / (2 * np.pi)


def finder_task(recipe: Recipe, models: Sequence[HeadModel], team: Team) -> Task:
    """Each round generates a pool of patches, then takes as many steps on it as it has scenes."""
    schedule, sectors, device = recipe.finder, recipe.patches.sectors, team.device
    network = FinderNetwork(recipe.patches, schedule.width, schedule.blocks).to(device)

    @lru_cache(maxsize=1)
    def pool(round_number: int) -> LabelledPatches:
        rng = Stream.FINDER_SCENES.rng(recipe.seed, round_number)
        scenes = [_scene_patches(models, rng, recipe.patches) for _ in range(schedule.scenes_per_round)]
        return LabelledPatches(*map(np.concatenate, zip(*scenes, *map(_mirrored, scenes), strict=True)))

    def tensor(array: Floats) -> torch.Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=device)

    def positives(patches: LabelledPatches, rng: Generator) -> tuple[torch.Tensor, torch.Tensor]:
        side, up = _upright_turns(patches, sectors)
        turns = side * sectors + np.round(up + rng.uniform(-0.4, 0.4, len(up))).astype(int) % sectors
        votes = network(tensor(turned_maps(patches.maps, turns[:, None])[:, 0]))
        directions = turned_axes(patches.axes, turns, sectors)[:, :, 1:].swapaxes(1, 2)
        errors_mm = (votes.position_mm - tensor(patches.positions_mm)).norm(dim=1)
        position = errors_mm / votes.sigma_mm + votes.sigma_mm.log()
        direction = (votes.directions - tensor(directions)).norm(dim=2).sum(1)
        return (functional.softplus(-votes.logit) + position + 2 * direction).mean(), errors_mm.median()

    def negatives(patches: LabelledPatches, rng: Generator) -> torch.Tensor:
        side, up = _upright_turns(patches, sectors)
        turns = rng.integers(2 * sectors, size=(len(up), _TURNS_TRIED))
        sectors_off = np.abs((turns - up[:, None] + sectors / 2) % sectors - sectors / 2)
        nearly_right = patches.is_face[:, None] & (turns // sectors == side[:, None]) & (sectors_off < 1.5)
        maps = tensor(turned_maps(patches.maps, np.where(nearly_right, (turns + sectors) % (2 * sectors), turns)))
        with torch.no_grad():
            hardest = network(maps.flatten(0, 1)).logit.reshape(turns.shape).argmax(1)
        return functional.softplus(network(maps[torch.arange(len(maps)), hardest]).logit).mean()

    def loss(step: int, part: int) -> Loss:
        patches, rng = pool(step // schedule.scenes_per_round), Stream.FINDER_BATCHES.rng(recipe.seed, step, part)
        faces = rng.choice(np.flatnonzero(patches.is_face), math.ceil(schedule.batch / team.size))
        anything = rng.choice(len(patches.is_face), (len(faces) + 1) // 2)
        with torch.autocast(device.type, torch.bfloat16, enabled=schedule.bfloat16):
            positive, error_mm = positives(patches.at(faces), rng)
            negative = negatives(patches.at(anything), rng)
        return Loss((positive + 3 * negative) / team.size, error_mm.item())

    return Task(network, schedule, Steps(schedule.cycles), team.size, loss)
