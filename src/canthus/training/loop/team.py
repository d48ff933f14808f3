"""The processes that train together: one, or those that `torchrun` started."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import torch
from torch import distributed

from canthus.errors import UsageError

T = TypeVar("T")

_LONGEST_WAIT = timedelta(hours=4)  # in a study, the others wait while the leader validates


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """The leader alone reads and writes checkpoints, so the machines need no shared folder."""
        return self.rank == 0

    def from_leader(self, value: T) -> T:
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def summed(self, values: list[float]) -> list[float]:
        if self.size == 1:
            return values
        totals = torch.tensor(values, dtype=torch.float64, device=self.device)
        distributed.all_reduce(totals)
        return totals.tolist()


def alone(device: str = "cpu") -> Team:
    if device == "cuda" and not torch.cuda.is_available():
        raise UsageError("this PyTorch sees no CUDA device; install its CUDA build, or use --device cpu")
    return Team(torch.device(device))


@contextmanager
def join_team(device: str) -> Iterator[Team]:
    """Join the other processes, if `torchrun` started this one."""
    team = alone(device)
    if not distributed.is_torchelastic_launched():
        yield team
        return
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if device == "cuda" else "gloo", timeout=_LONGEST_WAIT)
    try:
        yield Team(team.device, distributed.get_rank(), distributed.get_world_size())
    finally:
        # A network's wrapper keeps the group's threads alive, and one that runs on into the exit aborts the process.
        gc.collect()
        distributed.destroy_process_group()
