"""The files that a scan is read from: a header's data file, a glTF's buffers, a depth image's intrinsics."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from canthus.errors import InputError
from canthus.io.failures import beside, reading
from canthus.io.formats import DEPTH, DICOM, FORMATS, ZIP, Intrinsics, format_of, suffix_of

_NRRD_DATA_FILE = re.compile(r"^data ?file: \s*(.*?)\s*$", re.IGNORECASE | re.MULTILINE)
_META_DATA_FILE = re.compile(r"^\s*ElementDataFile[^\n:=]*[:=][\s:=]*(.*?)\s*$", re.MULTILINE)
_LONGEST_HEADER_BYTES = 1 << 20


def files_of(path: Path, intrinsics: Intrinsics | None = None) -> list[Path]:
    """The scan's own file or DICOM files, and those that it needs. A scan that cannot be read needs none."""
    suffix = suffix_of(path)
    with suppress(InputError), reading(path, "a scan"):
        if path.is_dir():
            return [file for file in sorted(path.rglob("*")) if file.is_file() and format_of(file) is DICOM]
        if suffix == ".gltf":
            return [path, *gltf_buffers(json.loads(path.read_bytes()), path).values()]
        if suffix in (".nrrd", ".nhdr", ".mha", ".mhd"):
            return [path, *data_files(path)]
        if FORMATS.get(suffix) in (DEPTH, ZIP) and isinstance(intrinsics, str | os.PathLike):
            return [path, Path(intrinsics)]
        if FORMATS.get(suffix) is DEPTH and intrinsics is None:
            return [path, path.with_suffix(".json")]
    return [path]


def gltf_buffers(tree: dict[str, Any], path: Path) -> dict[str, Path]:
    """The files of a glTF's buffers, by their URIs."""
    uris = (buffer.get("uri", "data:") for buffer in tree.get("buffers", []))
    return {uri: beside(path, unquote(uri)) for uri in uris if not uri.startswith("data:")}


def is_nrrd(path: Path) -> bool:
    return path.suffix.lower() in (".nrrd", ".nhdr")


def volume_header(path: Path) -> str:
    """The text at the start of an NRRD or a MetaImage."""
    with path.open("rb") as file:
        start = file.read(_LONGEST_HEADER_BYTES).decode("latin-1").replace("\r\n", "\n").replace("\r", "\n")
    if is_nrrd(path) and "\n\n" in start:
        return start[: start.index("\n\n") + 1]
    if not is_nrrd(path) and (last_field := _META_DATA_FILE.search(start)):
        return start[: last_field.end()]
    if len(start) >= _LONGEST_HEADER_BYTES // 2:
        raise ValueError("its header has no end")
    return start


def data_files(path: Path) -> list[Path]:
    """Return the files that an NRRD's or a MetaImage's header names. There are none if its data follow it."""
    references = (_NRRD_DATA_FILE if is_nrrd(path) else _META_DATA_FILE).findall(volume_header(path))
    if any(reference.startswith("LIST") or "%" in reference for reference in references):
        raise ValueError("its data are spread over a list of files; save it as a single file")
    return [beside(path, name) for name in references if is_nrrd(path) or name not in ("LOCAL", "Local", "local")]
