"""A folder of one camera's frames."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from canthus.errors import InputError
from canthus.io.folders import Listing


def frames_in(folder: Path, listing: Listing, others: Sequence[Path] = ()) -> list[Path]:
    """Return the folder's listed scans in order, without the `others`. Frame 10 follows frame 9."""
    left_out = set(map(os.path.realpath, others))
    paths = [path for path in listing.scans if os.path.realpath(path) not in left_out]
    if not (folder.is_dir() and paths):
        raise InputError(f"{folder}: is not a folder with frames in it; depth images need intrinsics")
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(24), str(path)))


def timestamp_of(frame: Path) -> float | None:
    """Seconds since 1970: a name such as 1305031102.175304.png, as recorders write, or else the file's own time."""
    if named := re.fullmatch(r"\D*(\d{10})(?:\.?(\d{1,9}))?", frame.stem):
        return float(f"{named[1]}.{named[2] or 0}")
    return frame.stat().st_mtime if frame.exists() else None
