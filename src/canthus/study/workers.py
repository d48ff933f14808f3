"""Spread a study's work through joblib, and show how far it is."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import chain
from threading import Event
from typing import TypeVar

from joblib import delayed

from canthus.study.networks.models import StudyModel
from canthus.system.threads import one_thread
from canthus.system.workers import parallel
from canthus.training.loop.team import Team

T = TypeVar("T")
Progress = Callable[[str, int], AbstractContextManager[Callable[..., None]]]
"""Given a title and a total, yields a function to be told the count and a remark."""

_SAMPLES_PER_TASK = 10
_POLL_SECONDS = 2.0


@contextmanager
def silent(_title: str, _total: int) -> Iterator[Callable[..., None]]:
    yield lambda *_: None


def _each(work: Callable[[int], T], indices: Sequence[int]) -> list[T]:
    with one_thread():
        return [work(index) for index in indices]


def _train_to_the_end(model: StudyModel, team: Team) -> None:
    for _ in model.train(team):
        pass


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    progress: Progress = silent

    def map(self, title: str, work: Callable[[int], T], indices: Sequence[int]) -> Iterator[T]:
        """The results in order, each as soon as it is known."""
        chunks = [indices[start : start + _SAMPLES_PER_TASK] for start in range(0, len(indices), _SAMPLES_PER_TASK)]
        with self.progress(title, len(indices)) as advance:
            finished = parallel(self.jobs, return_as="generator")(delayed(_each)(work, chunk) for chunk in chunks)
            for count, result in enumerate(chain.from_iterable(finished), 1):
                advance(count)
                yield result

    def train(self, models: Sequence[StudyModel], team: Team) -> None:
        """Side by side on a processor's cores. On a GPU, or in a team, one after another."""
        models = [model for model in models if not team.from_leader(model.is_exported)]
        if self.jobs > 1 and len(models) > 1 and team.size == 1 and team.device.type == "cpu":
            self._train_side_by_side(models, team)
            return
        for model in models:
            with self.progress(f"Training {model.design.title}, in %", 100) as advance:
                for report in model.train(team):
                    advance(int(100 * report.share_done), f"step {report.step}, error {report.error_mm:.1f} mm")

    def _train_side_by_side(self, models: Sequence[StudyModel], team: Team) -> None:
        # A long one that started last would leave the other cores idle.
        longest_first = sorted(models, key=lambda model: model.design.budgets, reverse=True)
        calls = [delayed(_train_to_the_end)(model, team) for model in longest_first]
        finished = Event()

        def watch(advance: Callable[..., None]) -> None:
            while not finished.wait(_POLL_SECONDS):
                advance(int(100 * sum(model.share_done for model in models) / len(models)))

        with self.progress(f"Training {len(models)} networks, in %", 100) as advance, ThreadPoolExecutor(1) as watcher:
            watcher.submit(watch, advance)
            try:
                parallel(min(self.jobs, len(models)), backend="loky", batch_size=1)(calls)
            finally:
                finished.set()
