"""The 2S-SGCN baseline's first stage (Burger et al., 2024): a heatmap for each landmark."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from canthus.training.networks.backbone import XYZ_GAIN, group_averaging


class HeatmapOutput(NamedTuple):
    heatmaps: Tensor
    """(N, 5)"""


class StratifiedBlock(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.local = nn.Linear(inputs, width)
        self.distant = nn.Linear(inputs, width)
        self.merge = nn.Linear(2 * width, width)

    def forward(self, features: Tensor, over_neighbours: Tensor, over_anchors: Tensor, norm: nn.Module) -> Tensor:
        branches = [norm(self.local(over_neighbours)).relu_(), norm(self.distant(over_anchors)).relu_()]
        if self.local.in_features == self.local.out_features:
            branches = [branch + features for branch in branches]
        merged: Tensor = self.merge(torch.cat(branches, 1))
        return merged


class StratifiedGcn(nn.Module):
    """Six blocks of width 96 that share one layer norm have the 206,309 parameters of the paper's Table 8."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(StratifiedBlock(width if index else 6, width) for index in range(layers))
        self.norm = nn.LayerNorm(width)
        self.heatmaps = nn.Linear(width, 5)

    def forward(self, points: Tensor, normals: Tensor, neighbours: Tensor, is_anchor: Tensor) -> HeatmapOutput:
        features = torch.cat([points * XYZ_GAIN, normals], 1)
        over_neighbours = group_averaging(neighbours)
        anchor_shares = (is_anchor / is_anchor.sum())[None]
        for block in self.blocks:
            # The anchors form a complete graph, and every other point sees only itself.
            over_anchors = torch.where(is_anchor[:, None], anchor_shares @ features, features)
            features = block(features, over_neighbours(features), over_anchors, self.norm)
        return HeatmapOutput(self.heatmaps(features))
