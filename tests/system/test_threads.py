"""canthus leaves the process as it found it, whichever threads call it and however it is stopped."""

import os
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import psutil
import pytest
from support import DATA

from canthus.io.failures import reading


def overlap(context):
    """Two threads enter in turn and leave in the same order, which nested saving and restoring gets wrong."""
    first_in, both_in, first_out = Event(), Barrier(2), Event()

    def first():
        with context():
            first_in.set()
            both_in.wait()
        first_out.set()

    def second(observe):
        first_in.wait()
        with context():
            both_in.wait()
            first_out.wait()
            return observe()

    def run(observe):
        with ThreadPoolExecutor(2) as pool:
            pool.submit(first)
            return pool.submit(second, observe).result()

    return run


def test_the_blas_limit_holds_until_the_last_thread_leaves():
    code = (
        "import numpy; from threadpoolctl import ThreadpoolController\n"
        "from canthus.system.threads import one_thread; from system.test_threads import overlap\n"
        "limits = lambda: {pool['num_threads'] for pool in ThreadpoolController().select(user_api='blas').info()}\n"
        "before = limits(); print(overlap(one_thread)(limits), limits() == before)"
    )
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2", "PYTHONPATH": str(DATA.parent)}
    assert subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True).stdout == b"{1} True\n"


def test_reading_neither_hides_the_users_warnings_nor_undoes_their_filters(tmp_path):
    before = warnings.filters[:]

    def as_the_user():
        with pytest.raises(UserWarning):
            warnings.warn("theirs", stacklevel=1)
        warnings.filterwarnings("ignore", "added meanwhile")

    overlap(lambda: reading(tmp_path, "a folder"))(as_the_user)
    assert warnings.filters[1:] == before
    assert warnings.filters[0][1].pattern == "added meanwhile"


def test_workers_end_when_their_caller_is_killed():
    code = (
        "import os, time; from joblib import delayed; from canthus.system.workers import parallel\n"
        "print(*parallel(2)(delayed(os.getpid)() for _ in range(4)), flush=True); time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as caller:
        workers = {int(word) for word in caller.stdout.readline().split()}
        caller.kill()
    assert workers

    def is_alive(worker):
        try:
            return psutil.Process(worker).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 10
    while any(map(is_alive, workers)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not any(map(is_alive, workers))
