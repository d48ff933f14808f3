"""The one training loop, with its optimiser and checkpoints."""

import pickle
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from canthus.errors import InputError, UsageError
from canthus.files import replacing
from canthus.training.recipe import Schedule

_CHECKPOINT_SECONDS = 30.0
_NARROWEST_MUON_MATRIX = 24


class Loss(NamedTuple):
    total: Tensor
    error_mm: float
    """A figure that a person can follow."""


@dataclass(frozen=True)
class Task:
    network: nn.Module
    schedule: Schedule
    losses: Callable[[int], Iterator[Loss]]
    """The parts of a step's batch. They depend on the step's number alone."""

    @property
    def steps(self) -> int:
        return sum(self.schedule.cycles)


class StepReport(NamedTuple):
    step: int
    loss: float
    error_mm: float


def _optimisers(network: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, where it learns far faster than AdamW, and AdamW for the rest."""
    hidden: list[Tensor] = []
    rest: list[Tensor] = []
    for parameter in network.parameters():
        is_hidden = parameter.ndim == 2 and min(parameter.shape) >= _NARROWEST_MUON_MATRIX
        (hidden if is_hidden else rest).append(parameter)
    optimisers: list[torch.optim.Optimizer] = [torch.optim.AdamW(rest, weight_decay=0, betas=(0.9, 0.99), fused=True)]
    if hidden:
        optimisers.append(torch.optim.Muon(hidden, weight_decay=schedule.weight_decay, adjust_lr_fn="match_rms_adamw"))
    return optimisers


def _rate_factor(step: int, cycles: tuple[int, ...]) -> float:
    """In each cycle, a short warm-up, then a straight decay to nothing."""
    steps = cycles[0]
    if step >= steps:
        return _rate_factor(step - steps, cycles[1:]) / 2
    return min((step + 1) / min(100, steps / 10 + 1), 1 - step / steps)


def _resume(checkpoint: Path, fingerprint: str, parts: list[Any]) -> int:
    """Restore the network and optimisers, and return the number of steps already taken."""
    if not checkpoint.exists():
        return 0
    try:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise InputError(f"{checkpoint}: the checkpoint is damaged; delete it to train this network afresh") from error
    if state["fingerprint"] != fingerprint:
        raise UsageError(f"{checkpoint}: made with other settings or heads; delete it or choose another folder")
    for part, saved in zip(parts, state["parts"], strict=True):
        part.load_state_dict(saved)
    return int(state["steps_done"])


def train(task: Task, checkpoint: Path, fingerprint: str) -> Iterator[StepReport]:
    """Take the steps that the checkpoint lacks, reporting each. A resumed run equals an unbroken one."""
    optimisers = _optimisers(task.network, task.schedule)
    parts: list[Any] = [task.network, *optimisers]
    saved_at = time.monotonic()
    for step in range(_resume(checkpoint, fingerprint, parts), task.steps):
        task.network.zero_grad()
        figures = []
        for loss in task.losses(step):
            torch.autograd.backward(loss.total)
            figures.append((loss.total.item(), loss.error_mm))
        if nn.utils.clip_grad_norm_(task.network.parameters(), 1.0, foreach=True).isfinite():
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = task.schedule.learning_rate * _rate_factor(step, task.schedule.cycles)
                optimiser.step()
        if step + 1 == task.steps or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            state = {"fingerprint": fingerprint, "steps_done": step + 1, "parts": [p.state_dict() for p in parts]}
            with replacing(checkpoint) as scratch:
                torch.save(state, scratch)
            saved_at = time.monotonic()
        yield StepReport(step + 1, *torch.tensor(figures).mean(0).tolist())
