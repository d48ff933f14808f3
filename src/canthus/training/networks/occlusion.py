"""The Occlusion expert: local regression blended with a global prior by visibility (equations 9 to 11)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from canthus.training.networks.backbone import Backbone, mlp

LEAST_LOCAL_WEIGHT = 0.05  # the paper's, in equation 11
_LANDMARKS = 5
_IDENTITY_WIDTH = 16

# These scale the heads' inputs and outputs to about 1, so that training starts near a sensible answer.
_LOGIT_GAIN = 4.0  # a temperature-1 softmax over thousands of points needs large logits
_OFFSET_UNIT = 0.05  # the size of a typical correction, in normalised units
_MOST_DEPARTURE = 3.0  # in those corrections
_STARTING_LOG_VARIANCE = -4.0  # of the coordinate loss, whose usual value is a few hundredths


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
    """(5, 3): from the surface near each landmark."""
    prior: Tensor
    """(5, 3): from the face as a whole."""
    heatmaps: Tensor
    """(N, 5) logits."""


def soft_pool(heatmaps: Tensor, points: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
    """Equation 9: each landmark's soft coordinate and token, by a softmax over all points."""
    weights = torch.softmax(heatmaps.T, 1)
    return weights @ points, weights @ features


def blend(local: Tensor, prior: Tensor, visibility: Tensor) -> Tensor:
    """Equation 11."""
    weight = visibility.clamp(min=LEAST_LOCAL_WEIGHT)[:, None]
    return weight * local + (1 - weight) * prior


class UnifiedOasr(nn.Module):
    """One backbone under heatmap, coordinate, visibility and uncertainty heads: section 2.5's single network.

    The attributes' names are the keys of a bundle's stored weights, so they must not change.
    """

    typical: Tensor

    def __init__(self, width: int, layers: int, typical: Tensor) -> None:
        """Build it about `typical`, the mean head's five landmarks, from which the heads measure a departure."""
        super().__init__()
        self.register_buffer("typical", typical)
        face_width = 2 * width
        self.backbone = Backbone(width, layers)
        self.point_heads = mlp(width, width // 2, _LANDMARKS + 1)  # a heatmap for each landmark, and skin
        self.identities = nn.Parameter(
            torch.randn(_LANDMARKS, _IDENTITY_WIDTH)
        )  # tells the shared heads which is which
        self.face_token = mlp(width + _LANDMARKS * (width + 3), face_width, face_width)
        self.context = mlp(width + face_width + 3 + _IDENTITY_WIDTH, face_width, width)
        self.offset = mlp(width, width, 3)
        self.reliability = mlp(width, width // 2, 2)  # visibility and log variance

    def forward(
        self, points: Tensor, umbrellas: Tensor, neighbours: Tensor, anchors: Tensor, anchor_links: Tensor
    ) -> OcclusionOutput:
        features = self.backbone(points, umbrellas, neighbours, anchors, anchor_links)
        point_logits = _LOGIT_GAIN * self.point_heads(features)
        heatmaps, skin_logits = point_logits[:, :_LANDMARKS], point_logits[:, _LANDMARKS]
        soft_coordinates, tokens = soft_pool(heatmaps, points, features)

        # A missing landmark's soft coordinate can be anywhere, so its departure from the usual place saturates.
        departures = _MOST_DEPARTURE * torch.tanh((soft_coordinates - self.typical) / (_MOST_DEPARTURE * _OFFSET_UNIT))
        # One token for the whole face, through which the visible landmarks can place a missing one.
        whole_face = torch.cat([features.mean(0), tokens.flatten(), departures.flatten()])
        face_tokens = self.face_token(whole_face[None]).expand(_LANDMARKS, -1)
        contexts = self.context(torch.cat([tokens, face_tokens, departures, self.identities], 1))

        local = soft_coordinates + _OFFSET_UNIT * self.offset(contexts)  # equation 10
        visibility_scores, log_variance_changes = self.reliability(contexts).unbind(1)
        visibility_logits = _LOGIT_GAIN * visibility_scores
        landmarks, prior = self.with_prior(local, face_tokens, torch.sigmoid(visibility_logits))
        return OcclusionOutput(
            landmarks=landmarks,
            visibility_logits=visibility_logits,
            log_variances=log_variance_changes + _STARTING_LOG_VARIANCE,
            skin_logits=skin_logits,
            local=local,
            prior=prior,
            heatmaps=heatmaps,
        )

    def with_prior(self, local: Tensor, face_tokens: Tensor, visibility: Tensor) -> tuple[Tensor, Tensor]:
        """The final landmarks and the prior's. Without that branch, the local ones serve as both."""
        return local, local


class OcclusionExpert(UnifiedOasr):
    """The same, with the global prior branch."""

    def __init__(self, width: int, layers: int, typical: Tensor) -> None:
        super().__init__(width, layers, typical)
        face_width = 2 * width
        self.prior = mlp(face_width + _IDENTITY_WIDTH, face_width, 3)

    def with_prior(self, local: Tensor, face_tokens: Tensor, visibility: Tensor) -> tuple[Tensor, Tensor]:
        prior = self.typical + _OFFSET_UNIT * self.prior(torch.cat([face_tokens, self.identities], 1))
        return blend(local, prior, visibility), prior
