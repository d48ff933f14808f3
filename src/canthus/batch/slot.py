"""One scan's files in a results folder."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from threading import RLock

from canthus.api.options import LocateOptions
from canthus.batch.entry import FAILURES, Entry
from canthus.batch.lists import adopt, clear_of_another_scan, set_aside, set_aside_path
from canthus.batch.record import Record, read_record
from canthus.batch.work import Outcome
from canthus.corrections.correction import Correction
from canthus.corrections.point_list import PointList
from canthus.corrections.store import CorrectionStore
from canthus.errors import CanthusError, OutputError
from canthus.landmarks import LandmarkSet
from canthus.system.files import change_stamps, write_all, writing
from canthus.system.version import __version__

DERIVED_SUFFIXES = (".png", ".ply", ".shape", ".html", ".log")
"""Of the thumbnail, the fitted surface, the `FaceShape`, the page, and a failure's traceback."""

SLOT_FILES = RLock()
"""Held while those files are read or replaced, since a review shows them in one thread and locates in another."""


def inputs_fingerprint(path: Path, options: LocateOptions, weights_sha256: str) -> str:
    """Changes with the scan's files, the options, the model or the package. It reads no scan, so resuming is quick."""
    stamps = change_stamps(options.files_of(path))
    return hashlib.sha256(os.fsencode(repr((stamps, options, weights_sha256, __version__)))).hexdigest()


class Slot:
    """A run calls `begin`, then `finish` unless the slot `is_current`, and then takes its `entry`."""

    def __init__(self, scan: Path, point_list: PointList, set_aside_names: set[str], options: LocateOptions) -> None:
        self.scan, self.point_list, self._set_aside_names, self._options = scan, point_list, set_aside_names, options
        self.record = read_record(self._file(".json"))
        self.correction: Correction | None = None
        """None if the scan or its correction cannot be read."""
        self._fingerprint, self._trouble = "", ""
        self._scan_sha256: str | None = None

    def _file(self, suffix: str) -> Path:
        return self.point_list.folder / f"{self.point_list.stem}{suffix}"

    def begin(self, store: CorrectionStore, weights_sha256: str) -> None:
        """Find the scan's correction. Each step leaves the slot safe to be killed."""
        self._fingerprint = inputs_fingerprint(self.scan, self._options, weights_sha256)
        is_unchanged = self._fingerprint == self.record.fingerprint
        self._scan_sha256 = self.record.scan_sha256 if is_unchanged else self._options.scan_sha256(self.scan)
        if self._scan_sha256:
            try:
                self._claim_point_list(store, self._scan_sha256)
                self.correction = store.find(self._scan_sha256, self.scan)
            except OutputError:
                raise
            except CanthusError as error:
                self._trouble = str(error)

    def _claim_point_list(self, store: CorrectionStore, scan_sha256: str) -> None:
        point_list, own_set_aside = self.point_list, set_aside_path(self.point_list, scan_sha256)
        point_list.migrate()
        if kept_as := clear_of_another_scan(point_list, scan_sha256, store):
            self._set_aside_names.add(kept_as)
        self._set_aside_names -= {name for name in self._set_aside_names if scan_sha256[:12] in name}
        # Format 2 kept a replaced scan's correction nowhere else.
        if own_set_aside.exists():
            with store.locked(), writing(own_set_aside):
                if not (point_list.sha256 or store.find(scan_sha256, self.scan).saved_at):
                    own_set_aside.rename(point_list.path)
        if point_list.sha256 and point_list.issue() is None:
            earlier = self.record.automatic.marks if self.record.automatic else LandmarkSet({})
            if not adopt(point_list, self.scan, scan_sha256, earlier, self._options):
                self._set_aside_names.add(set_aside(point_list, None))
        store.take_in(point_list)

    @property
    def changed_points(self) -> Correction | None:
        return self.correction if self.correction and self.correction.changes_points else None

    @property
    def is_current(self) -> bool:
        record, correction = self.record, self.changed_points
        if (entry := record.corrected or record.automatic) is None or entry.status in ("failed", "unreadable"):
            return False
        is_whole = self._file(".shape").exists() or entry.status in FAILURES
        made_from = (self._fingerprint, correction and correction.points_sha256)
        return is_whole and (record.fingerprint, record.correction_sha256) == made_from

    def finish(self, outcome: Outcome) -> None:
        self.record = Record(
            automatic=outcome.automatic,
            corrected=outcome.corrected,
            fingerprint=self._fingerprint,
            scan_sha256=self._scan_sha256,
            correction_sha256=self.changed_points.points_sha256 if self.changed_points else None,
        )
        contents = {".ply": outcome.surface, ".shape": outcome.shape, ".log": outcome.traceback}
        contents[".json"] = self.record.as_bytes()
        with SLOT_FILES, writing(self._file(".json")):
            for suffix in DERIVED_SUFFIXES:
                self._file(suffix).unlink(missing_ok=True)
            write_all({self._file(suffix): data for suffix, data in contents.items() if data})

    def reissue_point_list(self, store: CorrectionStore) -> None:
        automatic = self.record.automatic
        if self.correction and automatic and automatic.status not in ("failed", "unreadable"):
            with store.locked():
                self.point_list.reissue(self.correction, automatic.marks, self._options.scheme_names)

    def entry(self, model_names: tuple[str, ...]) -> Entry:
        entry = self.record.corrected or self.record.automatic
        if self._trouble or entry is None:
            entry = Entry(scan=str(self.scan), status="unreadable", notes=[self._trouble])
        if entry.status == "failed":
            entry = replace(entry, notes=[*entry.notes, f"Please report it, with {self._file('.log')}."])
        is_readable = entry.status not in ("failed", "unreadable")
        is_accepted = bool(is_readable and self.correction and self.correction.accepts(entry.marks, model_names))
        if entry.status == "no face" and entry.marks.landmarks:
            # Points that start no fit are as likely a slip as an unusual face, so they count only once accepted.
            counts = is_accepted and entry.marks.mm_per_unit
            entry = replace(entry, status="manual") if counts else replace(entry, marks=entry.marks.only(()))
        if self._set_aside_names and entry.status != "manual":
            names = ", ".join(sorted(self._set_aside_names))
            entry = entry.with_notes([f"A correction of another scan of this name is not used. It is kept as {names}."])
        return replace(
            entry,
            scan=str(self.scan),
            is_accepted=is_accepted,
            model_names=model_names,
            options=self._options,
            landmark_file=self.point_list.path.name,
            thumbnail_file=self._file(".png"),
            surface_file=self._file(".ply"),
            shape_file=self._file(".shape"),
            page_file=self._file(".html"),
        )
