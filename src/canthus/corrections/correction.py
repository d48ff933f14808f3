"""What a person has done to one scan's landmarks."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from canthus.geometry.rigid import lengths
from canthus.io.documents import document_text
from canthus.io.landmarks import native
from canthus.landmarks import Landmark, LandmarkSet

Changes = Mapping[str, Landmark | None]
"""By name, a point that was placed by hand, or None for one that was marked as missing."""

_UNMOVED_MM = 0.001  # Slicer's saving changes a position by less
_STILL_ACCEPTED_MM = 0.05  # another machine's arithmetic moves one by less
_LONGEST_NAME = 60
_HASH_CHARACTERS = 16


def readable_stem(scan: Path) -> str:
    return re.sub(r"[^\w-]", "_", scan.name.split(".")[0])[:_LONGEST_NAME]


def file_ending(scan_sha256: str) -> str:
    return f"-{scan_sha256[:_HASH_CHARACTERS]}.json"


def is_same_place(
    first: Landmark | None, second: Landmark | None, mm_per_unit: float | None, within_mm: float = _UNMOVED_MM
) -> bool:
    return bool(first and second and lengths(first.position - second.position) * (mm_per_unit or 1) < within_mm)


def shares_a_point(first: LandmarkSet, second: LandmarkSet) -> bool:
    """Whether one is an edited copy of the other, which shows by the points that were left alone."""
    unit = first.mm_per_unit or second.mm_per_unit
    return any(is_same_place(mark, second.landmarks.get(name), unit) for name, mark in first.landmarks.items())


@dataclass(frozen=True, eq=False, kw_only=True)
class Correction:
    """All positions are in the scan's own coordinates. One with nothing in it leaves the automatic landmarks."""

    scan_sha256: str
    label: str
    """The scan's name when it was first corrected. It tells apart the corrections of two copies of one file."""
    marks: LandmarkSet = field(default_factory=lambda: LandmarkSet({}))
    """The points that were placed by hand, and ours as the person saw them and left them."""
    by_hand: frozenset[str] = frozenset()
    missing: frozenset[str] = frozenset()
    accepted: LandmarkSet | None = None
    """The points that a person looked at and accepted."""
    saved_at: float = 0.0
    """In seconds since 1970, and 0 if it never was."""

    @property
    def file_name(self) -> str:
        return self.label + file_ending(self.scan_sha256)

    @property
    def changes_points(self) -> bool:
        return bool(self.by_hand or self.missing)

    @property
    def points_sha256(self) -> str:
        """A hash of all in it that a result depends on, and so not of an acceptance."""
        points = native.fields_of(self.marks)["landmarks"], sorted(self.by_hand), sorted(self.missing)
        return hashlib.sha256(msgspec.json.encode(points)).hexdigest()

    def over(self, automatic: Mapping[str, Landmark], scheme_names: Collection[str]) -> dict[str, Landmark]:
        """Return the landmarks as they stand. A scheme's point follows its template unless it was placed by hand."""
        own = {
            name: mark
            for name, mark in self.marks.landmarks.items()
            if name in self.by_hand or name not in scheme_names
        }
        return {name: mark for name, mark in {**automatic, **own}.items() if name not in self.missing}

    def with_changes(self, changes: Changes, seen: LandmarkSet, scheme_names: Collection[str]) -> "Correction":
        """Return it with these changes. `seen` are the automatic points that the person saw, which now stay fixed."""
        placed = {name: replace(mark, radius95_mm=None) for name, mark in changes.items() if mark}
        missing = (self.missing | changes.keys()) - placed.keys()
        left_alone = {name: mark for name, mark in seen.landmarks.items() if name not in scheme_names}
        landmarks = left_alone | self.marks.landmarks | placed
        marks = replace(seen, landmarks={name: mark for name, mark in landmarks.items() if name not in missing})
        return replace(self, marks=marks, by_hand=(self.by_hand | placed.keys()) - missing, missing=missing)

    def with_reset(self, names: Collection[str]) -> "Correction":
        """Return it with these points automatic again. With no other change left, all of them are."""
        reset = replace(self, by_hand=self.by_hand.difference(names), missing=self.missing.difference(names))
        kept = [name for name in self.marks.landmarks if name not in names and reset.changes_points]
        return replace(reset, marks=self.marks.only(kept))

    def accepts(self, marks: LandmarkSet, model_names: Collection[str]) -> bool:
        """Whether these are the very points that were accepted. A run with no scheme need not have a scheme's."""
        if self.accepted is None:
            return False
        accepted, unit = self.accepted.landmarks, marks.mm_per_unit or self.accepted.mm_per_unit
        return all(
            is_same_place(accepted.get(name), marks.landmarks.get(name), unit, _STILL_ACCEPTED_MM)
            for name in {*marks.landmarks, *(accepted.keys() & model_names)}
        )

    @property
    def fields(self) -> dict[str, Any]:
        return {
            "scan_sha256": self.scan_sha256,
            "label": self.label,
            "saved_at": self.saved_at,
            "by_hand": sorted(self.by_hand),
            "missing": sorted(self.missing),
            **native.fields_of(self.marks),
            "accepted": self.accepted and native.fields_of(self.accepted),
        }

    def as_bytes(self) -> bytes:
        """It is also a landmark file."""
        return document_text(native.KIND, self.fields).encode()

    @staticmethod
    def from_fields(fields: dict[str, Any]) -> "Correction":
        if not re.fullmatch(r"[0-9a-f]{64}", fields["scan_sha256"]):
            raise ValueError("its scan_sha256 is not a hash")
        return Correction(
            scan_sha256=fields["scan_sha256"],
            label=readable_stem(Path(fields["label"])),
            marks=native.from_fields(fields),
            by_hand=msgspec.convert(fields["by_hand"], frozenset[str]),
            missing=msgspec.convert(fields["missing"], frozenset[str]),
            accepted=fields["accepted"] and native.from_fields(fields["accepted"]),
            saved_at=float(fields["saved_at"]),
        )
