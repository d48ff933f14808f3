"""A batch as one table or one contact sheet. Coordinates are millimetres, whatever each scan's unit."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from canthus.batch.entry import Entry, Status
from canthus.io.documents import document_text
from canthus.io.landmarks.naming import status
from canthus.io.landmarks.tps import tps_text
from canthus.io.text import csv_text, one_line_text
from canthus.report.sheet import Card, sheet_page, sheet_picture

SUFFIXES = (".csv", ".tps", ".json", ".html", ".png")
_COLUMNS = ("scan", "status", "notes", "mm_per_unit", "outer_canthal_mm", "landmark_file")


def is_our_table(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(100).startswith((",".join(_COLUMNS).encode(), b"frame,trusted,reasons,"))


def doubtful_first(entries: Sequence[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (get_args(Status).index(entry.status), -entry.doubt_mm))


def _csv(entries: Sequence[Entry]) -> str:
    marks = [entry.marks.in_mm().landmarks for entry in entries]
    names = list(dict.fromkeys(name for landmarks in sorted(marks, key=len, reverse=True) for name in landmarks))
    parts = ("x_mm", "y_mm", "z_mm", "status", "radius95_mm")
    rows: list[list[str | float | None]] = [[*_COLUMNS, *(f"{name}_{part}" for name in names for part in parts)]]
    for entry, landmarks in zip(entries, marks, strict=True):
        unit, width_mm = entry.fields.get("mm_per_unit"), entry.outer_canthal_mm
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


def _card(entry: Entry) -> Card:
    width = f", outer canthi {entry.outer_canthal_mm:.1f} mm" if entry.outer_canthal_mm else ""
    lines = [one_line_text(line) for line in (entry.scan, entry.status + width, *entry.notes)]
    return Card(lines, entry.status not in ("ok", "manual"), entry.thumbnail)


def batch_bytes(entries: Sequence[Entry], suffix: str, include_inferred: bool = False) -> bytes:
    """`.tps` and JSON keep the order of the input; what a person reads has the doubtful scans first."""
    if suffix == ".tps":
        return tps_text(
            {entry.scan: entry.marks for entry in entries if entry.marks.landmarks}, include_inferred
        ).encode()
    if suffix == ".json":
        scans = [entry.fields | {"scan": entry.scan, "status": entry.status, "notes": entry.notes} for entry in entries]
        return document_text("canthus-batch", {"scans": scans}).encode()
    if suffix == ".csv":
        return _csv(doubtful_first(entries)).encode()
    cards = [_card(entry) for entry in doubtful_first(entries)]
    return sheet_page(cards) if suffix == ".html" else sheet_picture(cards)
