"""Wavefront OBJ. Read here because libraries split and reorder vertices by texture, and we must keep their order."""

import re
from pathlib import Path

import numpy as np

from canthus.geometry.arrays import Indices
from canthus.io.scans.parts import declared_count, fan_triangles, scan_of, truncated
from canthus.scan import Scan

_VERTEX = re.compile(r"^[ \t]*v[ \t]+([^#\n]*)", re.MULTILINE)
_FACE = re.compile(r"^[ \t]*f[ \t]+([^#\n]*)", re.MULTILINE)
_MOST_UNUSED_SHARE = 0.02


def read_obj(path: Path) -> Scan:
    text = path.read_text("utf-8-sig", errors="replace").replace("\\\n", " ")
    vertices, faces = _VERTEX.findall(text), _FACE.findall(text)
    if not vertices:
        raise ValueError("it has no vertex lines")
    for rows, what in ((vertices, "vertices"), (faces, "faces")):
        if len(rows) < (declared := declared_count(text[:2000], rf"^# {what.title()}: (\d+)")):
            raise truncated(len(rows), declared, what)
        if rows and len(rows[-1].split()) < 3:
            raise ValueError(f"it is truncated in the last of its {what}")
    has_colours = all(len(row.split()) >= 6 for row in vertices)
    values = np.loadtxt([row.replace(",", ".") for row in vertices], usecols=range(6 if has_colours else 3), ndmin=2)
    triangles = _triangles(text, faces) if faces else None
    if not text.endswith("\n") and _stops_early(text, triangles, len(vertices)):
        raise ValueError("it is truncated: it stops in mid-line, before its faces are complete")
    return scan_of(path, values[:, :3], triangles, values[:, 3:] if has_colours else None, text[:2000].encode())


def _triangles(text: str, faces: list[str]) -> Indices:
    sizes = np.array([len(face.split()) for face in faces])
    corners = np.array(re.sub(r"/\S*", "", " ".join(faces)).split(), np.int64)
    if (corners < 0).any():  # counted back from the latest vertex
        vertex_starts, face_starts = ([found.start() for found in line.finditer(text)] for line in (_VERTEX, _FACE))
        corners = np.where(
            corners < 0, corners + 1 + np.searchsorted(vertex_starts, face_starts).repeat(sizes), corners
        )
    return fan_triangles(corners - 1, sizes)


def _stops_early(text: str, triangles: Indices | None, vertex_count: int) -> bool:
    """OBJ declares no counts, so a cut shows only as vertices that no face uses."""
    if triangles is None:
        return "mtllib" in text[:2000] or "\nvt " in text
    return len(np.unique(triangles)) < (1 - _MOST_UNUSED_SHARE) * vertex_count
