"""Landmark files, read and written by their extension."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from canthus.errors import InputError
from canthus.io.failures import reading
from canthus.io.formats import suffix_of
from canthus.io.landmarks import meshlab, native, slicer, spreadsheet, tps
from canthus.landmarks import LandmarkSet

_READERS: dict[str, Callable[[Path], LandmarkSet]] = {
    ".json": native.read_json,
    ".csv": spreadsheet.read_spreadsheet,
    ".mrk.json": slicer.read_markups,
    ".fcsv": slicer.read_fcsv,
    ".pp": meshlab.read_picked_points,
    ".tps": tps.read_tps,
}
WRITERS: dict[str, Callable[[LandmarkSet], str]] = {
    ".json": native.json_text,
    ".csv": spreadsheet.spreadsheet_text,
    ".mrk.json": slicer.markups_text,
    ".fcsv": slicer.fcsv_text,
    ".pp": meshlab.picked_points_text,
}
SUFFIXES = tuple(_READERS)


def read_landmarks(path: str | os.PathLike[str]) -> LandmarkSet:
    """Read JSON, CSV, 3D Slicer's `.mrk.json` or `.fcsv`, MeshLab's `.pp`, or `.tps`. Unplaced points are left out.

    Args:
        path: The file.

    Returns:
        The landmarks by name, each with a (3,) position, and their space and unit where the file states them.

    Raises:
        InputError: The file is missing, damaged or of an unknown kind.

    Examples:
        >>> canthus.read_landmarks("template.mrk.json").positions.shape
        (2, 3)
    """
    path = Path(path)
    if (reader := _READERS.get(suffix_of(path))) is None:
        raise InputError(f"{path}: unknown kind of landmark file; the extension should be one of {' '.join(SUFFIXES)}")
    with reading(path, "landmarks"):
        marks = reader(path)
        if not marks.landmarks:
            raise ValueError("it holds no placed landmarks")
        if not all(np.isfinite(mark.position).all() for mark in marks.landmarks.values()):
            raise ValueError("a position is not a finite number")
        return replace(marks, input_files=(path.absolute(),))


def landmark_text(
    marks: LandmarkSet,
    suffix: str,
    specimen: str,
    *,
    names: Sequence[str] | None = None,
    include_inferred: bool = False,
) -> str:
    """The contents of a landmark file. Only `.tps` names its specimen, and must be asked for inferred points."""
    if suffix != ".tps":
        return WRITERS[suffix](marks.only(names or marks.landmarks))
    text = tps.tps_text(
        {specimen: marks}, names or tps.column_order(marks.landmarks), include_inferred=include_inferred
    )
    return text + tps.frame_comment(marks.frame)


def holds_landmarks(path: Path) -> bool:
    """Whether the file holds landmarks, and not a scan. A CSV may be either."""
    if suffix_of(path) != ".csv":
        return suffix_of(path) in SUFFIXES
    with reading(path, "a text table"):
        return spreadsheet.has_names(path)
