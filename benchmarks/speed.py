"""Time and peak memory on generated inputs, as Markdown tables. Needs the `volumes` extra, on Linux.

python benchmarks/speed.py
"""

import cProfile
import os
import pstats
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import inputs
import nibabel
import numpy as np
from accuracy import print_table
from peers import installed_peers

import canthus

STAGES = {
    "prepare": "Clean the cloud",
    "find_candidates": "Finder",
    "run_experts": "Graphs and experts",
    "skin_cloud": "Skin labels",
    "fit_face": "Face model fit",
    "register_sides": "ICP and verdict",
}
PAIRS, FRAMES, BATCH = 30, 60, 120

# A child's own rusage would count the memory of the parent that forked it.
_MEASURED = """
import atexit, pathlib, sys, canthus.cli
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
canthus.cli.main()
"""


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def command(*arguments, one_core=False):
    """Seconds and peak megabytes of a whole `canthus` command, start-up included."""
    pin = (lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})) if one_core else None
    words = [sys.executable, "-c", _MEASURED, *map(str, arguments)]
    seconds, done = timed(lambda: subprocess.run(words, capture_output=True, text=True, check=True, preexec_fn=pin))
    return seconds, f"{int(re.search(r'VmHWM:[^0-9]*([0-9]+)', done.stdout)[1]) / 1000:.0f}"


def stages():
    (view, head), frame = inputs.pair(0), next(inputs.depth_frames(1))
    faces = [canthus.locate(points) for points in (view.scan, head.scan)]
    jobs = {
        "Locate 16,384 points": (canthus.locate, inputs.face()),
        "Locate a 640 x 480 frame": (canthus.locate, frame),
        "Register two located faces": (canthus.register, *faces),
    }
    columns = []
    for function, *arguments in jobs.values():
        profile = cProfile.Profile()
        for _ in range(5):
            profile.runcall(function, *arguments)
        spent = pstats.Stats(profile).get_stats_profile().func_profiles
        whole = np.median([timed(function, *arguments)[0] for _ in range(7)])
        columns.append(
            [f"{200 * spent[name].cumtime:.0f}" if name in spent else "" for name in STAGES] + [f"{1000 * whole:.0f}"]
        )
    print_table(["Milliseconds", *jobs], zip([*STAGES.values(), "Whole call, unprofiled"], *columns, strict=True))


def against_peers():
    methods = {"canthus": lambda moving, fixed: canthus.register(moving, fixed, "mm").matrix} | installed_peers()
    pairs, rows = [inputs.pair(seed) for seed in range(PAIRS)], []
    for name, method in methods.items():
        seconds, matrices = zip(
            *(timed(method, view.scan.points, head.scan.points) for view, head in pairs), strict=True
        )
        aligned = sum(view.errors_mm(matrix, head)[0] < 2 for (view, head), matrix in zip(pairs, matrices, strict=True))
        rows.append([name, np.median(seconds), f"{aligned} of {PAIRS}"])
    print_table(["Method", "Median seconds", "Within 2 mm"], rows)


def following():
    reference, seconds, followed = canthus.Reference(inputs.whole_head(100_000)), [], 0
    for frame in inputs.depth_frames(FRAMES):
        took, result = timed(reference.register, frame)
        seconds.append(took)
        followed += result.followed
    rate = (FRAMES - 1) / sum(seconds[1:])
    print(f"Prepared reference: {rate:.0f} frames a second after the first; {followed} of {FRAMES - 1} followed.\n")


def refusals():
    rows = []
    for name, scan in inputs.faceless().items():
        start = time.perf_counter()
        try:
            canthus.locate(scan)
        except canthus.NoFaceError:
            rows.append([name, time.perf_counter() - start])
        else:
            rows.append([name, "a face was found"])
    print_table(["Refusing, with no unit given", "Seconds"], rows)


def commands(folder):
    rows = [["--help", *command("--help")]]
    for name, points in [("a face of 16,384 points", inputs.face())] + [
        (f"a head of {count:,} points", inputs.whole_head(count)) for count in (50_000, 500_000, 5_000_000)
    ]:
        np.save(folder / "cloud.npy", points)
        rows.append([f"locate {name}", *command("locate", folder / "cloud.npy")])
    for shape in ((256, 256, 120), (512, 512, 300)):
        nibabel.save(nibabel.Nifti1Image(*inputs.ct(shape)), folder / "ct.nii")
        rows.append([f"locate a {' x '.join(map(str, shape))} CT", *command("locate", folder / "ct.nii")])
    print_table(["Command", "Seconds", "Peak MB"], rows)

    (folder / "batch").mkdir()
    for index in range(BATCH):
        np.save(folder / f"batch/{index}.npy", inputs.face(index))
    alone, shared = (
        command("locate", folder / "batch", one_core=True)[0],
        command("locate", folder / "batch", "--jobs=2")[0],
    )
    print(f"A batch of {BATCH}: {alone:.1f} s on one core, {shared:.1f} s with --jobs 2, {alone / shared:.2f} times.")


if __name__ == "__main__":
    stages()
    against_peers()
    following()
    refusals()
    with TemporaryDirectory() as scratch:
        commands(Path(scratch))
