"""A batch's results folder: for each scan, its result, thumbnail and fitted surface, and points to correct."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from canthus.batch.discover import RESULTS_MARKER
from canthus.batch.entry import Entry
from canthus.errors import InputError, OutputError, one_line
from canthus.io.documents import document_text, read_document
from canthus.io.failures import reading
from canthus.io.landmarks import native, read_landmarks
from canthus.io.landmarks.slicer import markups_text
from canthus.system.files import write_all


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / RESULTS_MARKER).exists() and any(folder.iterdir()):
                raise OutputError(f"{folder}: holds other files; name a new folder with --results")
            (folder / RESULTS_MARKER).touch()
        except OSError as error:
            raise OutputError(f"{folder}: cannot be written: {one_line(error)}") from error

    def path(self, scan: Path, suffix: str) -> Path:
        """Named for where the scan lies from here, so equal names differ and a study can be moved whole."""
        place = Path(os.path.relpath(scan.resolve(), self.folder.resolve())).as_posix()
        stem = re.sub(r"[^\w-]", "_", scan.resolve().name.split(".")[0])[:60]
        return self.folder / f"{stem}-{hashlib.sha256(os.fsencode(place)).hexdigest()[:8]}{suffix}"

    def _record(self, scan: Path) -> dict[str, Any]:
        path = self.path(scan, ".json")
        with suppress(InputError), reading(path, "a result"):
            return read_document(path, native.KIND)
        return {}

    def is_current(self, scan: Path, fingerprint: str) -> bool:
        record = self._record(scan)
        has_points = "landmarks" not in record or self.path(scan, ".mrk.json").exists()
        return record.get("fingerprint") == fingerprint and record["status"] != "unreadable" and has_points

    def _is_corrected(self, scan: Path) -> bool:
        """A point list that is not byte for byte what we last wrote is the user's."""
        path = self.path(scan, ".mrk.json")
        return path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() != self._record(scan).get(
            "markups_sha256"
        )

    def save(self, scan: Path, entry: Entry, fingerprint: str) -> None:
        record = entry.fields | {
            "scan": entry.scan,
            "status": entry.status,
            "notes": entry.notes,
            "fingerprint": fingerprint,
        }
        points: dict[Path, bytes] = {}
        if self._is_corrected(scan):
            earlier = self._record(scan)
            record = {key: earlier[key] for key in ("mm_per_unit", "space") if key in earlier} | record
        else:
            # Removed first and written last, so that a kill never leaves our own list looking like the user's.
            self.path(scan, ".mrk.json").unlink(missing_ok=True)
            if entry.marks.landmarks:
                points = {self.path(scan, ".mrk.json"): markups_text(entry.marks).encode()}
                record["markups_sha256"] = hashlib.sha256(*points.values()).hexdigest()
        extras = {self.path(scan, ".png"): entry.thumbnail, self.path(scan, ".ply"): entry.surface}
        for path in extras:
            path.unlink(missing_ok=True)
        result = {self.path(scan, ".json"): document_text(native.KIND, record).encode()}
        write_all({path: data for path, data in extras.items() if data} | result | points)

    def load(self, scan: Path) -> Entry:
        record, thumbnail, points = self._record(scan), self.path(scan, ".png"), self.path(scan, ".mrk.json")
        bookkeeping = ("format", "format_version", "canthus_version", "fingerprint", "markups_sha256")
        fields = {key: value for key, value in record.items() if key not in bookkeeping}
        picture = thumbnail.read_bytes() if thumbnail.exists() else b""
        entry = Entry(str(scan), record["status"], record["notes"], fields, picture, points.name)
        return _corrected(entry, points) if self._is_corrected(scan) else entry


def _corrected(entry: Entry, path: Path) -> Entry:
    """The entry with the user's landmarks in place of ours. A point that they moved counts as observed."""
    kept = {key: entry.fields.get(key) for key in ("mm_per_unit", "space", "scale_is_estimate")}
    try:
        marks = read_landmarks(path).in_space(kept["space"])
        if kept["mm_per_unit"] is None:
            raise InputError(f"{path}: the scan's unit is unknown, as no face was found in it; give --units")
    except InputError as error:
        return replace(entry, status="unreadable", notes=[str(error)], fields={})
    ours, landmarks = entry.marks.landmarks, dict(marks.landmarks)
    for name, mark in landmarks.items():
        is_untouched = name in ours and abs(mark.position - ours[name].position).max() * kept["mm_per_unit"] < 0.001
        landmarks[name] = ours[name] if is_untouched else replace(mark, observed=mark.observed or name in ours)
    fields = native.fields_of(replace(marks, landmarks=landmarks)) | kept
    notes = [f"Corrected by hand in {path.name}; the picture shows the automatic points."]
    return replace(
        entry,
        status="manual",
        notes=notes + ["The scale is an estimate."] * bool(kept["scale_is_estimate"]),
        fields=fields,
    )
