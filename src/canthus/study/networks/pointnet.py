"""The PointNet++ baseline (Qi et al., 2017): set abstraction, then feature propagation to a heatmap a landmark."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from canthus.study.networks.stratified import HeatmapOutput
from canthus.training.networks.backbone import XYZ_GAIN


def _shared_mlp(*widths: int) -> nn.Sequential:
    """Layer norm stands in for batch norm, since a step sees one cloud at a time."""
    layers = ((nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.ReLU()) for inputs, outputs in pairwise(widths))
    return nn.Sequential(*(module for layer in layers for module in layer))


def _rows(values: Tensor, indices: Tensor) -> Tensor:
    """`values[indices]`, with a gradient that is cheaper on a processor."""
    return values.index_select(0, indices.flatten()).reshape(-1, indices.shape[1], values.shape[1])


class PointNet2(nn.Module):
    def __init__(self, width: int, spacing: float) -> None:
        """`spacing` is that of the input points, in normalised units."""
        super().__init__()
        self.spacing = spacing
        third = width // 3
        self.abstractions = nn.ModuleList(
            _shared_mlp(3 + inputs, hidden, hidden, 2 * hidden)
            for inputs, hidden in ((6, third), (2 * third, 2 * third), (4 * third, 4 * third))
        )
        self.whole_face = _shared_mlp(3 + 8 * third, 8 * third)
        self.spread_whole_face = _shared_mlp(16 * third, 8 * third)
        self.propagations = nn.ModuleList(
            [
                _shared_mlp(4 * third + 6, width, width),
                _shared_mlp(6 * third, 4 * third, 4 * third),
                _shared_mlp(12 * third, 4 * third, 4 * third),
            ]
        )
        self.heatmaps = nn.Linear(width, 5)

    def forward(self, points: Tensor, normals: Tensor, *links: Tensor) -> HeatmapOutput:
        levels = [torch.cat([points * XYZ_GAIN, normals], 1)]
        for depth, (abstraction, groups) in enumerate(zip(self.abstractions, links[::3], strict=True)):
            members = _rows(points, groups)
            points = members[:, 0]
            offsets = (members - points[:, None]) / (self.spacing * 2**depth)
            levels.append(abstraction(torch.cat([offsets, _rows(levels[-1], groups)], 2)).max(1).values)

        whole_face = self.whole_face(torch.cat([points * XYZ_GAIN, levels[-1]], 1)).amax(0, keepdim=True)
        features = self.spread_whole_face(torch.cat([levels[-1], whole_face.expand_as(levels[-1])], 1))
        for depth in (2, 1, 0):
            parents, weights = links[3 * depth + 1 : 3 * depth + 3]
            interpolated = (_rows(features, parents) * weights[..., None]).sum(1)
            features = self.propagations[depth](torch.cat([interpolated, levels[depth]], 1))
        return HeatmapOutput(self.heatmaps(features))
