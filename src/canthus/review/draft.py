"""One scan's landmarks while a person edits them. The correction on disk is the only copy."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from canthus.batch.entry import UNREAD, Entry
from canthus.batch.lists import set_aside
from canthus.corrections.correction import Correction, is_same_place
from canthus.errors import InputError, UsageError
from canthus.landmarks import Landmark, LandmarkSet
from canthus.review.rows import Rows


class Standing(NamedTuple):
    landmarks: dict[str, Landmark]
    """In the scan's own coordinates. One that was placed by hand has no radius."""
    is_accepted: bool
    can_undo: bool
    can_redo: bool


class _Step(NamedTuple):
    before: Correction
    after: Correction


def digest_of(landmarks: Mapping[str, Landmark]) -> str:
    positions = {name: mark.position.tolist() for name, mark in landmarks.items()}
    return hashlib.sha256(msgspec.json.encode(positions, order="sorted")).hexdigest()


class Draft:
    """Each edit reads the correction afresh, so that what another tab, review or 3D Slicer has saved is kept."""

    def __init__(self, scan: str, rows: Rows) -> None:
        self._scan, self._rows = scan, rows
        self._automatic = LandmarkSet({})
        self._done: list[_Step] = []
        self._undone: list[_Step] = []

    @property
    def entry(self) -> Entry:
        """The scan's row, which lags the edits by the time that it takes to locate it again."""
        return self._rows.entries[self._scan]

    @property
    def is_readable(self) -> bool:
        return self.entry.status not in UNREAD

    def standing(self) -> Standing:
        correction = self._correction()
        marks, points_sha256 = self._marks(correction), correction.points_sha256
        return Standing(
            marks.landmarks,
            self.is_readable and correction.accepts(marks, self.entry.model_names),
            can_undo=bool(self._done) and self._done[-1].after.points_sha256 == points_sha256,
            can_redo=bool(self._undone) and self._undone[-1].before.points_sha256 == points_sha256,
        )

    def is_automatic(self, name: str, mark: Landmark) -> bool:
        return is_same_place(self._automatic.landmarks.get(name), mark, self._automatic.mm_per_unit)

    def change(self, name: str, mark: Landmark | None) -> None:
        """Place a point, or with None, mark it as missing."""
        self._edit(lambda now: now.with_changes({name: mark}, self._automatic, self._rows.options.scheme_names))

    def reset(self, name: str) -> None:
        self._edit(lambda now: now.with_reset([name]))

    def reset_all(self) -> None:
        """It also gets past a damaged point list, which is kept under another name."""
        with self._rows.store.locked():
            point_list = self._rows.point_list(self._scan)
            try:
                self._rows.store.take_in(point_list)
            except InputError:
                set_aside(point_list, point_list.scan_sha256)
                self._rows.store.save(self._correction())  # with none on record, the list would be taken back
            self._edit(lambda now: now.with_reset(now.by_hand | now.missing))

    def undo(self) -> None:
        with self._rows.store.locked():
            if not self.standing().can_undo:
                raise UsageError("there is nothing to undo")
            self._undone.append(self._done.pop())
            self._go_back_to(self._undone[-1].before)

    def redo(self) -> None:
        with self._rows.store.locked():
            if not self.standing().can_redo:
                raise UsageError("there is nothing to redo")
            self._done.append(self._undone.pop())
            self._go_back_to(self._done[-1].after)

    def accept(self, seen_digest: str) -> None:
        if not self.is_readable:
            raise UsageError("a scan that cannot be read cannot be accepted")
        with self._rows.store.locked():
            marks = self._marks(correction := self._correction())
            if digest_of(marks.landmarks) != seen_digest:
                raise UsageError("its points have changed since this page showed them; look again, and then accept")
            self._rows.store.save(replace(correction, accepted=marks))

    def withdraw(self) -> None:
        with self._rows.store.locked():
            self._rows.store.save(replace(self._correction(), accepted=None))

    def _correction(self) -> Correction:
        record = self._rows.record(self._scan)
        if not (record.scan_sha256 and record.automatic):
            raise InputError(" ".join(self.entry.notes))
        self._automatic = record.automatic.marks
        return self._rows.store.find(record.scan_sha256, Path(self._scan))

    def _marks(self, correction: Correction) -> LandmarkSet:
        """Once the row has caught up, it is the row: a fit that the hand's points started adds its own."""
        record = self._rows.record(self._scan)
        if record.corrected and record.correction_sha256 == correction.points_sha256:
            return record.corrected.marks
        row = record.corrected.marks.landmarks if record.corrected and correction.changes_points else {}
        ours = self._automatic.landmarks or {name: mark for name, mark in row.items() if mark.radius95_mm}
        return replace(self._automatic, landmarks=correction.over(ours, self._rows.options.scheme_names))

    def _edit(self, edited: Callable[[Correction], Correction]) -> None:
        with self._rows.store.locked():
            after = edited(before := self._correction())
            if after.points_sha256 != before.points_sha256:
                self._done.append(_Step(before, self._rows.store.save(after)))
                self._undone.clear()

    def _go_back_to(self, points: Correction) -> None:
        now = self._correction()
        self._rows.store.save(replace(now, marks=points.marks, by_hand=points.by_hand, missing=points.missing))
