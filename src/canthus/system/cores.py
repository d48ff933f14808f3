"""Share one call's work between two cores. The answer never depends on whether the second was free."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from threading import Lock, Semaphore
from typing import NamedTuple, TypeVar

A = TypeVar("A")
B = TypeVar("B")

_MOST_THREADS = 8  # two work at a time; the rest wait for a task that they handed on


class _SpareCore(NamedTuple):
    threads: Executor
    is_free: Semaphore


_spare_core: ContextVar[_SpareCore | None] = ContextVar("spare_core", default=None)


@contextmanager
def second_core() -> Iterator[None]:
    """Let `side_by_side` use two cores, unless joblib or the user has told the process to keep to one thread."""
    if os.environ.get("OMP_NUM_THREADS") == "1":
        yield
        return
    with ThreadPoolExecutor(_MOST_THREADS) as threads:
        token = _spare_core.set(_SpareCore(threads, Semaphore()))
        try:
            yield
        finally:
            _spare_core.reset(token)


def side_by_side(first: Callable[[], A], second: Callable[[], B]) -> tuple[A, B]:
    """Do both: at once if the second core is free, and otherwise in turn. Either may call this again.

    It pays for work that releases the GIL, as neighbour searches, matrix products and networks do.
    """
    spare = _spare_core.get()
    if spare is None or not spare.is_free.acquire(blocking=False):
        return first(), second()
    one_has_ended = Lock()

    def free_the_core() -> None:
        """Whichever ends first leaves its core for the other to use."""
        if one_has_ended.acquire(blocking=False):
            spare.is_free.release()

    def do_second() -> B:
        try:
            return second()
        finally:
            free_the_core()

    beside = spare.threads.submit(copy_context().run, do_second)
    try:
        result = first()
    finally:
        free_the_core()
    # If every thread is itself waiting, the second has not begun, and never would.
    return result, second() if beside.cancel() else beside.result()


def in_halves(work: Callable[[slice], A], count: int) -> tuple[A, A]:
    """Do the work on the first and the second half of so many rows."""
    return side_by_side(lambda: work(slice(count // 2)), lambda: work(slice(count // 2, count)))
