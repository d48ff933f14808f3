"""Landmarks as CSV: our own, a spreadsheet's, or a table that 3D Slicer exported."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from canthus.frames import Frame
from canthus.geometry.arrays import Floats
from canthus.io.frame_fields import frame_of, frame_texts
from canthus.io.landmarks.naming import INFERRED, is_inferred, landmarks_by_name, status
from canthus.io.tables.cells import is_number
from canthus.io.tables.layout import parse_table, refuse_closing_sum
from canthus.io.tables.table import Table
from canthus.io.text import csv_text, from_inert
from canthus.landmarks import LandmarkSet

_NAME_COLUMNS = ("name|label|landmark", "id")


def spreadsheet_text(marks: LandmarkSet) -> str:
    frame = frame_texts(marks.frame)
    header = ["name", "x", "y", "z", "status", "radius95_mm", *frame]
    rows = (
        [name, *mark.position.tolist(), status(mark), mark.radius95_mm, *frame.values()]
        for name, mark in marks.landmarks.items()
    )
    return csv_text([header, *rows])


def has_names(path: Path) -> bool:
    """Whether a CSV holds landmarks. One with no column of names is a cloud."""
    return names_of(parse_table(path.read_text("utf-8-sig", errors="replace")[:100_000])) is not None


def read_spreadsheet(path: Path) -> LandmarkSet:
    table = parse_table(path.read_text("utf-8-sig"))
    if (names := names_of(table)) is None:
        raise ValueError("it has no column of names; expected name,x,y,z")
    if broken := next((line for line in table.lines if line.text.count('"') % 2), None):
        raise ValueError(f"line {broken.number} has half of a quoted cell; remove the line break or the quote from it")
    columns, frame = _axes(table)
    positions = table.numbers(columns)
    refuse_closing_sum(table, positions)
    is_observed, radii_mm = _are_observed(table), _radii_mm(table)
    # Slicer keeps the numbers of a point that was never placed, which are zeros.
    defined = table.column("defined") or ["1"] * len(names)
    rows = [row for row in range(len(names)) if defined[row].lower() not in ("0", "false")]
    rows = [row for row in rows if not np.isnan(positions[row]).all()]
    landmarks = landmarks_by_name((from_inert(names[row]), positions[row], is_observed[row]) for row in rows)
    for name, row in zip(landmarks, rows, strict=True):
        if radii_mm[row] > 0:
            landmarks[name] = replace(landmarks[name], radius95_mm=float(radii_mm[row]))
    return LandmarkSet.in_frame(landmarks, frame)


def names_of(table: Table) -> list[str] | None:
    if names := table.column(*_NAME_COLUMNS):
        return names
    text_columns = (column for column, cell in enumerate(table.typical_row) if cell and not is_number(cell))
    return next(map(table.texts, text_columns), None)


def _axes(table: Table) -> tuple[list[int], Frame]:
    """The columns of the coordinates, and their frame. Slicer's tables name their axes for the space."""
    if columns := table.named("r", "a", "s"):
        return columns, Frame(space="RAS", shown_from_own=np.eye(4))
    if columns := table.named("l", "p", "s"):
        return columns, Frame(space="LPS", shown_from_own=np.eye(4))
    columns = table.xyz_columns()
    frame = frame_of({name: _same_in_all_rows(table, name) for name in ("space", "mm_per_unit")})
    return columns, replace(frame, mm_per_unit=frame.mm_per_unit or table.mm_per_unit(columns))


def _same_in_all_rows(table: Table, name: str) -> str:
    values = set(table.column(name) or ()) - {""}
    if len(values) > 1:
        raise ValueError(f"its rows differ in their {name}")
    return values.pop() if values else ""


def _are_observed(table: Table) -> list[bool]:
    words = [word.lower() for word in table.column("status") or ()]
    if odd := set(words) - {"", "observed", INFERRED}:
        raise ValueError(f"a status is {min(odd)[:20]!r}; it should be observed or {INFERRED}")
    # The word counts in any column: Slicer keeps it as the description, and a table may have lost its header.
    return [not any(map(is_inferred, table.row(row))) for row in range(len(table.lines))]


def _radii_mm(table: Table) -> Floats:
    """NaN where there is none."""
    texts = table.column("radius95_mm") or [""] * len(table.lines)
    return np.array([text.replace(",", ".") if text[:1].isdigit() else "nan" for text in texts], float)
