"""The Occlusion expert: local regression blended with a global prior by visibility (equations 9 to 11)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from canthus.training.networks.backbone import Backbone, mlp

LEAST_LOCAL_WEIGHT = 0.05
_LOGIT_GAIN = 4.0  # a temperature-1 softmax over thousands of points needs large logits
_OFFSET_UNIT = 0.05  # the size of a typical correction, in normalised units


class OcclusionOutput(NamedTuple):
    landmarks: Tensor
    """(5, 3)"""
    visibility_logits: Tensor
    """(5,): the paper's a."""
    log_variances: Tensor
    """(5,): the paper's s."""
    skin_logits: Tensor
    """(N,): ours. Hair, masks and cloth score low."""
    local: Tensor
    prior: Tensor
    heatmaps: Tensor


def soft_pool(heatmaps: Tensor, points: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
    """Equation 9: each landmark's soft coordinate and token, by a softmax over all points."""
    weights = torch.softmax(heatmaps.T, 1)
    return weights @ points, weights @ features


def blend(local: Tensor, prior: Tensor, visibility: Tensor) -> Tensor:
    """Equation 11."""
    weight = visibility.clamp(min=LEAST_LOCAL_WEIGHT)[:, None]
    return weight * local + (1 - weight) * prior


class UnifiedOasr(nn.Module):
    """One backbone under heatmap, coordinate, visibility and uncertainty heads: section 2.5's single network."""

    typical: Tensor

    def __init__(self, width: int, layers: int, typical: Tensor) -> None:
        """`typical` is the mean head's five landmarks, from which the heads measure a departure."""
        super().__init__()
        self.register_buffer("typical", typical)
        self.backbone = Backbone(width, layers)
        self.point_heads = mlp(width, width // 2, 6)
        self.identities = nn.Parameter(torch.randn(5, 16))
        self.face_token = mlp(6 * width + 15, 2 * width, 2 * width)
        self.context = mlp(3 * width + 3 + 16, 2 * width, width)
        self.offset = mlp(width, width, 3)
        self.reliability = mlp(width, width // 2, 2)

    def forward(
        self, points: Tensor, umbrellas: Tensor, neighbours: Tensor, anchors: Tensor, anchor_links: Tensor
    ) -> OcclusionOutput:
        features = self.backbone(points, umbrellas, neighbours, anchors, anchor_links)
        per_point = _LOGIT_GAIN * self.point_heads(features)
        heatmaps, skin_logits = per_point[:, :5], per_point[:, 5]
        soft, tokens = soft_pool(heatmaps, points, features)
        departure = 3 * torch.tanh((soft - self.typical) / (3 * _OFFSET_UNIT))

        face = self.face_token(torch.cat([features.mean(0), tokens.flatten(), departure.flatten()])[None]).expand(5, -1)
        context = self.context(torch.cat([tokens, face, departure, self.identities], 1))
        local = soft + _OFFSET_UNIT * self.offset(context)  # equation 10
        visibility_logits, log_variances = self.reliability(context).unbind(1)
        visibility_logits = _LOGIT_GAIN * visibility_logits
        landmarks, prior = self.with_prior(local, face, torch.sigmoid(visibility_logits))
        return OcclusionOutput(landmarks, visibility_logits, log_variances - 4, skin_logits, local, prior, heatmaps)

    def with_prior(self, local: Tensor, face: Tensor, visibility: Tensor) -> tuple[Tensor, Tensor]:
        """The final landmarks and the prior's. Without that branch, the local ones serve as both."""
        return local, local


class OcclusionExpert(UnifiedOasr):
    """The same, with the global prior branch."""

    def __init__(self, width: int, layers: int, typical: Tensor) -> None:
        super().__init__(width, layers, typical)
        self.prior = mlp(2 * width + 16, 2 * width, 3)

    def with_prior(self, local: Tensor, face: Tensor, visibility: Tensor) -> tuple[Tensor, Tensor]:
        prior = self.typical + _OFFSET_UNIT * self.prior(torch.cat([face, self.identities], 1))
        return blend(local, prior, visibility), prior
