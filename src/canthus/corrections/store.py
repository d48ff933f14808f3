"""The folder of a study's corrections: a file for each scan, and a list of the results folders that it follows."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import msgspec
from filelock import FileLock

from canthus.corrections.correction import Changes, Correction, file_ending, readable_stem
from canthus.corrections.point_list import Issue, PointList, point_lists_in
from canthus.io.documents import read_document
from canthus.io.failures import reading
from canthus.io.landmarks import native
from canthus.io.own_files import RESULTS_MARKER
from canthus.system.files import make_folder, relative_place, write_all, writing

FOLDER_NAME = "canthus-corrections"
_RESULTS_FOLDERS = "results-folders.json"


def usual_folder(scans: Sequence[Path], results: Path | None = None) -> Path:
    """Return the nearest one at or above the results, the current folder or the scans; or else where to make one."""
    here = Path.cwd()
    beside_results = results.parent.resolve() if results else here
    starts = dict.fromkeys([beside_results, here, *(scan.parent.resolve() for scan in scans)])
    for folder in dict.fromkeys(folder for start in starts for folder in (start, *start.parents)):
        if (folder / FOLDER_NAME).is_dir():
            return folder / FOLDER_NAME
    return (here if beside_results.is_relative_to(here) else beside_results) / FOLDER_NAME


class CorrectionStore:
    """Its folder is made only when something is written. Any number of runs may share it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._lock = FileLock(self.folder / ".canthus-lock")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this to read a correction or a point list and then change it. It may be nested."""
        make_folder(self.folder)
        with writing(self.folder):
            self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()

    @property
    def is_unused(self) -> bool:
        """Whether it holds nothing, so that no scan need be hashed to know that it has no correction."""
        return not (self.folder.exists() or self._point_lists)

    def follow(self, results: Path) -> None:
        """From now on, take in what is saved in that folder's point lists."""
        with self.locked():
            if (place := relative_place(results, self.folder).as_posix()) not in (places := self._followed()):
                write_all({self.folder / _RESULTS_FOLDERS: json.dumps([*places, place], indent=2).encode()})

    def results_folders(self) -> list[Path]:
        """Return those that it follows, and any that lie beside it, as those of earlier releases may."""
        beside = (marker.parent for marker in self.folder.parent.glob(f"*/{RESULTS_MARKER}"))
        return list(dict.fromkeys(path.resolve() for path in (*map(self.folder.joinpath, self._followed()), *beside)))

    def find(self, scan_sha256: str, scan: Path) -> Correction:
        """Return the scan's correction, with whatever has been saved in 3D Slicer since. It may be an empty one.

        Raises:
            InputError: It, or a point list of this scan, is damaged.
        """
        for point_list in self._point_lists.get(scan_sha256, ()):
            self.take_in(point_list)
        label = readable_stem(scan)
        found = [self._read(file.name) for file in self.folder.glob(f"*{file_ending(scan_sha256)}")]
        blank = Correction(scan_sha256=scan_sha256, label=label)
        return max(found, key=lambda each: (each.label == label, each.saved_at), default=blank)

    def save(self, correction: Correction) -> Correction:
        # The clock of the machine that saved it last may be ahead of this one's.
        saved = replace(correction, saved_at=max(time.time(), correction.saved_at + 0.001))
        self._write(saved)
        return saved

    def take_in(self, point_list: PointList) -> None:
        """Add the list's edit to its scan's correction. A correction that only the list's record has is restored."""
        if not self._is_behind(point_list, point_list.issue()):
            return
        with self.locked():
            if (issue := point_list.issue()) is None:
                return
            correction = self._stored(issue.correction)
            if correction.saved_at < issue.correction.saved_at:
                self._write(correction := issue.correction)
            if point_list.is_edited_since(issue):
                point_list.record(self._save_edit(correction, issue, *point_list.read_edit(issue)))

    def _save_edit(self, stored: Correction, before: Issue, changes: Changes, after: Issue) -> Issue:
        """Only what changed in the list counts, so an old list does not undo what was corrected elsewhere."""
        if not changes:
            return after
        seen = before.listed.only(name for name in before.listed.landmarks if name not in before.correction.by_hand)
        saved = self.save(stored.with_changes(changes, seen, before.scheme_names))
        shown = before.correction.with_changes(changes, seen, before.scheme_names)
        return replace(after, correction=replace(shown, saved_at=saved.saved_at))

    def _is_behind(self, point_list: PointList, issue: Issue | None) -> bool:
        if issue is None:
            return False
        return point_list.is_edited_since(issue) or self._stored(issue.correction).saved_at < issue.correction.saved_at

    @cached_property
    def _point_lists(self) -> dict[str | None, list[PointList]]:
        """The point lists of every results folder, by their scans' hashes."""
        by_scan = defaultdict(list)
        for folder in self.results_folders():
            for point_list in point_lists_in(folder):
                by_scan[point_list.scan_sha256].append(point_list)
        return by_scan

    def _followed(self) -> list[str]:
        if not (file := self.folder / _RESULTS_FOLDERS).exists():
            return []
        with reading(file, "a list of folders"):
            return msgspec.json.decode(file.read_bytes(), type=list[str])

    def _stored(self, like: Correction) -> Correction:
        if (self.folder / like.file_name).exists():
            return self._read(like.file_name)
        return Correction(scan_sha256=like.scan_sha256, label=like.label)

    def _read(self, file_name: str) -> Correction:
        with reading(file := self.folder / file_name, "a correction"):
            return Correction.from_fields(read_document(file, native.KIND))

    def _write(self, correction: Correction) -> None:
        with self.locked():
            write_all({self.folder / correction.file_name: correction.as_bytes()})
