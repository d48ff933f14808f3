"""The poses of a series of frames, as one table."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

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

    @staticmethod
    def of(frame: str, result: Registration, force: bool) -> "FrameRow":
        """An untrusted frame has no matrix unless forced, so that none is used by mistake."""
        matrix = result.matrix.tolist() if result.trusted or force else None
        bound_mm = result.mid_head_bound95_mm if result.trusted else None
        return FrameRow(
            frame, result.trusted, result.reasons, result.followed, result.evidence.rms_mm, bound_mm, matrix
        )


def frames_bytes(rows: Sequence[FrameRow], suffix: str, weights_sha256: str) -> bytes:
    if suffix == ".json":
        return document_text(
            "canthus-frames", {"weights_sha256": weights_sha256, "frames": list(map(asdict, rows))}
        ).encode()
    header = ["frame", "trusted", "reasons", "followed", "rms_mm", "mid_head_bound95_mm"]
    table: list[list[str | float | None]] = [[*header, *(f"m{row}{column}" for row in range(4) for column in range(4))]]
    for row in rows:
        table.append([row.frame, row.trusted, " ".join(row.reasons), row.followed, row.rms_mm, row.mid_head_bound95_mm])
        table[-1] += [value for line in row.matrix for value in line] if row.matrix else [None] * 16
    return csv_text(table).encode()
