"""PLY, through trimesh, with the checks that it leaves out."""

import re
from io import BytesIO
from pathlib import Path

import numpy as np
from trimesh.exchange.ply import load_ply

from canthus.io.limits import check_points
from canthus.io.scans.parts import fan_triangles, scan_of, truncated
from canthus.scan import Scan


def read_ply(path: Path) -> Scan:
    data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if not data.startswith(b"ply"):
        raise ValueError("it does not begin with 'ply'")
    if not (end := re.search(rb"^end_header[ \t]*\r?\n", data, re.MULTILINE)):
        raise ValueError("it is truncated: its header has no end")
    header, body = data[: end.end()], data[end.end() :]
    check_points(sum(map(int, re.findall(rb"element vertex (\d+)", header))))
    if b"format ascii" in header:
        body = _complete_rows(header, body)
    # trimesh stops at a blank line, or a comment that is not UTF-8.
    plain = b"".join(line + b"\n" for line in header.splitlines() if line.strip() and not line.startswith(b"comment"))
    try:
        parts = load_ply(BytesIO(plain + body), fix_texture=False, skip_materials=True)
    except ValueError as error:
        if "unexpected length" not in str(error):
            raise
        raise ValueError("it is truncated, or mixes triangles with other polygons in binary form") from error
    faces = parts.get("faces")
    if faces is not None and len(faces):
        faces = fan_triangles(np.ravel(faces), np.full(len(faces), np.shape(faces)[1]))
    return scan_of(path, parts.get("vertices", []), faces, parts.get("vertex_colors"), header)


def _complete_rows(header: bytes, body: bytes) -> bytes:
    rows = [row for row in body.splitlines() if row.strip()]
    elements = [(int(count), rest) for count, rest in re.findall(rb"element \S+ (\d+)((?:\s+property.*)*)", header)]
    declared = sum(count for count, _ in elements)
    found = len(rows)
    if found == declared and rows:
        properties, last = [rest for count, rest in elements if count][-1], rows[-1].split()
        starts_with_list = properties.split()[1] == b"list"
        found -= len(last) < properties.count(b"property") + (int(last[0]) if starts_with_list else 0)
    if found < declared:
        raise truncated(found, declared, "rows")
    return b"\n".join(rows)
