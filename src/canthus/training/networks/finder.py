"""The finder's network: is this patch an upright piece of a face, and which piece?"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from canthus.model.settings import PatchSettings

_POSITION_UNIT_MM = 50.0


class PatchVotes(NamedTuple):
    logit: Tensor
    """(S,): a patch of a face, seen from outside and upright."""
    position_mm: Tensor
    """(S, 3): the seed in the face's upright frame."""
    sigma_mm: Tensor
    """(S,): the expected error of that position."""
    directions: Tensor
    """(S, 2, 3): the face's up and forward, in the patch's axes."""


class FinderNetwork(nn.Module):
    def __init__(self, patches: PatchSettings, width: int, blocks: int) -> None:
        super().__init__()
        self.embed = nn.Linear(2 * patches.rings * patches.sectors, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width)) for _ in range(blocks)
        )
        self.head = nn.Sequential(nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, 11))

    def forward(self, maps: Tensor) -> PatchVotes:
        features = self.embed(maps)
        for block in self.blocks:
            features = features + block(features)
        with torch.autocast(maps.device.type, enabled=False):
            output = self.head(features.float())
        return PatchVotes(
            output[:, 0],
            output[:, 1:4] * _POSITION_UNIT_MM,
            torch.exp(output[:, 4] + 2),
            output[:, 5:].reshape(-1, 2, 3),
        )
