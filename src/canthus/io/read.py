"""Choose the reader for a scan by its name."""

import os
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from canthus.errors import CanthusError, InputError
from canthus.io.archives import unpacked
from canthus.io.failures import reading
from canthus.io.folders import find_scans
from canthus.io.formats import FORMATS, TEXT, ZIP, Intrinsics, format_of
from canthus.scan import Origin, Scan
from canthus.system.extras import require_extra


def read(
    path: str | os.PathLike[str],
    *,
    series: int | None = None,
    intrinsics: Intrinsics | None = None,
    depth_scale_mm: float | None = None,
    skin_level: float | None = None,
) -> Scan:
    """Read a file as `canthus.read` does."""
    path = Path(path)
    with reading(path, "a scan"):
        entry = format_of(path)
        if path.is_dir() and not any(file.is_file() and format_of(file) is entry for file in path.rglob("*")):
            held = len(find_scans([path]).scans)
            raise InputError(f"{path}: is a folder of {held} scans, where one scan is needed; name its file")
    if entry is None:
        raise InputError(f"{path}: unknown kind of file; the extension should be one of {' '.join(FORMATS)}")
    module, _, function = entry.reader.rpartition(".")
    with require_extra(entry.extra, f"{path}: reading {entry.kind}"):
        reader: Callable[..., Scan] = getattr(import_module(f"canthus.io.{module}"), function)
    options = {"series": series, "intrinsics": intrinsics, "depth_scale_mm": depth_scale_mm, "skin_level": skin_level}
    with reading(path, entry.kind):
        scan = reader(path, **{name: options[name] for name in entry.options})
        return replace(scan, name=str(path), origin=Origin(path.absolute(), options, scan.points))


def scan_in(folder: Path, *, has_intrinsics: bool = False) -> Path:
    """The one scan of an unpacked zip. Beside a mesh or DICOM, a text file is taken for its notes or landmarks."""
    scans = find_scans([folder], has_intrinsics=has_intrinsics).scans
    scans = [scan for scan in scans if format_of(scan) is not TEXT] or scans
    if scans and all(scan.is_dir() for scan in scans):
        return folder  # DICOM, whose series are chosen as in any folder
    if len(scans) != 1:
        names = ", ".join(scan.name for scan in scans[:4])
        raise ValueError(f"it holds {len(scans)} scans ({names}); unpack it" if scans else "it holds no scan")
    if format_of(scans[0]) is ZIP:
        raise ValueError("it holds another zip; unpack it")
    return scans[0]


def read_zip(path: Path, **options: Any) -> Scan:
    with unpacked(path) as folder:
        scan = scan_in(folder, has_intrinsics=options["intrinsics"] is not None)
        try:
            return read(scan, **options)
        except CanthusError as error:
            error.args = (str(error).replace(str(folder), str(path)),)
            raise
