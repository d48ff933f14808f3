"""SurF + XYZ features and the sparse local-global graph convolutional network, SLG-GCN (section 2.3)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional

Average = Callable[[Tensor], Tensor]

SURF_CHANNELS = 10
# These bring positions and normals to about unit variance, and quieten what mostly shows the sampling pattern.
XYZ_GAIN = 2.5
_SURF_GAIN = 0.4
_UMBRELLA_CENTRE = (0, 0, 0, 0.7, 0, 0, 0, 0, 0.6, 0.2)
_UMBRELLA_GAIN = (0.3, 0.3, 1, 0.5, 1, 0.3, 3, 3, 3, 3)


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, hidden), nn.SiLU(), nn.Linear(hidden, outputs)
    )


class _LinkMean(torch.autograd.Function):
    """Average linked rows. The gradient is a sum over the reversed links, far cheaper than a scatter."""

    @staticmethod
    def forward(context: Any, features: Tensor, links: Tensor, reversed_links: Tensor, starts: Tensor) -> Tensor:
        context.save_for_backward(reversed_links, starts)
        context.share = 1 / links.shape[1]
        return functional.embedding_bag(links, features.detach(), mode="sum").mul_(context.share)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        reversed_links, starts = context.saved_tensors
        summed = functional.embedding_bag(reversed_links, gradient.contiguous(), starts, mode="sum")
        return summed.mul_(context.share), None, None, None


def _gathered_mean(links: Tensor, features: Tensor) -> Tensor:
    # Column by column, which keeps ONNX Runtime's working set in cache.
    columns = [features.index_select(0, column) for column in links.unbind(1)]
    return sum(columns[1:], columns[0]) / links.shape[1]


def averaging(links: Tensor, sources: Tensor) -> Average:
    """A function giving, for each row of the (N, K) links, the mean of those features; a source has one row."""
    if not torch.is_grad_enabled():
        return partial(_gathered_mean, links)
    flat = links.cpu().numpy().ravel()
    starts = np.arange(0, flat.size + 1, links.shape[1])
    transposed = csr_array((np.ones(flat.size, bool), flat, starts), shape=(len(links), len(sources))).tocsc()
    reverse = [torch.as_tensor(part, device=links.device) for part in (transposed.indices, transposed.indptr[:-1])]
    apply: Callable[..., Tensor] = _LinkMean.apply
    return lambda features: apply(features, links, *reverse)


def group_averaging(neighbours: Tensor) -> Average:
    """Average as `averaging` does, but each of the (N, G, K) groups of neighbours serves a G-th of the channels."""
    groups, size = neighbours.shape[1:]
    links = (neighbours * groups + torch.arange(groups, device=neighbours.device)[:, None]).reshape(-1, size)
    average = averaging(links, links)
    return lambda features: average(features.reshape(-1, features.shape[1] // groups)).reshape(-1, features.shape[1])


class LocalGlobalBlock(nn.Module):
    """One graph convolution over the near neighbours and one over the anchors, merged by a linear layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local = nn.Linear(width, width)
        self.distant = nn.Linear(2 * width, width)
        self.norm = nn.LayerNorm(width)
        # The merging layer in halves, so that the global half runs on the few anchors.
        self.merge_local = nn.Linear(width, width)
        self.merge_distant = nn.Linear(width, width, bias=False)

    def forward(self, features: Tensor, anchors: Tensor, over_neighbours: Average, over_anchors: Average) -> Tensor:
        smoothed = over_neighbours(features)
        at_anchors = smoothed.index_select(0, anchors)
        whole_face = at_anchors.mean(0, keepdim=True).expand_as(at_anchors)
        local = self.norm(self.local(smoothed)).relu_()
        distant = self.norm(self.distant(torch.cat([at_anchors, whole_face], 1))).relu_()
        merged: Tensor = self.merge_local(local).add_(over_anchors(self.merge_distant(distant)))
        return merged.add_(features)


class Backbone(nn.Module):
    """The 13 input channels of each point, through the blocks, to (N, width) features."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.per_triangle = nn.Linear(SURF_CHANNELS, 16)
        self.surf = nn.Linear(16, SURF_CHANNELS)
        self.embed = nn.Linear(3 + SURF_CHANNELS, width)
        self.blocks = nn.ModuleList(LocalGlobalBlock(width) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(
        self, points: Tensor, umbrellas: Tensor, neighbours: Tensor, anchors: Tensor, anchor_links: Tensor
    ) -> Tensor:
        standardised = (umbrellas - umbrellas.new_tensor(_UMBRELLA_CENTRE)) * umbrellas.new_tensor(_UMBRELLA_GAIN)
        surf = _SURF_GAIN * self.surf(self.per_triangle(standardised).relu().sum(1))
        features = self.embed(torch.cat([points * XYZ_GAIN, surf], 1))
        over_neighbours, over_anchors = group_averaging(neighbours), averaging(anchor_links, anchors)
        for block in self.blocks:
            features = block(features, anchors, over_neighbours, over_anchors)
        normalised: Tensor = self.norm(features)
        return normalised
