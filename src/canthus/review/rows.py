"""Keep a review's rows and outputs in step with the study's corrections, whoever changes them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event, Thread

from canthus.api.options import LocateOptions
from canthus.batch.entry import Entry
from canthus.batch.record import Record, read_record
from canthus.batch.results import point_list_of
from canthus.batch.run import locate_many
from canthus.corrections.point_list import SUFFIX, PointList
from canthus.corrections.store import CorrectionStore, usual_folder
from canthus.errors import CanthusError
from canthus.review.outputs import Outputs
from canthus.system.files import change_stamps

_POLL_SECONDS = 1.0


class Rows:
    """A thread of its own watches the corrections, and the point lists that 3D Slicer may save."""

    def __init__(self, entries: Sequence[Entry], results: Path, options: LocateOptions, outputs: Outputs) -> None:
        self._scans, self._results, self._outputs = [Path(entry.scan) for entry in entries], results, outputs
        self.store = CorrectionStore(options.corrections or usual_folder(self._scans, results))
        self.options = replace(options, corrections=self.store.folder)
        self.entries, self.names_held = {entry.scan: entry for entry in entries}, outputs.names_held(entries)
        self.trouble = ""
        self._stamps: object = None
        self._edits = self._edits_in_tables = 0
        self._is_woken, self._is_closing = Event(), False
        self._watcher = Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def point_list(self, scan: str) -> PointList:
        return point_list_of(Path(scan), self._results)

    def record(self, scan: str) -> Record:
        return read_record(self._results / f"{self.point_list(scan).stem}.json")

    @property
    def is_updating(self) -> bool:
        return self._edits != self._edits_in_tables

    def update_soon(self) -> None:
        self._edits += 1
        self._is_woken.set()

    def close(self) -> None:
        self._is_closing = True
        self._is_woken.set()
        self._watcher.join()
        self._catch_up()

    def _watch(self) -> None:
        while not self._is_closing:
            edits = self._edits
            try:
                self._catch_up()
                self.trouble = ""
            except CanthusError as error:
                self.trouble = f"Your changes are saved, but the tables are behind: {error}"
            self._edits_in_tables = edits
            self._is_woken.wait(_POLL_SECONDS)
            self._is_woken.clear()

    def _catch_up(self) -> None:
        """The stamps are taken first, so that a save during the run brings another."""
        lists = (file for folder in self.store.results_folders() for file in folder.glob(f"*{SUFFIX}"))
        if (stamps := change_stamps(sorted([*self.store.folder.glob("*.json"), *lists]))) == self._stamps:
            return
        entries = locate_many(self._scans, self._results, self.options, jobs=1)
        has_changed = any(_what_shows(entry) != _what_shows(self.entries[entry.scan]) for entry in entries)
        self.entries, self.names_held = {entry.scan: entry for entry in entries}, self._outputs.names_held(entries)
        if has_changed or self.trouble:
            self._outputs.write(entries)
        self._stamps = stamps


def _what_shows(entry: Entry) -> object:
    return entry.fields, entry.is_accepted
