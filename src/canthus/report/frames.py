"""The poses of a series of frames, as one table."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from canthus.io.documents import document_text
from canthus.io.text import csv_text
from canthus.registration.result import Registration
from canthus.result import Result


@dataclass(frozen=True)
class FrameRow:
    """One frame's verdict, and its (4, 4) matrix if that is trusted or forced."""

    frame: str
    trusted: bool
    reasons: list[str]
    followed: bool = False
    rms_mm: float | None = None
    mid_head_bound95_mm: float | None = None
    matrix: list[list[float]] | None = None
    target_bounds95_mm: dict[str, float] = field(default_factory=dict)
    timestamp: float | None = None
    """In seconds since 1970."""
    scale: float | None = None
    """The factor on the frame that would fit best. The matrix leaves it out."""
    same_person: bool = False
    notes: list[str] = field(default_factory=list)

    @staticmethod
    def of(frame: str, result: Registration, force: bool) -> "FrameRow":
        """An untrusted frame has no matrix unless forced, so that none is used by mistake."""
        matrix = result.matrix.tolist() if result.trusted or force else None
        bound_mm = result.mid_head_bound95_mm if result.trusted else None
        at_targets_mm = result.target_bounds95_mm if result.trusted else {}
        return FrameRow(
            frame,
            result.trusted,
            result.reasons,
            result.followed,
            result.evidence.rms_mm,
            bound_mm,
            matrix,
            at_targets_mm,
            scale=result.evidence.scale,
            same_person=result.same_person,
            notes=result.notes,
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tracked(Result):
    """The poses of a series of frames."""

    rows: list[FrameRow]
    """One for each frame, in order."""

    def __repr__(self) -> str:
        trusted, followed = sum(row.trusted for row in self.rows), sum(row.followed for row in self.rows)
        return f"{trusted} of {len(self.rows)} frames trusted; {followed} followed from the frame before."

    def json_text(self) -> str:
        frames = list(map(asdict, self.rows))
        return document_text("canthus-frames", {"weights_sha256": self.weights_sha256, "frames": frames})

    def csv_text(self) -> str:
        targets = dict.fromkeys(name for row in self.rows for name in row.target_bounds95_mm)
        header = [
            *("frame", "trusted", "reasons", "followed", "rms_mm", "mid_head_bound95_mm"),
            *(f"m{row}{column}" for row in range(4) for column in range(4)),
            *("timestamp", *(f"bound95_mm at {name}" for name in targets), "scale", "same_person", "notes"),
        ]
        return csv_text([header, *(_cells(row, targets) for row in self.rows)])


def _cells(row: FrameRow, targets: Iterable[str]) -> list[str | float | None]:
    matrix = [value for line in row.matrix for value in line] if row.matrix else [None] * 16
    return [
        *(row.frame, row.trusted, " ".join(row.reasons), row.followed, row.rms_mm, row.mid_head_bound95_mm),
        *matrix,
        *(row.timestamp, *map(row.target_bounds95_mm.get, targets), row.scale, row.same_person, " ".join(row.notes)),
    ]
