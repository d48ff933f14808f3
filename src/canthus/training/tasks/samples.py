"""A network's input and targets as tensors."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial import KDTree
from torch import Tensor

from canthus.datasets.protocol import VISIBLE_WITHIN, nearly_upright
from canthus.detection.experts.graphs import face_graph
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import move
from canthus.model.settings import GraphSettings
from canthus.synthetic.surface import Sitter, Surface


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
    """The first is the points."""
    truth: Truth


def labelled(
    inputs: Iterable[NDArray[Any]],
    landmarks: Floats,
    heatmap_width: float,
    device: torch.device,
    *,
    is_skin: Mask | None = None,
    visible: Mask | None = None,
) -> Sample:
    """All in normalised units. By default every point is skin, and visibility is judged from the input's points."""
    points, *_ = inputs = tuple(inputs)
    is_skin = np.ones(len(points), bool) if is_skin is None else is_skin
    landmarks = landmarks.astype(np.float32)
    squared = np.square(points[:, None] - landmarks).sum(axis=2)
    visible = squared[is_skin].min(axis=0, initial=np.inf) < VISIBLE_WITHIN**2 if visible is None else visible
    targets = (landmarks, visible, -squared / (2 * heatmap_width**2), is_skin)
    return Sample(
        tuple(torch.as_tensor(array, device=device) for array in inputs),
        Truth(*(torch.as_tensor(array, device=device) for array in targets)),
    )


def expert_sample(
    sitter: Sitter, scan: Surface, rng: Generator, settings: GraphSettings, heatmap_width: float, device: torch.device
) -> Sample | None:
    """The scan, set nearly upright, through the preprocessing of inference. None if too little is in the crop."""
    pose = nearly_upright(sitter, rng)
    upright_mm = move(pose, scan.points)
    graph = face_graph(upright_mm, settings)
    if graph is None:
        return None
    is_skin = None
    if not scan.is_skin.all():
        tree = KDTree(upright_mm / settings.unit_mm, balanced_tree=False, compact_nodes=False)
        is_skin = scan.is_skin[tree.query(graph.points)[1]]
    return labelled(graph, move(pose, sitter.five) / settings.unit_mm, heatmap_width, device, is_skin=is_skin)
