"""One scan's row in a batch."""

from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
import numpy as np

from canthus.geometry.rigid import lengths
from canthus.io.frame_fields import frame_fields
from canthus.io.landmarks import native
from canthus.landmarks import FIVE, LandmarkSet
from canthus.report.results import FaceDetails

Status = Literal["unreadable", "no face", "check", "ok", "manual"]
"""From the most doubtful to the least."""


@dataclass(frozen=True, kw_only=True)
class Entry:
    scan: str
    status: Status
    notes: list[str]
    marks: LandmarkSet = field(default_factory=lambda: LandmarkSet({}))
    details: FaceDetails | None = None
    """None unless the landmarks are the automatic ones."""
    scale_is_estimate: bool = False
    is_flagged: bool = False
    """True for a hand-corrected row with something to check, which is then listed among the doubtful."""
    model_names: tuple[str, ...] = ()
    """The landmarks that the run gives every scan. A hand correction may have others."""
    thumbnail: bytes = b""
    landmark_file: str = ""

    @property
    def is_doubtful(self) -> bool:
        return self.is_flagged or self.status not in ("ok", "manual")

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
        """As JSON: the row's status, with what `canthus locate -o x.json` would hold."""
        fields: dict[str, Any] = {"scan": self.scan, "status": self.status, "notes": self.notes}
        if self.marks.landmarks:
            fields |= native.fields_of(self.marks) | {"scale_is_estimate": self.scale_is_estimate}
        elif self.marks.mm_per_unit:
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
