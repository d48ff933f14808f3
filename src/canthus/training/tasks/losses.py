"""The training objectives of section 2.3. Coordinates are in normalised units."""

import torch
from torch import Tensor
from torch.nn import functional

from canthus.training.networks.clean import CleanOutput
from canthus.training.networks.occlusion import OcclusionOutput
from canthus.training.tasks.samples import Truth

Terms = dict[str, Tensor]

LOG_VARIANCE_RANGE = (-6.0, 2.0)
_SMOOTH_L1_KNEE = 0.005
_MISSING_SHARE = 0.25  # of landmarks in training, which balances the visibility classes
_REFINABLE = 0.12  # a peak farther off than this pools nothing that bears on its landmark


def smooth_l1(predicted: Tensor, true: Tensor) -> Tensor:
    """Summed over the last axis."""
    return functional.smooth_l1_loss(predicted, true, reduction="none", beta=_SMOOTH_L1_KNEE).sum(-1)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def adaptive_wing(predicted: Tensor, target: Tensor) -> Tensor:
    """Wang et al.'s heatmap loss, element by element, with omega 14, theta 0.5, epsilon 1 and alpha 2.1."""
    omega, theta, power = 14.0, 0.5, 2.1 - target
    error = (predicted - target).abs()
    slope = omega * power * theta ** (power - 1) / (1 + theta**power)
    return omega * torch.log1p(error.clamp(1e-8, theta) ** power) + slope * (error - theta).clamp(min=0)


def heteroscedastic(coordinate_loss: Tensor, log_variances: Tensor) -> Tensor:
    clipped = log_variances.clamp(*LOG_VARIANCE_RANGE)
    return torch.exp(-clipped) * coordinate_loss + clipped


def structural(predicted: Tensor, true: Tensor, missing: Tensor) -> Tensor:
    """The error in the distances between landmarks, over pairs with at least one missing."""
    first, second = torch.triu_indices(5, 5, 1, device=true.device)
    spans = [(marks[first] - marks[second]).norm(dim=1, keepdim=True) for marks in (predicted, true)]
    return masked_mean(smooth_l1(*spans), missing[first] | missing[second])


def weighted_procrustes(source: Tensor, target: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Equation 2 with weights, differentiably: the rotation and translation."""
    weights = (weights / weights.sum())[:, None]
    source_centre, target_centre = (weights * source).sum(0), (weights * target).sum(0)
    # The SVD's gradient is ill-conditioned where two singular values meet, hence double precision.
    left, _, right = torch.linalg.svd(((weights * (target - target_centre)).T @ (source - source_centre)).double())
    signs = torch.ones_like(left[0])
    signs[2] = torch.linalg.det(left @ right).detach().sign()
    rotation = (left * signs @ right).to(source.dtype)
    return rotation, target_centre - rotation @ source_centre


def procrustes_coupling(first: OcclusionOutput, second: OcclusionOutput, truths: tuple[Truth, Truth]) -> Tensor:
    """The Siamese term: the motion between two views' predictions should carry one's truth onto the other's."""
    trust = [
        torch.sigmoid(view.visibility_logits) * torch.exp(-view.log_variances.clamp(*LOG_VARIANCE_RANGE))
        for view in (first, second)
    ]
    weights = (trust[0] * trust[1]).detach()
    # The floor keeps the motion defined when the views share fewer than three landmarks.
    rotation, translation = weighted_procrustes(
        first.landmarks, second.landmarks, weights / weights.sum().clamp(min=1e-12) + 0.02
    )
    return smooth_l1(truths[0].landmarks @ rotation.T + translation, truths[1].landmarks).mean()


def heatmap_loss(heatmaps: Tensor, truth: Truth) -> Tensor:
    """Adaptive Wing against Gaussians, weighted up near the landmarks."""
    target = torch.exp(truth.log_heatmaps.clamp(min=-30))
    return (adaptive_wing(heatmaps, target) * (1 + 10 * (target > 0.2))).mean()


def clean_terms(output: CleanOutput, truth: Truth) -> Terms:
    refinable = (output.coarse - truth.landmarks).norm(dim=1) < _REFINABLE
    return {
        "heatmap": heatmap_loss(output.heatmaps, truth),
        "coordinate": masked_mean(smooth_l1(output.landmarks, truth.landmarks), refinable),
    }


def occlusion_terms(output: OcclusionOutput, truth: Truth) -> Terms:
    missing = ~truth.visible
    coordinate = smooth_l1(output.landmarks, truth.landmarks)
    heatmap = functional.cross_entropy(output.heatmaps.T, torch.softmax(truth.log_heatmaps.T, 1), reduction="none")
    class_weights = torch.where(missing, 0.5 / _MISSING_SHARE, 0.5 / (1 - _MISSING_SHARE))
    return {
        "heatmap": (heatmap * truth.visible).mean(),
        "coordinate": coordinate.mean(),
        "missing": (coordinate * missing).mean(),
        "heteroscedastic": heteroscedastic(coordinate, output.log_variances).mean(),
        "visibility": functional.binary_cross_entropy_with_logits(
            output.visibility_logits, truth.visible.float(), class_weights
        ),
        "prior": (smooth_l1(output.prior, truth.landmarks) * missing).mean(),
        "structure": structural(output.landmarks, truth.landmarks, missing),
        "skin": functional.binary_cross_entropy_with_logits(output.skin_logits, truth.is_skin.float()),
    }
