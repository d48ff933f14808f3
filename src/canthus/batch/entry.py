"""One scan's row in a batch."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from canthus.analysis.shape import FaceShape
from canthus.api.options import BatchScan, LocateOptions
from canthus.geometry.rigid import lengths
from canthus.io.failures import reading
from canthus.io.frame_fields import frame_fields
from canthus.io.landmarks import native
from canthus.landmarks import FIVE, LandmarkSet
from canthus.report.results import FaceDetails

Status = Literal["failed", "unreadable", "no face", "check", "ok", "manual"]
"""From the most doubtful to the least. A scan has "failed" by a fault in canthus itself."""
UNREAD = ("failed", "unreadable")
FAILURES = (*UNREAD, "no face")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One scan's row in a batch."""

    scan: str
    """Its path, or its name."""
    status: Status
    """One of "failed", "unreadable", "no face", "check", "ok" and "manual"."""
    notes: list[str]
    """What to check, or the cause of its failure."""
    marks: LandmarkSet = field(default_factory=lambda: LandmarkSet({}))
    """Its landmarks, in the scan's own coordinates. There are none if it failed."""
    details: FaceDetails | None = None
    """None unless the landmarks are the automatic ones."""
    scale_is_estimate: bool = False
    is_flagged: bool = False
    """True for a hand-corrected row with something to check, which is then listed among the doubtful."""
    is_accepted: bool = False
    """True when a person has looked at these very landmarks in `canthus review`, and accepted them."""
    model_names: tuple[str, ...] = ()
    """The landmarks that the run gives every scan. A hand correction may have others."""
    source: BatchScan | None = None
    options: LocateOptions | None = None
    """With `source`, how its scan is read again to be drawn."""
    landmark_file: str = ""
    surface_file: Path | None = None
    shape_file: Path | None = None
    thumbnail_file: Path | None = None
    page_file: Path | None = None
    """Where its pictures belong. They are drawn only for a contact sheet."""
    page_link: str = ""

    def with_notes(self, notes: Sequence[str]) -> "Entry":
        """Return the row with these further notes, any of which makes it doubtful."""
        if not notes:
            return self
        status = "check" if self.status == "ok" else self.status
        is_flagged = self.status == "manual"
        return replace(self, status=status, notes=[*self.notes, *notes], is_flagged=is_flagged, is_accepted=False)

    def read_shape(self) -> FaceShape | None:
        """Read its face's shape, or return None if it has no face. A batch thus holds only one at once."""
        if self.shape_file is None or not self.shape_file.exists():
            return None
        with reading(self.shape_file, "a stored face"):
            return FaceShape.from_bytes(self.shape_file.read_bytes())

    @property
    def is_doubtful(self) -> bool:
        return not self.is_accepted and (self.is_flagged or self.status not in ("ok", "manual"))

    @property
    def outer_canthal_mm(self) -> float | None:
        right, left = map(self.marks.in_mm().landmarks.get, FIVE[:2])
        return float(lengths(right.position - left.position)) if right and left else None

    @property
    def doubt_mm(self) -> float:
        """Orders scans of one status: the mean radius of the paper's five landmarks."""
        radii = [mark.radius95_mm for name, mark in self.marks.landmarks.items() if name in FIVE and mark.radius95_mm]
        return float(np.mean(radii)) if radii else 0.0

    @property
    def fields(self) -> dict[str, Any]:
        """The row as JSON: its status, with what `canthus locate -o x.json` would hold."""
        fields: dict[str, Any] = {"scan": self.scan, "status": self.status, "notes": self.notes}
        if self.marks.landmarks:
            fields |= native.fields_of(self.marks) | {"scale_is_estimate": self.scale_is_estimate}
        elif self.marks.mm_per_unit or self.marks.space or self.marks.shown_from_own is not None:
            fields |= frame_fields(self.marks.frame)
        return fields | (msgspec.structs.asdict(self.details) if self.details else {})

    @staticmethod
    def from_fields(fields: dict[str, Any]) -> "Entry":
        return Entry(
            scan=fields["scan"],
            status=msgspec.convert(fields["status"], Status),
            notes=msgspec.convert(fields["notes"], list[str]),
            marks=native.from_fields({"landmarks": {}} | fields),
            details=msgspec.convert(fields, FaceDetails) if "experts" in fields else None,
            scale_is_estimate=bool(fields.get("scale_is_estimate")),
        )
