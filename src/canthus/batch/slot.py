"""One scan's files in a results folder, and whether they are up to date."""

import hashlib
import os
from dataclasses import replace
from enum import Enum
from pathlib import Path
from threading import RLock

from canthus.api.options import BatchScan, LocateOptions, name_of
from canthus.batch.entry import FAILURES, UNREAD, Entry
from canthus.batch.lists import claim
from canthus.batch.record import Record, read_record
from canthus.batch.work import Outcome
from canthus.corrections.correction import Correction
from canthus.corrections.point_list import PointList
from canthus.corrections.store import CorrectionStore
from canthus.errors import CanthusError, OutputError
from canthus.landmarks import LandmarkSet
from canthus.system.files import write_all, writing
from canthus.system.version import source_sha256

DERIVED_SUFFIXES = (".png", ".ply", ".shape", ".html", ".log")
"""Those of the thumbnail, the fitted surface, the `FaceShape`, the page, and a failure's traceback."""

SLOT_FILES = RLock()
"""Held while those files are read or replaced, since a review shows them in one thread and locates in another."""


class State(Enum):
    """How a slot's stored result stands. Each value says so to the user."""

    NEW = "it has no result yet"
    UNREAD = "it could not be read last time"
    INPUTS_CHANGED = "its files, an option, the model or canthus have changed"
    CORRECTION_CHANGED = "its hand correction has changed"
    INCOMPLETE = "one of its result's files is missing"
    CURRENT = "its result is up to date"


def inputs_fingerprint(scan: BatchScan, options: LocateOptions, weights_sha256: str) -> str:
    """Return a hash of all that a result depends on but a correction. It reads no scan, so resuming is quick."""
    inputs = options.stamps_of(scan), options, weights_sha256, source_sha256()
    return hashlib.sha256(os.fsencode(repr(inputs))).hexdigest()


class Slot:
    """A run calls `begin`, then `finish` unless the `state` is current, and then takes the `entry`."""

    def __init__(
        self, scan: BatchScan, point_list: PointList, set_aside_names: set[str], options: LocateOptions
    ) -> None:
        self.scan, self.name, self.point_list = scan, name_of(scan), point_list
        self._set_aside_names, self._options = set_aside_names, options
        self._record = read_record(self._file(".json"))
        # `begin` sets these. The scan's hash and its correction stay None if they cannot be read.
        self._fingerprint = ""
        self._scan_sha256: str | None = None
        self._correction: Correction | None = None
        self._correction_error = ""

    def _file(self, suffix: str) -> Path:
        return self.point_list.folder / f"{self.point_list.stem}{suffix}"

    def begin(self, store: CorrectionStore, weights_sha256: str) -> None:
        """Find the scan's correction. Each step leaves the slot safe to be killed."""
        record = self._record
        self._fingerprint = inputs_fingerprint(self.scan, self._options, weights_sha256)
        is_unchanged = self._fingerprint == record.fingerprint
        self._scan_sha256 = record.scan_sha256 if is_unchanged else self._options.scan_sha256(self.scan)
        if self._scan_sha256 is None:
            return
        earlier = record.automatic.marks if record.automatic else LandmarkSet({})
        try:
            claim(self.point_list, self.scan, self._scan_sha256, earlier, self._options, store, self._set_aside_names)
            self._correction = store.find(self._scan_sha256, Path(self.name))
        except OutputError:
            raise
        except CanthusError as error:
            self._correction_error = str(error)

    @property
    def changed_points(self) -> Correction | None:
        """The scan's correction, unless that is only an acceptance."""
        return self._correction if self._correction and self._correction.changes_points else None

    @property
    def _correction_sha256(self) -> str | None:
        return self.changed_points.points_sha256 if self.changed_points else None

    @property
    def state(self) -> State:
        record = self._record
        if (entry := record.corrected or record.automatic) is None:
            return State.NEW
        if entry.status in UNREAD:
            return State.UNREAD
        if record.fingerprint != self._fingerprint:
            return State.INPUTS_CHANGED
        if record.correction_sha256 != self._correction_sha256:
            return State.CORRECTION_CHANGED
        return State.CURRENT if entry.status in FAILURES or self._file(".shape").exists() else State.INCOMPLETE

    def finish(self, outcome: Outcome) -> None:
        """Store a worker's outcome in place of the old files. The record is written last."""
        self._record = Record(
            automatic=outcome.automatic,
            corrected=outcome.corrected,
            fingerprint=self._fingerprint,
            scan_sha256=self._scan_sha256,
            correction_sha256=self._correction_sha256,
        )
        contents = {
            ".ply": outcome.surface,
            ".shape": outcome.shape,
            ".log": outcome.traceback,
            ".json": self._record.as_bytes(),
        }
        with SLOT_FILES, writing(self._file(".json")):
            for suffix in DERIVED_SUFFIXES:
                self._file(suffix).unlink(missing_ok=True)
            write_all({self._file(suffix): data for suffix, data in contents.items() if data})

    def reissue_point_list(self, store: CorrectionStore) -> None:
        automatic = self._record.automatic
        if self._correction and automatic and automatic.status not in UNREAD:
            with store.locked():
                self.point_list.reissue(self._correction, automatic.marks, self._options.scheme_names)

    def entry(self, model_names: tuple[str, ...]) -> Entry:
        """Return the scan's row: its stored result, with its acceptance, its further notes and its files."""
        entry = self._stored_entry()
        is_accepted = bool(
            entry.status not in UNREAD and self._correction and self._correction.accepts(entry.marks, model_names)
        )
        if entry.status == "no face" and entry.marks.landmarks:
            # Points that start no fit are as likely a slip as an unusual face, so they count only once accepted.
            counts = is_accepted and entry.marks.mm_per_unit
            entry = replace(entry, status="manual") if counts else replace(entry, marks=entry.marks.only(()))
        if self._set_aside_names and entry.status != "manual":
            names = ", ".join(sorted(self._set_aside_names))
            entry = entry.with_notes([f"A correction of another scan of this name is not used. It is kept as {names}."])
        return replace(
            entry,
            scan=self.name,
            is_accepted=is_accepted,
            model_names=model_names,
            source=self.scan.absolute() if isinstance(self.scan, Path) else self.scan,
            options=self._options,
            landmark_file=self.point_list.path.name,
            # The row may be drawn after a change of the current folder.
            thumbnail_file=self._file(".png").absolute(),
            surface_file=self._file(".ply").absolute(),
            shape_file=self._file(".shape").absolute(),
            page_file=self._file(".html").absolute(),
        )

    def _stored_entry(self) -> Entry:
        entry = self._record.corrected or self._record.automatic
        if self._correction_error or entry is None:
            return Entry(scan=self.name, status="unreadable", notes=[self._correction_error])
        if entry.status == "failed":
            return replace(entry, notes=[*entry.notes, f"Please report it, with {self._file('.log')}."])
        return entry
