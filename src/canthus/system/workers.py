"""The one way in which we start joblib."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

Returned = TypeVar("Returned")

_POLL_SECONDS = 0.5


def parallel(jobs: int | None, **options: Any) -> Any:
    """Return workers that run in the caller's current folder, and that end when it does, even if it is killed."""
    from joblib import Parallel  # slow to load, and a single scan needs none

    return Parallel(jobs, initializer=start_worker, initargs=(Path.cwd(), os.getpid()), **options)


def each_result(
    work: Callable[..., Returned], arguments: Iterable[tuple[Any, ...]], jobs: int | None
) -> Iterator[Returned]:
    """Call `work` with each of the arguments, which are drawn as workers come free. Yield the results in any order."""
    yield from parallel(jobs, return_as="generator_unordered", batch_size=1)((work, each, {}) for each in arguments)


def start_worker(folder: Path, caller_id: int) -> None:
    # joblib keeps its workers between calls, and left in an earlier folder they would read another file of a name.
    os.chdir(folder)
    Thread(target=_exit_after, args=(caller_id,), daemon=True).start()


def _exit_after(process_id: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(process_id)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_SECONDS)
    os._exit(1)
