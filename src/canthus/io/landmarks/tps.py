"""TPS, for morphometrics: specimens of unnamed landmarks in a fixed order. Ours are always in millimetres."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from canthus.frames import Frame
from canthus.geometry.arrays import Floats
from canthus.io.frame_fields import frame_of, frame_texts
from canthus.io.landmarks.classic import lies_like_classic
from canthus.io.text import one_line_text
from canthus.landmarks import CLASSIC, FIVE, NAMES, Landmark, LandmarkSet

_MISSING = "NA NA NA"
_MISSING_VALUES = (-1, 9999)  # in all three coordinates, as tpsDig and MorphoJ mark a missing landmark
_FRAME_COMMENT, _NAMES_COMMENT = "COMMENT=canthus", "COMMENT=landmarks "
_KEYWORDS = re.compile("SCALE|CURVES|POINTS|IMAGE|LM")  # geomorph finds these anywhere in a line, in this case alone
_OUR_ROW = re.compile(r"(-?\d+\.\d{4} ?){3}|NA NA NA")
_SMALLEST_SPAN_MM = 25.0  # points of a face that span less are not in millimetres


def column_order(names: Collection[str]) -> Sequence[str]:
    """The landmarks of a file that is to hold these. Ours keep their numbers, and anyone else's keep their order."""
    if set(names) <= set(FIVE):
        return FIVE
    if set(names) >= set(NAMES):
        return (*CLASSIC, *sorted(set(names) - set(NAMES)))
    if set(names) <= set(CLASSIC) or set(names) >= set(CLASSIC):
        return (*CLASSIC, *sorted(set(names) - set(CLASSIC)))
    return list(names)


def tps_text(specimens: Mapping[str, LandmarkSet], names: Sequence[str], *, include_inferred: bool) -> str:
    """The format cannot mark a landmark as inferred, so those are written as missing unless asked for."""
    lines = []
    for specimen, marks in specimens.items():
        rows = {
            name: " ".join(f"{value:.4f}" for value in mark.position)
            for name, mark in marks.in_mm().landmarks.items()
            if mark.observed or include_inferred
        }
        identifier = _KEYWORDS.sub(lambda keyword: keyword[0].lower(), one_line_text(specimen)).replace("=", "_")
        lines += [f"LM3={len(names)}", *(rows.get(name, _MISSING) for name in names), f"ID={identifier}"]
        is_recognised = tuple(names) in (FIVE, CLASSIC) and lies_like_classic(marks.only(rows.keys() & names))
        if set(names) <= set(NAMES) and not is_recognised:
            lines.append(_NAMES_COMMENT + ",".join(names))
    return "".join(f"{line}\n" for line in lines)


def frame_comment(frame: Frame) -> str:
    """A line that states the scan's space and unit, or nothing for millimetres in no stated space."""
    words = [f"{key}:{value}" for key, value in frame_texts(frame).items() if value]
    return " ".join([_FRAME_COMMENT, *words]) + "\n" if words else ""


@dataclass(frozen=True)
class _Specimen:
    lines: list[str]
    """From its LM3= to the next."""
    count: int
    points: dict[int, Floats]
    """By the index of their lines, with SCALE applied, and NaN if missing. Any after the first `count` are curves."""
    scale: float
    frame: Frame

    def as_set(self, names: Sequence[str]) -> LandmarkSet:
        """Its leading points under these names, without the missing ones."""
        named = zip(names, self.points.values(), strict=False)
        marks = LandmarkSet.in_frame({n: Landmark(at, True) for n, at in named if np.isfinite(at).all()}, self.frame)
        is_small = len(marks.landmarks) > 1 and np.ptp(marks.positions, axis=0).max() < _SMALLEST_SPAN_MM
        return replace(marks, converted_to_mm=self.frame.mm_per_unit is not None or not is_small)


def _point(line: str, scale: float) -> Floats:
    words = line.upper().replace(",", ".").split()
    if len(words) != 3:
        raise ValueError(f"{line.strip()[:30]!r} is not a row of three values; it may be truncated")
    values = np.array(["nan" if word == "NA" else word for word in words], float)
    return np.full(3, np.nan) if any((values == mark).all() for mark in _MISSING_VALUES) else values * scale


def _specimen(lines: list[str]) -> _Specimen:
    values = {key.strip().upper(): value.strip() for key, _, value in (line.partition("=") for line in lines)}
    count, scale = int(values["LM3"]), float(values.get("SCALE", "1").replace(",", "."))
    if not 0 < scale < math.inf:
        raise ValueError(f"its SCALE is {scale}; it should be a positive number")
    points = {
        index: _point(line, scale) for index, line in enumerate(lines) if line.strip(" \t\x1a") and "=" not in line
    }
    curve_points = sum(int(line.partition("=")[2]) for line in lines if line.lstrip().upper().startswith("POINTS"))
    if len(points) != count + curve_points:
        raise ValueError(
            f"a specimen has {len(points)} rows where {count + curve_points} are declared; it may be truncated"
        )
    comments = " ".join(line for line in lines if line.startswith(_FRAME_COMMENT))
    return _Specimen(lines, count, points, scale, frame_of(dict(re.findall(r"(\w+):(\S+)", comments))))


def _read_specimens(path: Path) -> tuple[list[str], list[_Specimen]]:
    """The lines before the first specimen, and the specimens. Text in another code page is kept byte for byte."""
    lines = path.read_text("utf-8-sig", errors="surrogateescape").splitlines()
    starts = [index for index, line in enumerate(lines) if re.match(r"\s*LM3\s*=", line, re.IGNORECASE)]
    if not starts:
        raise ValueError("it holds no three-dimensional specimen (LM3=) in UTF-8 text")
    ends = [*starts[1:], len(lines)]
    return lines[: starts[0]], [_specimen(lines[start:end]) for start, end in zip(starts, ends, strict=True)]


def read_tps(path: Path) -> LandmarkSet:
    """Read one specimen. Its points are 1, 2, 3... unless our comment names them, or they lie as ours do."""
    _, specimens = _read_specimens(path)
    if len(specimens) != 1:
        raise ValueError(f"it holds {len(specimens)} specimens, and one is needed")
    count = specimens[0].count
    comments = (line.removeprefix(_NAMES_COMMENT) for line in specimens[0].lines if line.startswith(_NAMES_COMMENT))
    candidates = (*(comment.strip().split(",") for comment in comments), _usual_names(specimens[0]), _numbers(count))
    return specimens[0].as_set(next(names for names in candidates if len(names) == count))


def _usual_names(specimen: _Specimen) -> Sequence[str]:
    """Return the five's or the classic 19's if it holds those, for which we need write no comment. Otherwise none."""
    rows = [specimen.lines[index] for index in specimen.points]
    # Someone else's five may well be the eyes, the nose and the mouth, so ours must also be as we write them.
    if specimen.count == len(FIVE) and all(_OUR_ROW.fullmatch(row.strip()) for row in rows):
        return FIVE if lies_like_classic(specimen.as_set(FIVE)) else ()
    return CLASSIC if specimen.count == len(CLASSIC) and lies_like_classic(specimen.as_set(CLASSIC)) else ()


def moved_tps_bytes(path: Path, move: Callable[[LandmarkSet], LandmarkSet]) -> bytes:
    """The file with every specimen's landmarks and curves moved, and all else as it was."""
    lines, specimens = _read_specimens(path)
    text = "".join(f"{line}\n" for line in lines)
    for specimen in specimens:
        names = _numbers(len(specimen.points))
        moved = move(specimen.as_set(names))
        moved = moved.in_mm() if moved.mm_per_unit else moved
        lines = specimen.lines.copy()
        for name, index in zip(names, specimen.points, strict=True):
            if name in moved.landmarks:
                lines[index] = " ".join(f"{value:.10g}" for value in moved.landmarks[name].position / specimen.scale)
        text += "".join(f"{line}\n" for line in lines if not line.startswith(_FRAME_COMMENT))
        text += frame_comment(moved.frame)
    return text.encode(errors="surrogateescape")


def _numbers(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]
