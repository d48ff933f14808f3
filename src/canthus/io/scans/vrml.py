"""VRML 2, as face scanners export it: face sets and point sets, under groups and transforms.

It is parsed here because VTK's importer, the one maintained reader, crashes on `USE` and ignores `center`.
"""

import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.rigid import move, normalised, rigid
from canthus.io.limits import (
    MOST_BYTES,
    MOST_NODES,
    check_copies,
    check_nesting,
    check_nodes,
    check_points,
    check_unpacked,
)
from canthus.io.scans.parts import Part, fan_triangles, scan_of_parts, split_at_negatives
from canthus.scan import Scan

_STRING = r'"(?:[^"\\]|\\.)*+"'
_NUMBERS = r"(?:[-+.\d][-+.\w]*+[,\s]*+)++"  # a whole run, so that a million coordinates are one token
_TOKEN = re.compile(rf"#[^\n]*|({_STRING}|[][{{}}]|{_NUMBERS}|[^\s,#\"{{}}\[\]]+)")
_UNREAD_NODES = ("Inline", "PROTO", "EXTERNPROTO")


@dataclass(eq=False)
class _Node:
    kind: str
    fields: dict[str, list[Any]] = field(default_factory=dict)
    """Each field's nodes, or its runs of numbers as text."""

    def nodes(self, name: str) -> list["_Node"]:
        return [value for value in self.fields.get(name, []) if isinstance(value, _Node)]

    def numbers(self, name: str, default: str = "") -> Floats:
        return np.array(" ".join(self.fields.get(name, [default])).replace(",", " ").split(), float)


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens: list[str] = [token for token in _TOKEN.findall(text) if token][::-1]
        self._defined: dict[str, _Node] = {}
        depths = np.cumsum([(token in "{[") - (token in "]}") for token in reversed(self._tokens) if len(token) == 1])
        check_nesting(int(depths.max(initial=0)) // 2)  # a level is a node and its list of children

    def scene(self) -> _Node:
        children = []
        while self._tokens:
            children += self._value()
        return _Node("Group", {"children": children})

    def _peek(self) -> str:
        if not self._tokens:
            raise ValueError("it is truncated: a node is not closed")
        return self._tokens[-1]

    def _take(self) -> str:
        self._peek()
        return self._tokens.pop()

    def _value(self) -> list[Any]:
        """A list, a node, or a run of numbers. Anything else gives nothing."""
        token = self._take()
        if token in _UNREAD_NODES:
            raise ValueError(f"it uses {token}, which is not read; export the mesh as one plain file")
        if token == "[":
            values = []
            while self._peek() != "]":
                values += self._value()
            self._take()
            return values
        if token == "USE":
            return [self._defined[self._take()]]
        if token == "DEF":
            name = self._take()
            self._defined[name] = self._node(self._take())
            return [self._defined[name]]
        if token[0] in "+-.0123456789" or token in ("TRUE", "FALSE"):
            return [token]
        return [self._node(token)] if self._tokens[-1:] == ["{"] else []

    def _node(self, kind: str) -> _Node:
        if kind in _UNREAD_NODES or self._take() != "{":
            raise ValueError(f"its node {kind[:30]!r} is damaged, or is not read")
        node = _Node(kind)
        while (name := self._take()) != "}":
            node.fields[name] = self._value()
        return node


def read_vrml(path: Path) -> Scan:
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):  # the standard allows gzip under either extension
        with gzip.open(path) as file:
            check_unpacked(file.seek(MOST_BYTES + 1))
        data = gzip.decompress(data)
    text = data.decode("utf-8-sig", errors="replace")
    if not text.startswith("#VRML V2.0"):
        raise ValueError("it does not begin with '#VRML V2.0'; version 1 is not read")
    placed = list(islice(_walk(_Parser(text).scene(), np.eye(4)), MOST_NODES + 1))
    check_nodes(len(placed))
    read: dict[_Node, Part] = {}
    parts, count, copied, seen_points = [], 0, 0, set()
    for node, world_from_node in placed:
        if node.kind in ("IndexedFaceSet", "PointSet") and node.nodes("coord"):
            part = read[node] = read.get(node) or _part(node)
            check_points(count := count + len(part.points))
            if (points := node.nodes("coord")[0]) in seen_points:
                check_copies(
                    copied := copied + len(part.points) + (0 if part.triangles is None else len(part.triangles))
                )
            seen_points.add(points)
            parts.append(part._replace(points=move(world_from_node, part.points)))
    return scan_of_parts(path, parts)


def _walk(node: _Node, world_from_parent: Floats, depth: int = 0) -> Iterator[tuple[_Node, Floats]]:
    """Every node that a viewer would draw, and its place."""
    check_nesting(depth)
    world_from_node = world_from_parent @ _parent_from_node(node) if node.kind == "Transform" else world_from_parent
    yield node, world_from_node
    children = [*node.nodes("children"), *node.nodes("geometry"), *node.nodes("level")[:1]]
    if node.kind == "Switch" and (choice := int(node.numbers("whichChoice", "-1")[0])) >= 0:
        children += node.nodes("choice")[choice : choice + 1]
    for child in children:
        yield from _walk(child, world_from_node, depth + 1)


def _parent_from_node(transform: _Node) -> Floats:
    """The standard's T C R SR S -SR -C."""

    def rotation(name: str) -> Floats:
        values = transform.numbers(name, "0 0 1 0")
        return Rotation.from_rotvec(normalised(values[:3]) * values[3]).as_matrix()

    axes, centre = rotation("scaleOrientation"), transform.numbers("center", "0 0 0")
    linear = rotation("rotation") @ axes @ np.diag(transform.numbers("scale", "1 1 1")) @ axes.T
    return rigid(linear, transform.numbers("translation", "0 0 0") + centre - linear @ centre)


def _part(geometry: _Node) -> Part:
    points = geometry.nodes("coord")[0].numbers("point").reshape(-1, 3)
    triangles: Indices = fan_triangles(*split_at_negatives(geometry.numbers("coordIndex").astype(np.int64)))
    colours: Floats = np.empty((0, 3))
    is_indexed_apart = geometry.fields.get("colorIndex") and not np.array_equal(
        geometry.numbers("colorIndex"), geometry.numbers("coordIndex")
    )
    if geometry.nodes("color") and geometry.fields.get("colorPerVertex") != ["FALSE"] and not is_indexed_apart:
        colours = geometry.nodes("color")[0].numbers("color").reshape(-1, 3)
    return Part(points, triangles, colours if colours.shape == points.shape else None)
