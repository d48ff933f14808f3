"""STL, binary or text, through trimesh, which would return an empty mesh for a truncated file."""

from io import BytesIO
from pathlib import Path

import numpy as np
from trimesh.exchange.stl import load_stl_ascii, load_stl_binary

from canthus.io.scans.parts import scan_of, truncated
from canthus.scan import Scan

_HEADER_BYTES, _TRIANGLE_BYTES = 84, 50


def read_stl(path: Path) -> Scan:
    data = path.read_bytes()
    declared = int.from_bytes(data[80:_HEADER_BYTES], "little")
    size = _HEADER_BYTES + _TRIANGLE_BYTES * declared
    if len(data) >= size:
        parts = load_stl_binary(BytesIO(data[:size]))
    elif b"\0" in data[:1000]:
        raise truncated(max(len(data) - _HEADER_BYTES, 0) // _TRIANGLE_BYTES, declared, "triangles")
    elif b"solid" not in data[:200].lower():
        raise ValueError("it has neither a binary header nor a 'solid' line")
    elif b"endsolid" not in data.rstrip()[-1000:].lower():
        raise ValueError("it is truncated: 'endsolid' is missing")
    else:
        parts = load_stl_ascii(BytesIO(data.decode("ascii", errors="ignore").encode()))
    solids = [solid["vertices"] for solid in parts.get("geometry", {"": parts}).values()]
    corners = np.vstack([np.empty((0, 3)), *solids])
    return scan_of(path, corners, np.arange(len(corners)).reshape(-1, 3), header=data[:80])
