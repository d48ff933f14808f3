"""The hash by which a scan's correction is found, wherever the scan lies and whatever it is called."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from canthus.io.companions import files_of
from canthus.io.formats import format_of


def scan_sha256(path: Path, read_options: Mapping[str, Any], face_number: int | None) -> str | None:
    """Hash the files' contents, and the options that choose or shape the surface. None if they cannot be read.

    Stored corrections hold this hash, so its recipe must never change.
    """
    try:
        kind, digests = format_of(path), []
        for file in files_of(path, read_options["intrinsics"]):
            with file.open("rb") as stream:
                digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    except OSError:
        return None
    names = [name for name in (kind.options if kind else ()) if name != "skin_level"]  # at any level, it is one scan
    choices = [_as_hashed(name, read_options[name]) for name in names]
    return hashlib.sha256(repr((sorted(digests), choices, face_number or 1)).encode()).hexdigest()


def _as_hashed(name: str, value: Any) -> object:
    """A file of intrinsics counts by its contents alone, and 615 is the same focal length as 615.0."""
    if value is None or isinstance(value, str | os.PathLike):
        return None
    if name == "intrinsics":
        return tuple(np.asarray(value, float).tolist())
    return float(value) if name == "depth_scale_mm" else value
