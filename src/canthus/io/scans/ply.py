"""PLY, as text or binary.

It is read here because no library with a permissive licence both keeps double precision, which a far origin needs,
and reads binary lists of mixed lengths.
"""

import re
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from canthus.geometry.arrays import Indices
from canthus.io.limits import check_points
from canthus.io.scans.parts import fan_triangles, scan_of, split_at_negatives, truncated
from canthus.scan import Scan

_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPE_NAMES = {
    "b": "char int8",
    "B": "uchar uint8",
    "h": "short int16",
    "H": "ushort uint16",
    "i": "int int32",
    "I": "uint uint32",
    "q": "int64",
    "Q": "uint64",
    "f": "float float32",
    "d": "double float64",
}
_TYPE_CODES = {name: code for code, names in _TYPE_NAMES.items() for name in names.split()}
_COLOUR_NAMES = (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"))


class _Property(NamedTuple):
    name: str
    code: str
    """Its values' type, as `struct` and NumPy both write it."""
    length_code: str | None
    """For a list, the type of its length."""


@dataclass
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


class Column(NamedTuple):
    values: NDArray[Any]
    """For a list, those of all the rows, one after another."""
    lengths: Indices


Tables = dict[str, dict[str, Column]]
"""By element, and then by property."""


def read_tables(path: Path) -> tuple[bytes, Tables]:
    """Return its header, and its data."""
    data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if not data.startswith(b"ply"):
        raise ValueError("it does not begin with 'ply'")
    if not (end := re.search(rb"^end_header[ \t]*\r?\n", data, re.MULTILINE)):
        raise ValueError("it is truncated: its header has no end")
    header = data[: end.end()]
    byte_order, elements = _parse_header(header.decode("latin-1"))
    check_points(sum(element.count for element in elements if element.name == "vertex"))

    # Text becomes an array of doubles, which is then read as a binary body whose every value has that type.
    body = memoryview(data)[end.end() :] if byte_order else _text_values(data[end.end() :]).data.cast("B")
    tables, position = {}, 0
    for element in elements:
        tables[element.name], position = _read_element(element, body, position, byte_order)
    if bytes(body[position:]).strip(b" \t\r\n\0\x1a"):
        raise ValueError("it holds more data than its header declares")
    return header, tables


def read_ply(path: Path) -> Scan:
    header, tables = read_tables(path)
    vertices = {name: column.values for name, column in tables.get("vertex", {}).items()}
    if not vertices.keys() >= set("xyz"):
        raise ValueError("it has no vertices with x, y and z")
    channels = next((names for names in _COLOUR_NAMES if vertices.keys() >= set(names)), None)
    colours = np.column_stack([vertices[name] for name in channels]) if channels else None
    return scan_of(path, np.column_stack([vertices[axis] for axis in "xyz"]), _triangles(tables), colours, header)


def _parse_header(text: str) -> tuple[str, list[_Element]]:
    byte_order, elements = "", []
    for line in text.splitlines():
        match line.split():
            case ["format", name, *_]:
                byte_order = _BYTE_ORDERS[name]
            case ["element", name, count] if count.isdecimal():
                elements.append(_Element(name, int(count)))
            case ["property", "list", length_type, value_type, name]:
                elements[-1].properties.append(_Property(name, _TYPE_CODES[value_type], _TYPE_CODES[length_type]))
            case ["property", value_type, name]:
                elements[-1].properties.append(_Property(name, _TYPE_CODES[value_type], None))
            case ["element" | "property", *_]:
                raise ValueError(f"its header's line {line[:40]!r} is damaged")
    return byte_order, elements


def _text_values(body: bytes) -> NDArray[np.float64]:
    try:
        return np.array(body.rstrip(b"\0\x1a").split(), np.float64)
    except ValueError:
        raise ValueError("it is truncated, or holds something other than plain numbers") from None


def _read_element(element: _Element, body: memoryview, start: int, byte_order: str) -> tuple[dict[str, Column], int]:
    """The element's columns by name, and the position after it."""
    if not (element.count and element.properties):
        return {}, start
    properties = element.properties
    if not byte_order:
        properties = [entry._replace(code="d", length_code=entry.length_code and "d") for entry in properties]
    order = byte_order or "="
    try:
        first_row, _ = _read_rows(properties, 1, body, start, order)
        lengths = [int(column.lengths[0]) for column in first_row.values()]
        alike = _read_alike_rows(properties, lengths, element.count, body, start, order)
        return alike or _read_rows(properties, element.count, body, start, order)
    except struct.error:
        raise ValueError(f"it is truncated before the end of its {element.count} {element.name} rows") from None


def _read_alike_rows(
    properties: list[_Property], lengths: list[int], count: int, body: memoryview, start: int, order: str
) -> tuple[dict[str, Column], int] | None:
    """All rows at once, if every row's lists have these lengths, as they nearly always do."""
    fields: list[Any] = []
    for entry, length in zip(properties, lengths, strict=True):
        if entry.length_code:
            fields.append((f"{entry.name} length", order + entry.length_code))
        fields.append((entry.name, order + entry.code, (length,)))
    row_type, lists = np.dtype(fields), [entry.name for entry in properties if entry.length_code]
    if (available := (len(body) - start) // row_type.itemsize) < count:
        if lists:
            return None
        raise truncated(available, count, "rows")
    rows = np.frombuffer(body, row_type, count, start)
    if any((rows[f"{name} length"] != rows[name].shape[1]).any() for name in lists):
        return None
    columns = {
        entry.name: Column(rows[entry.name].ravel(), np.broadcast_to(length, count))
        for entry, length in zip(properties, lengths, strict=True)
    }
    return columns, start + rows.nbytes


def _read_rows(
    properties: list[_Property], count: int, body: memoryview, position: int, order: str
) -> tuple[dict[str, Column], int]:
    """One row at a time, for lists of mixed lengths."""
    values: list[list[float]] = [[] for _ in properties]
    lengths: list[list[int]] = [[] for _ in properties]
    for _ in range(count):
        for entry, own_values, own_lengths in zip(properties, values, lengths, strict=True):
            length = 1
            if entry.length_code:
                length = int(struct.unpack_from(order + entry.length_code, body, position)[0])
                position += struct.calcsize(order + entry.length_code)
            layout = f"{order}{length}{entry.code}"
            own_values += struct.unpack_from(layout, body, position)
            own_lengths.append(length)
            position += struct.calcsize(layout)
    columns = map(Column, map(np.array, values), map(np.array, lengths))
    return dict(zip((entry.name for entry in properties), columns, strict=True)), position


def polygons_of(tables: Tables) -> Column | None:
    faces = tables.get("face", {})
    return faces.get("vertex_indices") or faces.get("vertex_index")


def _triangles(tables: Tables) -> Indices | None:
    if polygons := polygons_of(tables):
        return fan_triangles(polygons.values.astype(np.int64), polygons.lengths)
    if strip := tables.get("tristrips", {}).get("vertex_indices"):
        corners = np.insert(strip.values.astype(np.int64), np.cumsum(strip.lengths), -1)
        return fan_triangles(*split_at_negatives(corners), as_strips=True)
    return None
