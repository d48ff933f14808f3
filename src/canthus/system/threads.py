"""Let neighbour searches use a second core while nothing else of ours does. Their results do not change."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_FEWEST_SHARED_QUERIES = 1000
_workers = ContextVar("workers", default=1)


@contextmanager
def second_core() -> Iterator[None]:
    """Unless the process is told to keep to one thread, as joblib tells the workers that fill a machine."""
    token = _workers.set(1 if os.environ.get("OMP_NUM_THREADS") == "1" else 2)
    try:
        yield
    finally:
        _workers.reset(token)


def search_workers(queries: int) -> int:
    return _workers.get() if queries >= _FEWEST_SHARED_QUERIES else 1
