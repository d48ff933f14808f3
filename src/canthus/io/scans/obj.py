"""Wavefront OBJ. Read here because libraries split and reorder vertices by texture, and we must keep their order."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.rigid import scaling
from canthus.io.scans.parts import declared_count, fan_triangles, scan_of, truncated
from canthus.scan import Scan

_UNIT_COMMENT = re.compile(r"^#.*\b1 unit = (\d+\.?\d*) mm", re.MULTILINE)  # as Mimics writes it
_FEWEST_WORDS = {"v": 3, "vn": 3, "vt": 1, "f": 3}
_END_CHARACTERS = 2000  # how much of either end holds the header, or the last two lines
_MOST_UNUSED_SHARE = 0.02  # of the vertices; with more in no face, faces are missing
_FEWEST_FACES_TO_COMPARE, _MOST_SPAN_RATIO = 100, 2.0


def obj_text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace").replace("\\\n", " ")


def lines_of(keyword: str) -> re.Pattern[str]:
    """Return a pattern whose group is what follows the keyword on its line."""
    return re.compile(rf"^[ \t]*{keyword}[ \t]+([^#\n]*)", re.MULTILINE)


def read_obj(path: Path) -> Scan:
    text = obj_text(path)
    vertices, faces = lines_of("v").findall(text), lines_of("f").findall(text)
    if not vertices:
        raise ValueError("it has no vertex lines")
    for rows, what in ((vertices, "vertices"), (faces, "faces")):
        if len(rows) < (declared := declared_count(text[:_END_CHARACTERS], rf"^# {what.title()}: (\d+)")):
            raise truncated(len(rows), declared, what)
        if rows and len(rows[-1].split()) < 3:
            raise ValueError(f"it is truncated in the last of its {what}")
    has_colours = all(len(row.split()) >= 6 for row in vertices)
    values = np.loadtxt([row.replace(",", ".") for row in vertices], usecols=range(6 if has_colours else 3), ndmin=2)
    triangles = _triangles(text, faces) if faces else None
    if _is_cut(text, values[:, :3], triangles):
        raise ValueError("it is truncated: it stops in mid-line")
    header = text[:_END_CHARACTERS]
    scan = scan_of(path, values[:, :3], triangles, values[:, 3:] if has_colours else None, header.encode())
    if (unit := _UNIT_COMMENT.search(header)) and (mm_per_unit := float(unit[1])) > 0:
        return replace(scan, mm_per_unit=mm_per_unit, shown_from_own=scaling(mm_per_unit))
    return scan


def _triangles(text: str, faces: list[str]) -> Indices:
    sizes = np.array([len(face.split()) for face in faces])
    return fan_triangles(indices_of(re.sub(r"/\S*", "", " ".join(faces)), sizes, text, "v"), sizes)


def indices_of(corners: str, sizes: Indices, text: str, keyword: str) -> Indices:
    """Return which of that keyword's lines each corner's number means, from 0. A negative one counts back."""
    numbers = np.array(corners.split(), np.int64)
    if (numbers < 0).any():
        starts, face_starts = ([line.start() for line in lines_of(each).finditer(text)] for each in (keyword, "f"))
        numbers = np.where(numbers < 0, numbers + 1 + np.searchsorted(starts, face_starts).repeat(sizes), numbers)
    return numbers - 1


def _is_cut(text: str, points: Floats, triangles: Indices | None) -> bool:
    """Whether it ends in half a line. OBJ declares no counts, so a cut inside a number shows only in the mesh."""
    *_, previous, last = ["", *text[-_END_CHARACTERS:].strip(" \t\n\x1a").splitlines()]
    (keyword, *words), earlier = last.partition("#")[0].split() or ["#"], previous.partition("#")[0].split()
    if len(words) < _FEWEST_WORDS.get(keyword, 0):
        return True
    if keyword == "f" and (
        len({word.count("/") for word in words}) > 1 or words[-1].endswith("/") != words[0].endswith("/")
    ):
        return not text.endswith("\n")
    if text.endswith("\n"):
        return False
    if keyword == "v" and earlier[:1] == ["v"] and len(words) < len(earlier) - 1:
        return True
    if triangles is None:
        return (
            "mtllib" in text[:_END_CHARACTERS]
            or "\nvt " in text
            or (keyword == "vn" and text.count("\nvn ") < len(points))
        )
    if len(np.unique(triangles)) < (1 - _MOST_UNUSED_SHARE) * len(points):
        return True
    # A vertex number that has lost digits names a vertex far from the face's other corners.
    if keyword != "f" or len(triangles) < _FEWEST_FACES_TO_COMPARE or triangles.max() >= len(points):
        return False
    spans = np.ptp(points[triangles], axis=1).max(axis=1)
    return bool(spans[-1] > _MOST_SPAN_RATIO * spans[:-2].max())
