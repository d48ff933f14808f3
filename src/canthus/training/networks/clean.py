"""The Clean expert: a peak-based, coarse-to-fine decoder for complete surfaces (equations 3 to 8)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from canthus.training.networks.backbone import Backbone, mlp

PEAKS = 8
PEAK_TEMPERATURE = 0.05
POOLED_POINTS = 32
POOL_TEMPERATURE = 0.10
_OFFSET_UNIT = 0.03  # the size of a typical correction, in normalised units


class CleanOutput(NamedTuple):
    landmarks: Tensor
    """(5, 3)"""
    coarse: Tensor
    """(5, 3)"""
    heatmaps: Tensor
    """(N, 5)"""


def peak_coordinates(heatmaps: Tensor, points: Tensor, neighbours: Tensor) -> Tensor:
    """(5, 3) from the graph-local peaks (equation 3), the highest eight (4), and their softmax mean (5, 6)."""
    is_peak = heatmaps >= heatmaps[neighbours.flatten(1)].amax(1)
    # With fewer than eight peaks, the fillers get no weight.
    responses, chosen = torch.where(is_peak, heatmaps, -1e4).T.topk(PEAKS)
    weights = torch.softmax(responses / PEAK_TEMPERATURE, 1)
    return (weights[..., None] * points[chosen]).sum(1)


def pool_around(centres: Tensor, points: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
    """Equation 7: the distance-softmax mean of the 32 nearest points' features, and of their offsets."""
    distances, nearest = (points - centres[:, None]).square().sum(2).sqrt().topk(POOLED_POINTS, largest=False)
    weights = torch.softmax(-distances / POOL_TEMPERATURE, 1)[..., None]
    return (weights * features[nearest]).sum(1), (weights * points[nearest]).sum(1) - centres


class CleanExpert(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.backbone = Backbone(width, layers)
        self.heatmaps = mlp(width, width // 2, 5)
        self.identities = nn.Parameter(torch.randn(5, 16))
        self.refinement = mlp(2 * width + 6 + 16, 2 * width, 3)

    def forward(
        self, points: Tensor, umbrellas: Tensor, neighbours: Tensor, anchors: Tensor, anchor_links: Tensor
    ) -> CleanOutput:
        features = self.backbone(points, umbrellas, neighbours, anchors, anchor_links)
        heatmaps = self.heatmaps(features)
        coarse = peak_coordinates(heatmaps.detach(), points, neighbours)
        return CleanOutput(self.refine(coarse, points, features), coarse, heatmaps)

    def refine(self, coarse: Tensor, points: Tensor, features: Tensor) -> Tensor:
        """Equation 8. The pooled token carries its own centre, so the correction needs no large cancellation."""
        token, pool_offset = pool_around(coarse, points, features)
        whole_face = features.mean(0).expand(5, -1)
        inputs = torch.cat([token, pool_offset / _OFFSET_UNIT, whole_face, coarse, self.identities], 1)
        correction: Tensor = pool_offset + _OFFSET_UNIT * self.refinement(inputs)
        return coarse + correction
