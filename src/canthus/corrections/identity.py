"""The hash by which a scan's correction is found, wherever the scan lies and whatever it is called."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from canthus.errors import UsageError
from canthus.io.companions import files_of
from canthus.io.formats import format_of
from canthus.io.scans.camera import Camera
from canthus.scan import Origin, Scan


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


def sha256_in_memory(scan: Scan, face_number: int | None) -> str | None:
    """Return its file's hash if it is still as it was read, and otherwise one of its points and triangles."""
    if origin := _unchanged_origin(scan):
        return scan_sha256(origin.path, origin.read_options, face_number)
    digest = hashlib.sha256(np.ascontiguousarray(scan.points, "<f8").data)
    if scan.triangles is not None:
        digest.update(np.ascontiguousarray(scan.triangles, "<i8").data)
    digest.update(str(face_number or 1).encode())
    return digest.hexdigest()


def require_origin(scan: Scan) -> None:
    """Refuse a scan whose file is unknown, since its correction would be missed without a word."""
    if _unchanged_origin(scan) is None:
        raise UsageError(f"{scan.name}: a correction is found by a scan's file; pass its path, or its Scan from read")


def _unchanged_origin(scan: Scan) -> Origin | None:
    """Return where the scan was read from, unless its points have been replaced since."""
    return scan.origin if scan.origin and scan.origin.points is scan.points else None


def _as_hashed(name: str, value: Any) -> object:
    """A file of intrinsics counts by its contents alone, and 615 is the same focal length as 615.0."""
    if value is None or isinstance(value, str | os.PathLike):
        return None
    if name == "intrinsics" and not isinstance(value, Camera):
        return tuple(np.asarray(value, float).tolist())
    return float(value) if name == "depth_scale_mm" else value
