"""How many threads canthus uses, in a way that is safe when the user's own threads call it at once."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController


class SharedSetting:
    """A process-wide setting that the first thread to enter applies, and the last to leave undoes.

    Were each thread to save and restore it for itself, a late one would save the changed value and restore that.
    """

    def __init__(self, apply: Callable[[], AbstractContextManager[object]]) -> None:
        self._apply, self._undo = apply, ExitStack()
        self._lock, self._users = Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._undo.enter_context(self._apply())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._undo.close()


_thread_pools = cache(ThreadpoolController)


def _limit_blas() -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = _thread_pools().select(user_api="blas").limit(limits=1)
    return limit


@contextmanager
def _limit_blas_from_own_thread() -> Iterator[None]:
    """threadpoolctl lets only the thread that set a process-wide limit lift it, and the last caller may be another."""
    with ThreadPoolExecutor(1) as keeper:
        limit = ExitStack()
        keeper.submit(lambda: limit.enter_context(_limit_blas())).result()
        try:
            yield
        finally:
            keeper.submit(limit.close).result()


_PROCESS_BLAS_LIMIT = SharedSetting(_limit_blas_from_own_thread)


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS to one thread. On our small matrices more are slower, and make the answer depend on the machine."""
    # Some builds keep one limit for the process, and some one for each thread. For the former, the second does nothing.
    with _PROCESS_BLAS_LIMIT, _limit_blas():
        yield
