"""Turn a generated scan into an expert's input and targets, through the preprocessing that inference uses."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial import KDTree
from torch import Tensor

from canthus.arrays import Floats
from canthus.datasets.people import Head
from canthus.datasets.surface import Surface
from canthus.detection.graphs import face_graph
from canthus.detection.settings import GraphSettings
from canthus.geometry.rigid import from_twist, move
from canthus.landmarks import upright_from_five

VISIBLE_WITHIN = 0.09  # section 2.2, in normalised units
_POSE_JITTER = np.array([*np.radians([3.5, 3.5, 3.0]), 2.5, 2.5, 2.5])  # the finder's error, in radians and mm


class Truth(NamedTuple):
    landmarks: Tensor
    """(5, 3)"""
    visible: Tensor
    """(5,): the paper's label, with only skin counted as surface."""
    log_heatmaps: Tensor
    """(N, 5)"""
    is_skin: Tensor
    """(N,)"""


class Sample(NamedTuple):
    inputs: tuple[Tensor, ...]
    truth: Truth


def nearly_upright(head: Head, rng: Generator) -> Floats:
    """The move into the head's upright frame, as wrong as the finder's tends to be."""
    return from_twist(rng.normal(0, _POSE_JITTER) * rng.uniform(0.4, 1.7)) @ upright_from_five(head.five)


def expert_sample(
    head: Head, scan: Surface, rng: Generator, settings: GraphSettings, heatmap_width: float, device: torch.device
) -> Sample | None:
    """The scan, set nearly upright. None if too little of the face is in the crop."""
    pose = nearly_upright(head, rng)
    upright_mm = move(pose, scan.points)
    graph = face_graph(upright_mm, settings)
    if graph is None:
        return None
    is_skin = np.ones(len(graph.points), bool)
    if not scan.is_skin.all():
        tree = KDTree(upright_mm / settings.unit_mm, balanced_tree=False, compact_nodes=False)
        is_skin = scan.is_skin[tree.query(graph.points)[1]]
    landmarks = (move(pose, head.five) / settings.unit_mm).astype(np.float32)
    squared = np.square(graph.points[:, None] - landmarks).sum(axis=2)
    visible = squared[is_skin].min(axis=0, initial=np.inf) < VISIBLE_WITHIN**2
    targets = (landmarks, visible, -squared / (2 * heatmap_width**2), is_skin)
    return Sample(
        tuple(torch.as_tensor(array, device=device) for array in graph),
        Truth(*(torch.as_tensor(array, device=device) for array in targets)),
    )
