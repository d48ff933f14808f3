"""Our own landmark formats: JSON and CSV, in the scan's own coordinates."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from canthus.io.documents import document_text, read_document
from canthus.io.landmarks.naming import INFERRED, gathered, status
from canthus.io.table import is_number, read_table
from canthus.io.text import csv_text, from_inert
from canthus.landmarks import LandmarkSet

KIND = "canthus-landmarks"


def fields_of(marks: LandmarkSet) -> dict[str, Any]:
    return {
        "mm_per_unit": marks.mm_per_unit,
        "space": marks.space,
        "landmarks": {
            name: {"position": mark.position.tolist(), "observed": mark.observed, "radius95_mm": mark.radius95_mm}
            for name, mark in marks.landmarks.items()
        },
    }


def from_fields(fields: dict[str, Any]) -> LandmarkSet:
    if not isinstance(entries := fields.get("landmarks"), dict):
        raise ValueError("it has no 'landmarks' object")
    landmarks = gathered(
        (name, entry["position"], bool(entry.get("observed", True))) for name, entry in entries.items()
    )
    for name, entry in zip(landmarks, entries.values(), strict=True):
        landmarks[name] = replace(landmarks[name], radius95_mm=entry.get("radius95_mm"))
    return LandmarkSet(landmarks, fields.get("mm_per_unit"), fields.get("space"))


def json_text(marks: LandmarkSet) -> str:
    return document_text(KIND, fields_of(marks))


def read_json(path: Path) -> LandmarkSet:
    return from_fields(read_document(path, KIND))


def csv_text_of(marks: LandmarkSet) -> str:
    rows = [[name, *mark.position.tolist(), status(mark), mark.radius95_mm] for name, mark in marks.landmarks.items()]
    return csv_text([["name", "x", "y", "z", "status", "radius95_mm"], *rows])


def _is_observed(row: list[str], status_column: list[int] | None) -> bool:
    word = "".join(row[column] for column in status_column or () if column < len(row)).lower()
    if word not in ("", "observed", INFERRED):
        raise ValueError(f"a status is {word[:20]!r}; it should be observed or {INFERRED}")
    return word != INFERRED


def read_csv(path: Path) -> LandmarkSet:
    table = read_table(path)
    unnamed_text = [column for column, cell in enumerate(table.typical_row) if cell and not is_number(cell)]
    if not (label := table.named("name|label|landmark") or table.named("id") or unnamed_text[:1]):
        raise ValueError("it has no column of names; expected name,x,y,z")
    # Slicer's tables name their axes for the coordinate system.
    ras, lps = table.named("r", "a", "s"), table.named("l", "p", "s")
    positions = table.numbers(ras or lps or table.xyz_columns())
    rows = map(table.row, range(len(positions)))
    landmarks = gathered(
        (from_inert(row[label[0]]), position, _is_observed(row, table.named("status")))
        for row, position in zip(rows, positions, strict=True)
        if not np.isnan(position).all()
    )
    return LandmarkSet(landmarks, space="RAS" if ras else "LPS" if lps else None)
