"""One scan's outcome in a batch."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from canthus.geometry.rigid import lengths
from canthus.io.landmarks import native
from canthus.landmarks import FIVE, LandmarkSet

Status = Literal["unreadable", "no face", "check", "ok", "manual"]
"""From the most doubtful to the least."""


@dataclass(frozen=True)
class Entry:
    scan: str
    status: Status
    notes: list[str]
    fields: dict[str, Any] = field(default_factory=dict)
    """What `canthus locate -o x.json` would hold."""
    thumbnail: bytes = b""
    landmark_file: str = ""
    surface: bytes = b""
    """The fitted surface as PLY, on its way from a worker to the results folder."""

    @property
    def marks(self) -> LandmarkSet:
        return native.from_fields(self.fields) if "landmarks" in self.fields else LandmarkSet({}, 1.0)

    @property
    def outer_canthal_mm(self) -> float | None:
        marks = self.marks.in_mm().landmarks
        if not set(FIVE[:2]) <= marks.keys():
            return None
        return float(lengths(marks[FIVE[0]].position - marks[FIVE[1]].position))

    @property
    def doubt_mm(self) -> float:
        """Orders scans of one status: the mean radius of the five main landmarks."""
        radii = [mark.radius95_mm for name, mark in self.marks.landmarks.items() if name in FIVE and mark.radius95_mm]
        return float(np.mean(radii)) if radii else 0.0
