"""A batch's results folder, which one run at a time may use."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from canthus.api.options import BatchScan, LocateOptions, name_of
from canthus.batch.entry import Entry
from canthus.batch.lists import SET_ASIDE
from canthus.batch.slot import DERIVED_SUFFIXES, Slot
from canthus.corrections.correction import readable_stem
from canthus.corrections.point_list import PointList
from canthus.errors import OutputError
from canthus.io.own_files import RESULTS_MARKER
from canthus.system.files import make_folder, relative_place, writing

_LOCK = ".canthus-lock"


@contextmanager
def using_results(folder: Path) -> Iterator[None]:
    """Have the folder for this block. The system frees the lock when its process ends, however that happens."""
    make_folder(folder)
    lock = FileLock(folder / _LOCK)
    with writing(folder):
        if any(folder.iterdir()) and not (folder / RESULTS_MARKER).exists():
            raise OutputError(f"{folder}: holds other files; name a new folder with --results")
        (folder / RESULTS_MARKER).touch()
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise OutputError(f"{folder}: is in use by another run; wait, or name another with --results") from None
    try:
        yield
    finally:
        lock.release()


def stem_of(scan: BatchScan, folder: Path) -> str:
    """Name a scan's files for where it lies from the folder, so equal names differ and a study can be moved whole."""
    if isinstance(scan, Path):
        label, place = readable_stem(Path(os.path.realpath(scan))), relative_place(scan, folder).as_posix()
    else:
        label, place = readable_stem(Path(scan.name)), f"in memory: {scan.name}"
    return f"{label}-{hashlib.sha256(os.fsencode(place)).hexdigest()[:8]}"


def point_list_of(scan: BatchScan, folder: Path) -> PointList:
    return PointList(folder, stem_of(scan, folder))


def slots_of(scans: Sequence[BatchScan], folder: Path, options: LocateOptions) -> dict[str, Slot]:
    set_aside: dict[str, set[str]] = defaultdict(set)
    for file in folder.glob(f"*{SET_ASIDE}*"):
        set_aside[file.name.partition(SET_ASIDE)[0]].add(file.name)
    lists = ((scan, point_list_of(scan, folder)) for scan in scans)
    return {name_of(scan): Slot(scan, each, set_aside[each.stem], options) for scan, each in lists}


def other_faces(folder: Path, entries: Sequence[Entry]) -> list[str]:
    """Return the stem of each scan whose face the folder holds, though it is not among these."""
    stems = {path.stem for path in folder.iterdir() if path.suffix in DERIVED_SUFFIXES}
    return sorted(stems - {entry.landmark_file.partition(".")[0] for entry in entries})
