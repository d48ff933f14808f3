"""VTK's XML polydata: text, base64 or raw data, inline or appended, plain or compressed."""

import base64
import lzma
import re
import zlib
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml.ElementTree import fromstring
from numpy.typing import NDArray

from canthus.geometry.arrays import Indices
from canthus.io.limits import check_points, check_unpacked
from canthus.io.scans.parts import fan_triangles, scan_of, truncated
from canthus.scan import Scan

_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "vtkZLibDataCompressor": zlib.decompressobj,
    "vtkLZMADataCompressor": lzma.LZMADecompressor,
}


def _from_base64(text: bytes) -> bytes:
    """An array's header and its data may each be encoded, and padded, on their own."""
    return b"".join(map(base64.b64decode, re.findall(rb"[^=]+=*", b"".join(text.split()))))


class _Arrays:
    def __init__(self, root: Element, appended: bytes, is_base64: bool) -> None:
        self.is_big_endian = root.get("byte_order") == "BigEndian"
        self.header_type = self._dtype(root.get("header_type", "UInt32"))
        self.compressor, self.appended, self.is_base64 = root.get("compressor"), appended, is_base64
        self.offsets = sorted(int(entry.attrib["offset"]) for entry in root.iterfind(".//*[@offset]"))
        if self.compressor and self.compressor not in _DECOMPRESSORS:
            raise ValueError(f"it is packed with {self.compressor}; save it with zlib or no compression")

    def _dtype(self, name: str) -> np.dtype[Any]:
        return np.dtype("uint8" if name == "String" else name.lower()).newbyteorder(">" if self.is_big_endian else "<")

    def read(self, entry: Element) -> NDArray[Any]:
        dtype = self._dtype(entry.attrib["type"])
        if entry.get("format") == "ascii":
            return np.array((entry.text or "").split(), dtype)
        if entry.get("format") == "binary":
            return np.frombuffer(self._unpacked(_from_base64((entry.text or "").encode())), dtype)
        start = int(entry.attrib["offset"])
        data = self.appended[start : next((offset for offset in self.offsets if offset > start), None)]
        return np.frombuffer(self._unpacked(_from_base64(data) if self.is_base64 else data), dtype)

    def _unpacked(self, data: bytes) -> bytes:
        width, first = self.header_type.itemsize, int(np.frombuffer(data, self.header_type, 1)[0])
        if not self.compressor:
            return data[width : width + first]
        # The header: the number of blocks, two unpacked sizes, then each block's packed size.
        _, block_size, _, *packed_sizes = np.frombuffer(data, self.header_type, 3 + first).tolist()
        check_unpacked(first * block_size)
        edges = np.cumsum([width * (3 + first), *packed_sizes])
        blocks = (data[start:end] for start, end in pairwise(edges))
        return b"".join(_DECOMPRESSORS[self.compressor]().decompress(block, max(block_size, 1)) for block in blocks)


def read_vtp(path: Path) -> Scan:
    data = path.read_bytes()
    if b"<VTKFile" not in data[:2000]:
        raise ValueError("it has no VTKFile element")
    if b"</VTKFile>" not in data[-2000:]:
        raise ValueError("it is truncated: the VTKFile element is not closed")
    # Raw appended data are not XML, so they are cut out before parsing.
    tail = re.search(rb"<AppendedData([^>]*)>\s*_", data)
    root = fromstring(data[: tail.start()] + b"</VTKFile>" if tail else data)
    appended = data[tail.end() : data.rindex(b"</AppendedData>")] if tail else b""
    arrays = _Arrays(root, appended, tail is not None and b"base64" in tail[1])
    triangles: list[Indices] = [np.empty((0, 3), np.int64)]
    points, colours = [np.empty((0, 3))], []
    for piece in root.iterfind("PolyData/Piece"):
        check_points(int(piece.attrib["NumberOfPoints"]))
        for kind in ("Polys", "Strips"):
            if int(piece.get(f"NumberOf{kind}", 0)):
                cells = {
                    entry.get("Name"): arrays.read(entry).astype(np.int64) for entry in piece.iterfind(f"{kind}/*")
                }
                sizes = np.diff(cells["offsets"], prepend=0)
                triangles.append(
                    fan_triangles(cells["connectivity"], sizes, as_strips=kind == "Strips") + sum(map(len, points))
                )
        points.append(arrays.read(piece.findall("Points/DataArray")[0]).reshape(-1, 3))
        if len(points[-1]) < (declared := int(piece.attrib["NumberOfPoints"])):
            raise truncated(len(points[-1]), declared, "points")
        for entry in piece.findall("PointData/DataArray[@type='UInt8']")[:1]:
            if int(entry.get("NumberOfComponents", 1)) >= 3:
                colours.append(arrays.read(entry).reshape(declared, -1))
    # 3D Slicer keeps RAS or LPS in a string field.
    space = [arrays.read(entry) for entry in root.iterfind("PolyData/FieldData/*[@Name='SPACE']")]
    all_coloured = bool(colours) and len(colours) == len(points) - 1
    header = b"SPACE=" + b"".join(letters.tobytes() for letters in space)
    return scan_of(path, np.vstack(points), np.vstack(triangles), np.vstack(colours) if all_coloured else None, header)
