"""The poses of a series of frames, as one table."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from canthus.io.documents import document_text
from canthus.io.text import csv_text
from canthus.registration.result import Registration


@dataclass(frozen=True)
class FrameRow:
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


def frames_bytes(rows: Sequence[FrameRow], suffix: str, weights_sha256: str) -> bytes:
    if suffix == ".json":
        return document_text(
            "canthus-frames", {"weights_sha256": weights_sha256, "frames": list(map(asdict, rows))}
        ).encode()
    header = ["frame", "trusted", "reasons", "followed", "rms_mm", "mid_head_bound95_mm"]
    header += [f"m{row}{column}" for row in range(4) for column in range(4)]
    targets = dict.fromkeys(name for row in rows for name in row.target_bounds95_mm)
    table: list[list[str | float | None]] = [[*header, "timestamp", *(f"bound95_mm at {name}" for name in targets)]]
    table[0] += ["scale", "same_person", "notes"]
    for row in rows:
        table.append([row.frame, row.trusted, " ".join(row.reasons), row.followed, row.rms_mm, row.mid_head_bound95_mm])
        table[-1] += [value for line in row.matrix for value in line] if row.matrix else [None] * 16
        table[-1] += [row.timestamp, *map(row.target_bounds95_mm.get, targets)]
        table[-1] += [row.scale, row.same_person, " ".join(row.notes)]
    return csv_text(table).encode()
