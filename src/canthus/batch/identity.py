"""Two hashes of a scan in a batch: one says whether to redo it, and one whether it is still the same scan."""

import hashlib
import os
from pathlib import Path

from canthus.api.options import LocateOptions
from canthus.io.formats import format_of
from canthus.system.files import change_stamps
from canthus.system.version import __version__


def inputs_fingerprint(path: Path, options: LocateOptions, weights_sha256: str) -> str:
    """Changes with the scan's files, the options, the model or the package. It reads no scan, so resuming is quick."""
    stamps = change_stamps(options.files_of(path))
    return hashlib.sha256(os.fsencode(repr((stamps, options, weights_sha256, __version__)))).hexdigest()


def scan_sha256(path: Path, options: LocateOptions) -> str | None:
    """Of the files' contents, and of the options that choose or shape the surface. None if they cannot be read."""
    try:
        kind, digests = format_of(path), []
        for file in options.files_of(path):
            with file.open("rb") as stream:
                digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    except OSError:
        return None
    # An intrinsics file counts by its contents, above, and not by its path. Another skin level is the same scan.
    values = [getattr(options, name) for name in (kind.options if kind else ()) if name != "skin_level"]
    choices = [None if isinstance(value, Path) else value for value in values]
    return hashlib.sha256(repr((sorted(digests), choices, options.face or 1)).encode()).hexdigest()
