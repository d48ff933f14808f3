"""OFF, with or without normals and colours."""

import re
from pathlib import Path

import numpy as np

from canthus.io.limits import check_points
from canthus.io.scans.parts import fan_triangles, scan_of, truncated
from canthus.scan import Scan


def read_off(path: Path) -> Scan:
    text = re.sub("#.*", "", path.read_text("utf-8-sig", errors="replace"))
    if not (header := re.match(r"\s*(?:ST)?(?P<extras>CN?|NC?|)OFF\s*(?P<vertices>\d+)\s+(?P<faces>\d+).*", text)):
        raise ValueError("it does not begin with 'OFF' and two counts")
    vertex_count, face_count = int(header["vertices"]), int(header["faces"])
    check_points(vertex_count)
    rows = [row for row in text[header.end() :].splitlines() if row.strip()]
    faces = [row.split() for row in rows[vertex_count : vertex_count + face_count]]
    found = len(rows) - any(len(face) <= int(face[0]) for face in faces[-1:])
    if found < vertex_count + face_count:
        raise truncated(found, vertex_count + face_count, "rows")
    values = np.loadtxt(rows[:vertex_count], ndmin=2)
    corners = np.array([corner for face in faces for corner in face[1 : int(face[0]) + 1]], np.int64)
    triangles = fan_triangles(corners, np.array([face[0] for face in faces], np.int64))
    first_colour = 6 if "N" in header["extras"] else 3
    has_colours = "C" in header["extras"] and values.shape[1] >= first_colour + 3
    return scan_of(path, values[:, :3], triangles, values[:, first_colour:] if has_colours else None)
