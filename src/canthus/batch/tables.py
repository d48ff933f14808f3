"""A batch as one table or one contact sheet. Coordinates are millimetres, whatever each scan's unit."""

from collections.abc import Sequence
from typing import get_args

from canthus.batch.entry import Entry, Status
from canthus.io.documents import document_text
from canthus.io.landmarks.naming import status
from canthus.io.landmarks.tps import column_order, tps_text
from canthus.io.text import csv_text, one_line_text
from canthus.landmarks import NAMES
from canthus.report.sheet import Card, sheet_page, sheet_picture

SUFFIXES = (".csv", ".tps", ".json", ".html", ".png")
_COLUMNS = ("scan", "status", "notes", "mm_per_unit", "outer_canthal_mm", "landmark_file")


def doubtful_first(entries: Sequence[Entry]) -> list[Entry]:
    def rank(entry: Entry) -> tuple[int, float]:
        return get_args(Status).index("check" if entry.is_flagged else entry.status), -entry.doubt_mm

    return sorted(entries, key=rank)


def _csv(entries: Sequence[Entry]) -> str:
    marks = [entry.marks.in_mm().landmarks for entry in entries]
    names = list(dict.fromkeys(name for landmarks in sorted(marks, key=len, reverse=True) for name in landmarks))
    parts = ("x_mm", "y_mm", "z_mm", "status", "radius95_mm")
    rows: list[list[str | float | None]] = [[*_COLUMNS, *(f"{name}_{part}" for name in names for part in parts)]]
    for entry, landmarks in zip(entries, marks, strict=True):
        unit, width_mm = entry.marks.mm_per_unit, entry.outer_canthal_mm
        rows.append(
            [
                entry.scan,
                entry.status,
                " ".join(entry.notes),
                unit,
                width_mm and round(width_mm, 2),
                entry.landmark_file,
            ]
        )
        for mark in map(landmarks.get, names):
            radius_mm = round(mark.radius95_mm, 2) if mark and mark.radius95_mm else None
            rows[-1] += [*mark.position.round(4).tolist(), status(mark), radius_mm] if mark else [None] * len(parts)
    return csv_text(rows)


def _tps(entries: Sequence[Entry], include_inferred: bool) -> str:
    """A point that was added by hand gets a row only if every specimen has it, so one scan cannot change the rest."""
    specimens = {entry.scan: entry.marks for entry in entries if entry.marks.landmarks}
    names = list(column_order(dict.fromkeys(name for entry in entries for name in entry.model_names)))
    added = {name for marks in specimens.values() for name in marks.landmarks} - {*names, *NAMES}
    names += sorted(name for name in added if all(name in marks.landmarks for marks in specimens.values()))
    return tps_text(specimens, names, include_inferred=include_inferred)


def _card(entry: Entry) -> Card:
    width = f", outer canthi {entry.outer_canthal_mm:.1f} mm" if entry.outer_canthal_mm else ""
    lines = [one_line_text(line) for line in (entry.scan, entry.status + width, *entry.notes)]
    return Card(lines, entry.is_doubtful, entry.thumbnail)


def batch_bytes(entries: Sequence[Entry], suffix: str, include_inferred: bool = False) -> bytes:
    """`.tps` and JSON keep the order of the input; what a person reads has the doubtful scans first."""
    if suffix == ".tps":
        return _tps(entries, include_inferred).encode()
    if suffix == ".json":
        return document_text("canthus-batch", {"scans": [entry.fields for entry in entries]}).encode()
    if suffix == ".csv":
        return _csv(doubtful_first(entries)).encode()
    cards = [_card(entry) for entry in doubtful_first(entries)]
    return sheet_page(cards) if suffix == ".html" else sheet_picture(cards)
