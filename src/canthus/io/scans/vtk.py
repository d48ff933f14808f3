"""Legacy VTK polydata, 3D Slicer's default model format, which no light library reads."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from canthus.geometry.arrays import Indices
from canthus.io.limits import check_points
from canthus.io.scans.parts import fan_triangles, scan_of, truncated
from canthus.scan import Scan

_TYPES = {
    b"float": ">f4",
    b"double": ">f8",
    b"short": ">i2",
    b"int": ">i4",
    b"long": ">i8",
    b"vtktypeint32": ">i4",
    b"vtktypeint64": ">i8",
    b"unsigned_char": "u1",
}
_SECTION = re.compile(rb"^[ \t]*(POINTS|VERTICES|LINES|POLYGONS|TRIANGLE_STRIPS|COLOR_SCALARS) (\S+) (\w+)", re.M)
_LINE = re.compile(rb"\s*(.*)\n")


class _Cursor:
    def __init__(self, data: bytes, is_binary: bool) -> None:
        self.data, self.is_binary, self.position = data, is_binary, 0

    def line(self) -> list[bytes]:
        if not (found := _LINE.match(self.data, self.position)):
            raise ValueError("it is truncated")
        self.position = found.end()
        return found[1].split()

    def values(self, count: int, type_name: bytes) -> NDArray[Any]:
        dtype, rest = np.dtype(_TYPES[type_name.lower()]), self.data[self.position :]
        if self.is_binary:
            values = np.frombuffer(rest, dtype, min(count, len(rest) // dtype.itemsize))
            self.position += values.nbytes
        else:
            words = rest.split(maxsplit=count)
            values = np.array(words[:count], float if dtype.kind == "f" else np.int64)
            self.position = len(self.data) - sum(map(len, words[count:]))
        if len(values) < count:
            raise truncated(len(values), count, "values")
        return values

    def cells(self, first: int, second: int) -> tuple[Indices, Indices]:
        """All corners in a row, and each cell's size. Version 5 stores offsets; older files prefix the sizes."""
        if self.data[self.position : self.position + 20].lstrip().startswith(b"OFFSETS"):
            offsets = self.values(first, self.line()[1])
            return self.values(second, self.line()[1]).astype(np.int64), np.diff(offsets).astype(np.int64)
        stream = self.values(second, b"int").astype(np.int64)
        starts, position, as_list = [], 0, stream.tolist()
        for _ in range(first):
            starts.append(position)
            position += max(as_list[position], 0) + 1
        return np.delete(stream, starts), stream[starts]


def read_vtk(path: Path) -> Scan:
    data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if not (header := re.match(rb"# vtk DataFile.*\n.*\n\s*(ASCII|BINARY)\s+DATASET (\w+)", data, re.IGNORECASE)):
        raise ValueError("it does not begin with a VTK header")
    if header[2].upper() != b"POLYDATA":
        raise ValueError(f"it holds {header[2].decode()}; save the surface as POLYDATA")
    cursor = _Cursor(data + b"\n", header[1].upper() == b"BINARY")
    cursor.position = header.end()
    triangles: list[Indices] = [np.empty((0, 3), np.int64)]
    points, colours = np.empty((0, 3)), None
    while section := _SECTION.search(b"\n" + cursor.data[cursor.position :]):
        cursor.position += section.start(1) - 1
        name, first, second = cursor.line()[:3]
        if name == b"POINTS":
            check_points(int(first))
            points = cursor.values(3 * int(first), second).reshape(-1, 3)
        elif name == b"COLOR_SCALARS":
            if int(second) >= 3 and data.rfind(b"POINT_DATA", 0, cursor.position) > data.rfind(
                b"CELL_DATA", 0, cursor.position
            ):
                stored_as = b"unsigned_char" if cursor.is_binary else b"float"
                colours = cursor.values(len(points) * int(second), stored_as).reshape(len(points), -1)
        else:
            cells = cursor.cells(int(first), int(second))
            if name in (b"POLYGONS", b"TRIANGLE_STRIPS"):
                triangles.append(fan_triangles(*cells, as_strips=name == b"TRIANGLE_STRIPS"))
    return scan_of(path, points, np.vstack(triangles), colours, header[0])
