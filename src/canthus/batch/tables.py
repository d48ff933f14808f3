"""A batch as one table or one contact sheet. Coordinates are millimetres, whatever each scan's unit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import get_args

from canthus.batch.entry import Entry, Status
from canthus.batch.located import LocatedBatch
from canthus.batch.pages import thumbnail
from canthus.io.documents import document_text
from canthus.io.landmarks.naming import status
from canthus.io.landmarks.tps import column_order, tps_text
from canthus.io.text import csv_text, one_line_text
from canthus.landmark_names import chosen_names, usual_table_names
from canthus.landmarks import CLASSIC
from canthus.report.sheet import Card

_COLUMNS = ("scan", "status", "notes", "mm_per_unit", "outer_canthal_mm", "landmark_file")


def doubtful_first(entries: Sequence[Entry]) -> list[Entry]:
    def rank(entry: Entry) -> tuple[bool, int, float]:
        return entry.is_accepted, get_args(Status).index("check" if entry.is_flagged else entry.status), -entry.doubt_mm

    return sorted(entries, key=rank)


def _placed_by_hand(entry: Entry) -> set[str]:
    """Return the names of the points that were moved or added. Only those have no radius."""
    return {name for name, mark in entry.marks.landmarks.items() if entry.status == "manual" and not mark.radius95_mm}


def _usual_csv_names(entries: Sequence[Entry]) -> list[str]:
    """Return a table's usual landmarks, with any point that the user placed."""
    fullest_first = sorted((entry.marks.landmarks for entry in entries), key=len, reverse=True)
    names = list(dict.fromkeys(name for landmarks in fullest_first for name in landmarks))
    by_hand = set().union(*map(_placed_by_hand, entries))
    return list(dict.fromkeys([*usual_table_names(names), *(name for name in names if name in by_hand)]))


def batch_csv(entries: Sequence[Entry], names: Sequence[str]) -> str:
    """A person reads this, so it has the doubtful scans first. `.tps` and JSON keep the order of the input."""
    entries = doubtful_first(entries)
    marks = [entry.marks.in_mm().landmarks for entry in entries]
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
    if any(entry.is_accepted for entry in entries):  # last, and only then, so that no column ever moves
        rows[0].append("accepted")
        for row, entry in zip(rows[1:], entries, strict=True):
            row.append(entry.is_accepted)
    return csv_text(rows)


def _usual_tps_names(entries: Sequence[Entry]) -> list[str]:
    """A further point gets a row only if the user placed it on every specimen, so one scan cannot change the rest."""
    names = column_order(dict.fromkeys(name for entry in entries for name in entry.model_names))
    by_hand = [_placed_by_hand(entry) for entry in entries if entry.marks.landmarks]
    return [*names, *sorted(set.intersection(*by_hand or [set()]) - {*names, *CLASSIC})]


def written_names(entries: Sequence[Entry], suffix: str, landmarks: Sequence[str] = ()) -> list[str]:
    """Return the landmarks that a batch's file of this format holds. `landmarks` are as for `--landmarks`."""
    available = list(dict.fromkeys(name for entry in entries for name in (*entry.model_names, *entry.marks.landmarks)))
    if chosen := chosen_names(landmarks, available):
        return chosen
    return {".tps": _usual_tps_names, ".csv": _usual_csv_names}.get(suffix, lambda _: available)(entries)


def card_of(entry: Entry) -> Card:
    width = f", outer canthi {entry.outer_canthal_mm:.1f} mm" if entry.outer_canthal_mm else ""
    lines = [
        one_line_text(line)
        for line in (entry.scan, entry.status + ", accepted" * entry.is_accepted + width, *entry.notes)
    ]
    return Card(lines, entry.is_doubtful, partial(thumbnail, entry), entry.page_link)


def batch_tps(entries: Sequence[Entry], names: Sequence[str], *, include_inferred: bool) -> str:
    specimens = {entry.scan: entry.marks for entry in entries if entry.marks.landmarks}
    return tps_text(specimens, names, include_inferred=include_inferred)


def batch_json(entries: Sequence[Entry], names: Sequence[str]) -> str:
    chosen = (replace(entry, marks=entry.marks.only(names)) for entry in entries)
    return document_text(
        "canthus-batch", {"scans": [entry.fields | {"accepted": entry.is_accepted} for entry in chosen]}
    )


def batch_bytes(entries: Sequence[Entry], suffix: str) -> bytes:
    """Return the contents of a batch's file with this extension."""
    return LocatedBatch(entries=list(entries)).as_bytes(suffix)
