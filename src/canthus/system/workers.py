"""The one way in which we start joblib."""

import os
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

import psutil
from joblib import Parallel

_POLL_SECONDS = 0.5


def parallel(jobs: int | None, **options: Any) -> Parallel:
    """Workers that run in the caller's current folder, and that end when the caller does, even if it is killed."""
    return Parallel(jobs, initializer=start_worker, initargs=(Path.cwd(), os.getpid()), **options)


def start_worker(folder: Path, caller_id: int) -> None:
    # joblib keeps its workers between calls, and left in an earlier folder they would read another file of a name.
    os.chdir(folder)
    Thread(target=_exit_after, args=(caller_id,), daemon=True).start()


def _exit_after(process_id: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(process_id)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_SECONDS)
    os._exit(1)
