"""Measure a located batch, from what its results folder holds. Hand corrections are in its rows, and so are used."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from canthus.analysis.asymmetry import asymmetry_of
from canthus.analysis.measured import Measured, Protocol, measure_face, uncertain_landmarks
from canthus.batch.entry import Entry
from canthus.batch.located import LocatedBatch
from canthus.batch.tables import card_of, doubtful_first
from canthus.errors import UsageError
from canthus.io.documents import document_text
from canthus.io.text import csv_text
from canthus.model.face_model import FaceModel
from canthus.report.maps import SurfaceMap
from canthus.report.measurements import KIND, asymmetry_figures, asymmetry_rows, column_name, measured_fields, rounded
from canthus.report.provenance import Provenance
from canthus.report.sheet import Card, sheet_bytes, thumbnail_of

_SHEET_RANGE_MM = 4.0  # one for all, so that the cards compare


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MeasuredBatch(LocatedBatch):
    """The measurements of many scans."""

    measured: dict[str, Measured]
    """Those of each scan that has landmarks, by its name. To save memory, their asymmetry maps are left empty."""
    protocol: Protocol
    model: FaceModel

    def csv_text(self) -> str:
        return csv_text(self._rows())

    def json_text(self) -> str:
        return document_text(f"{KIND}-batch", {"scans": list(map(self._fields, self.entries))})

    def sheet_bytes(self, suffix: str, provenance: Provenance, range_mm: float | None) -> bytes:
        range_mm = range_mm or _SHEET_RANGE_MM
        legend = f"Each side against the other: red stands out by up to {range_mm:g} mm, and olive is not on both."
        cards = [self._card(entry, range_mm) for entry in doubtful_first(self.entries)]
        return sheet_bytes(cards, suffix, provenance, legend)

    def _fields(self, entry: Entry) -> dict[str, Any]:
        fields = {"scan": entry.scan, "status": entry.status, "notes": entry.notes}
        return fields | measured_fields(self.measured[entry.scan]) if entry.scan in self.measured else fields

    def _rows(self) -> list[list[str | float | None]]:
        """A value that rests on an inferred landmark or a guessed scale is left empty."""
        figures = [
            self._figures(self.measured[entry.scan]) if entry.scan in self.measured else {} for entry in self.entries
        ]
        columns = list(dict.fromkeys(column for row in figures for column in row))
        rows = [
            [entry.scan, entry.status, " ".join(entry.notes), *map(row.get, columns)]
            for entry, row in zip(self.entries, figures, strict=True)
        ]
        return [["scan", "status", "notes", *columns], *rows]

    def _figures(self, measured: Measured) -> dict[str, float | None]:
        figures = {}
        for name, each in measured.measurements.items():
            column, is_known = column_name(name, each), each.status == "observed"
            figures[column] = rounded(each.value) if is_known else None
            figures[f"{column}_margin95"] = rounded(each.margin95) if is_known else None
            if name in self.protocol.norms:
                figures[f"{name}_z"] = rounded(each.z_score)
        of_asymmetry = asymmetry_figures(measured.asymmetry) if measured.asymmetry else {}
        return figures | (dict.fromkeys(of_asymmetry) if measured.scale_is_estimate else of_asymmetry)

    def _card(self, entry: Entry, range_mm: float) -> Card:
        card, measured = card_of(entry), self.measured.get(entry.scan)
        if measured is None or measured.asymmetry is None:
            return card
        lines = [" ".join(row).capitalize() for row in asymmetry_rows(measured.asymmetry)[1:4]]
        return card._replace(lines=[*card.lines, *lines], png=partial(self._map_thumbnail, entry, range_mm))

    def _map_thumbnail(self, entry: Entry, range_mm: float) -> bytes:
        if (shape := entry.read_shape()) is None:
            return b""
        surface = self.model.surface
        return thumbnail_of(
            SurfaceMap(shape, surface.triangles, asymmetry_of(shape, surface).heights_mm, range_mm).view("")
        )


def measure_batch(batch: LocatedBatch, model: FaceModel, protocol: Protocol) -> MeasuredBatch:
    rows, measured = [], {}
    for entry in batch:
        row = entry
        if entry.marks.landmarks:
            try:
                measured[entry.scan] = _measured(entry, model, protocol)
                notes = measured[entry.scan].notes
            except UsageError as error:
                notes = [*entry.notes, f"{error}."]
            row = entry.with_notes(notes[len(entry.notes) :])
        rows.append(row)
    return MeasuredBatch(**batch.fields_with(rows), measured=measured, protocol=protocol, model=model)


def _measured(entry: Entry, model: FaceModel, protocol: Protocol) -> Measured:
    shape = entry.read_shape()
    marks = uncertain_landmarks(entry.marks, shape, model, scale_is_estimate=entry.scale_is_estimate)
    measured = measure_face(entry.scan, marks, shape, model, protocol, entry.notes)
    return replace(measured, asymmetry=measured.asymmetry and replace(measured.asymmetry, heights_mm=np.empty(0)))
