"""A batch's results folder, which one run at a time may use."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from canthus.batch.slot import SET_ASIDE, Slot
from canthus.errors import OutputError
from canthus.io.own_files import RESULTS_MARKER
from canthus.system.files import make_folder, writing

_LOCK = ".canthus-lock"


@contextmanager
def open_store(folder: Path) -> Iterator["Store"]:
    """One run at a time has the folder. The system frees the lock when its process ends, however that happens."""
    make_folder(folder)
    lock = FileLock(folder / _LOCK)
    with writing(folder):
        if (names := {path.name for path in folder.iterdir()}) and RESULTS_MARKER not in names:
            raise OutputError(f"{folder}: holds other files; name a new folder with --results")
        (folder / RESULTS_MARKER).touch()
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise OutputError(f"{folder}: is in use by another run; wait, or name another with --results") from None
    try:
        yield Store(folder, names)
    finally:
        lock.release()


class Store:
    def __init__(self, folder: Path, file_names: set[str]) -> None:
        self._folder = folder
        self._set_aside: dict[str, set[str]] = defaultdict(set)
        for name in file_names:
            if SET_ASIDE in name:
                self._set_aside[name.partition(SET_ASIDE)[0]].add(name)

    def slot(self, scan: Path) -> Slot:
        """Named for where the scan lies from here, so equal names differ and a study can be moved whole."""
        real = Path(os.path.realpath(scan))
        try:
            place = Path(os.path.relpath(real, os.path.realpath(self._folder)))
        except ValueError:  # on Windows, they are on different drives
            place = real
        readable = re.sub(r"[^\w-]", "_", real.name.split(".")[0])[:60]
        stem = f"{readable}-{hashlib.sha256(os.fsencode(place.as_posix())).hexdigest()[:8]}"
        return Slot(scan, self._folder, stem, self._set_aside[stem])
