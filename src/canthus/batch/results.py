"""A batch's results folder, which one run at a time may use."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from canthus.api.options import LocateOptions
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


def point_list_of(scan: Path, folder: Path) -> PointList:
    """It is named for where the scan lies from the folder, so equal names differ and a study can be moved whole."""
    place_sha256 = hashlib.sha256(os.fsencode(relative_place(scan, folder).as_posix())).hexdigest()
    return PointList(folder, f"{readable_stem(Path(os.path.realpath(scan)))}-{place_sha256[:8]}")


def slots_of(scans: Sequence[Path], folder: Path, options: LocateOptions) -> dict[str, Slot]:
    set_aside: dict[str, set[str]] = defaultdict(set)
    for file in folder.glob(f"*{SET_ASIDE}*"):
        set_aside[file.name.partition(SET_ASIDE)[0]].add(file.name)
    lists = {scan: point_list_of(scan, folder) for scan in scans}
    return {str(scan): Slot(scan, each, set_aside[each.stem], options) for scan, each in lists.items()}


def other_faces(folder: Path, entries: Sequence[Entry]) -> list[str]:
    """Return the stem of each scan whose face the folder holds, though it is not among these."""
    stems = {path.stem for path in folder.iterdir() if path.suffix in DERIVED_SUFFIXES}
    return sorted(stems - {entry.landmark_file.partition(".")[0] for entry in entries})
