"""Latency and memory, each measured in a process that has done nothing else."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import numpy as np
import psutil
from joblib.externals.loky import ProcessPoolExecutor

from canthus.datasets.protocol import PosedView
from canthus.study.cache import Arrays
from canthus.study.methods import Predictor, shared_inputs
from canthus.study.networks.recipe import StudyRecipe
from canthus.system.threads import one_thread
from canthus.system.workers import start_worker

_WARM_UP_RUNS = 3
_SAMPLING_SECONDS = 0.001


def _peak_rise_bytes(work: Callable[[], object]) -> int:
    """How far resident memory climbs above its present level during the work."""
    process, finished = psutil.Process(), Event()
    before = process.memory_info().rss

    def watch() -> int:
        peak = before
        while not finished.wait(_SAMPLING_SECONDS):
            peak = max(peak, process.memory_info().rss)
        return max(peak, process.memory_info().rss)

    with ThreadPoolExecutor(1) as watcher:
        peak = watcher.submit(watch)
        try:
            work()
        finally:
            finished.set()
    return peak.result() - before


def _measure(methods: Sequence[Predictor], view: PosedView, recipe: StudyRecipe, runs: int) -> Arrays:
    def milliseconds() -> float:
        started, inputs_of = time.perf_counter(), shared_inputs(view, recipe)
        for method in methods:
            method(view, inputs_of)
        return 1000 * (time.perf_counter() - started)

    with one_thread():
        peak_bytes = _peak_rise_bytes(lambda: [milliseconds() for _ in range(_WARM_UP_RUNS)])
        return {"peak_mb": np.array(peak_bytes / 1e6), "latencies_ms": np.array([milliseconds() for _ in range(runs)])}


def measure_cost(methods: Sequence[Predictor], view: PosedView, recipe: StudyRecipe, runs: int) -> Arrays:
    """Of running the methods one after another, from points to landmarks. The memory includes loading them."""
    with ProcessPoolExecutor(1, initializer=start_worker, initargs=(Path.cwd(), os.getpid())) as fresh:
        cost: Arrays = fresh.submit(_measure, methods, view, recipe, runs).result()
    return cost
