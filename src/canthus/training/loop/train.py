"""The one training loop, with its optimiser and checkpoints."""

import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from canthus.errors import InputError, UsageError
from canthus.system.files import replacing
from canthus.training.loop.budget import Budget, Spent
from canthus.training.loop.muon import Muon
from canthus.training.loop.team import Team
from canthus.training.recipe import Optimiser

_CHECKPOINT_SECONDS = 30.0
_NARROWEST_MUON_MATRIX = 24


class Loss(NamedTuple):
    total: Tensor
    error_mm: float
    """A figure that a person can follow."""


@dataclass(frozen=True)
class Task:
    network: nn.Module
    optimiser: Optimiser
    budget: Budget
    parts: int
    """How many parts each step's batch has. A team shares them out."""
    loss: Callable[[int, int], Loss]
    """Gives the loss of a step and a part, on whose numbers alone its data depend."""


class StepReport(NamedTuple):
    step: int
    loss: float
    error_mm: float
    share_done: float


class _Objective(nn.Module):
    """A part's whole loss as one forward pass, which is what DistributedDataParallel expects of a Siamese pair."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.network, self.loss = task.network, task.loss

    def forward(self, step: int, part: int) -> Loss:
        return self.loss(step, part)


def _optimisers(network: nn.Module, settings: Optimiser) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, where it learns far faster than AdamW, and AdamW for the rest."""
    hidden: list[Tensor] = []
    rest: list[Tensor] = []
    for parameter in network.parameters():
        is_hidden = parameter.ndim == 2 and min(parameter.shape) >= _NARROWEST_MUON_MATRIX
        (hidden if is_hidden else rest).append(parameter)
    optimisers: list[torch.optim.Optimizer] = [torch.optim.AdamW(rest, weight_decay=0, betas=(0.9, 0.99), fused=True)]
    if hidden:
        optimisers.append(Muon(hidden, settings.weight_decay))
    return optimisers


def _saved_state(checkpoint: Path, fingerprint: str) -> dict[str, Any] | None:
    if not checkpoint.exists():
        return None
    try:
        state: dict[str, Any] = torch.load(checkpoint, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise InputError(f"{checkpoint}: the checkpoint is damaged; delete it to train this network afresh") from error
    if state["fingerprint"] != fingerprint:
        raise UsageError(f"{checkpoint}: made with other settings or data; delete it or choose another folder")
    return state


def _spent(state: dict[str, Any] | None) -> Spent:
    return Spent(state["steps_done"], state.get("core_seconds", 0.0)) if state else Spent()


def spent_on(checkpoint: Path, fingerprint: str) -> Spent:
    return _spent(_saved_state(checkpoint, fingerprint))


def _save(checkpoint: Path, fingerprint: str, spent: Spent, parts: list[Any]) -> None:
    state = {"fingerprint": fingerprint, "steps_done": spent.steps, "core_seconds": spent.core_seconds}
    with replacing(checkpoint) as scratch:
        torch.save({**state, "parts": [part.state_dict() for part in parts]}, scratch)


def _backpropagate(objective: nn.Module, step: int, parts: int, team: Team) -> tuple[float, float]:
    """Leave the whole batch's gradient on every process. Returns this one's part of the mean loss and error."""
    mine = range(team.rank, parts, team.size)
    total, error_mm = 0.0, 0.0
    for part in mine:
        waits = isinstance(objective, DistributedDataParallel) and part != mine[-1]
        with objective.no_sync() if waits else nullcontext():  # type: ignore[operator]
            loss = objective(step, part)
            torch.autograd.backward(loss.total * team.size)  # the processes' gradients are averaged, not summed
        total, error_mm = total + loss.total.item(), error_mm + loss.error_mm
    return total / parts, error_mm / parts


def train(task: Task, checkpoint: Path, fingerprint: str, team: Team) -> Iterator[StepReport]:
    """Spend what the checkpoint has left of the budget, reporting each step.

    On a budget of steps, a resumed run equals an unbroken one, and a team's run equals one process's.
    """
    if team.size > task.parts:
        raise UsageError(f"a batch of {task.parts} cannot be shared by {team.size} processes; raise `batch`")
    optimisers = _optimisers(task.network, task.optimiser)
    stateful: list[Any] = [task.network, *optimisers]
    if state := team.from_leader(_saved_state(checkpoint, fingerprint) if team.leads else None):
        for part, saved in zip(stateful, state["parts"], strict=True):
            part.load_state_dict(saved)
    objective = _Objective(task) if team.size == 1 else DistributedDataParallel(_Objective(task))
    spent, saved_at = _spent(state), time.monotonic()

    while task.budget.share(spent) < 1:
        started = time.process_time()
        task.network.zero_grad()
        figures = _backpropagate(objective, spent.steps, task.parts, team)
        if nn.utils.clip_grad_norm_(task.network.parameters(), 1.0, foreach=True).isfinite():
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = task.optimiser.learning_rate * task.budget.rate_factor(spent)
                optimiser.step()
        loss, error_mm, core_seconds = team.summed([*figures, time.process_time() - started])
        spent = Spent(spent.steps + 1, spent.core_seconds + core_seconds)
        share_done = min(task.budget.share(spent), 1.0)
        if team.leads and (share_done == 1 or time.monotonic() - saved_at > _CHECKPOINT_SECONDS):
            _save(checkpoint, fingerprint, spent, stateful)
            saved_at = time.monotonic()
        yield StepReport(spent.steps, loss, error_mm, share_done)
