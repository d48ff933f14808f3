"""An OBJ's texture: its `vt` lines, and the `map_Kd` of each material."""

import re
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.io.scans.obj import indices_of, lines_of, obj_text
from canthus.io.scans.parts import fan_triangles
from canthus.io.textures.images import read_named, texture_of
from canthus.texture import Texture

_OPTION = re.compile(r"-(?:(?:imfchan|type)\s+\w+|(\w+)((?:\s+(?:on|off|[-+]?[\d.]+(?:e[-+]?\d+)?)(?=\s))+))\s+")
_MAP = re.compile(r"^[ \t]*map_Kd[ \t]+(.*)", re.MULTILINE | re.IGNORECASE)


class _Map(NamedTuple):
    image: str
    scale: Floats
    offset: Floats


_NO_MAP = _Map("", np.ones(2), np.zeros(2))


def read_texture(path: Path) -> Texture | None:
    if not (maps := _maps_by_material(text := obj_text(path), path)):
        return None
    faces, rows = list(lines_of("f").finditer(text)), lines_of("vt").findall(text)
    sizes = np.array([len(face[1].split()) for face in faces])
    # The second of each corner's numbers, or 0 where it has none.
    corners = re.sub(r"(?<!\S)[^\s/]+(?:/(-?\d+))?\S*", lambda corner: corner[1] or "0", " ".join(f[1] for f in faces))
    corner_numbers = fan_triangles(indices_of(corners, sizes, text, "vt"), sizes)
    uvs = np.loadtxt([f"{row.replace(',', '.')} 0" for row in (*rows, "0")], usecols=(0, 1), ndmin=2)[corner_numbers]

    uses = list(lines_of("usemtl").finditer(text))
    first = next(iter(maps.values())) if len(maps) == 1 else _NO_MAP  # some scanners name their one material nowhere
    used = [first, *(maps.get(use[1].strip(), _NO_MAP) for use in uses)]
    numbers = np.searchsorted([use.start() for use in uses], [face.start() for face in faces])
    numbers = numbers.repeat(np.maximum(sizes - 2, 0))
    scales, offsets = (np.array(each)[numbers, None] for each in list(zip(*used, strict=True))[1:])
    read = cache(partial(read_named, path))
    has_uvs = (corner_numbers >= 0).all(axis=1)
    return texture_of([read(each.image) for each in used], np.where(has_uvs, numbers, -1), scales * uvs + offsets)


def _maps_by_material(text: str, path: Path) -> dict[str, _Map]:
    maps = {}
    for line in dict.fromkeys(lines_of("mtllib").findall(text)):
        # The line is one name, which may have spaces, or else several.
        libraries = [whole] if (whole := read_named(path, line)) else [read_named(path, name) for name in line.split()]
        for library in filter(None, libraries):
            _, *blocks = re.split(r"(?m)^[ \t]*newmtl[ \t]+([^#\r\n]*)", library.decode("utf-8-sig", errors="replace"))
            for name, block in zip(blocks[::2], blocks[1::2], strict=True):
                if statement := _MAP.search(block):
                    maps[name.strip()] = _parse_map(statement[1])
    return maps


def _parse_map(statement: str) -> _Map:
    """Parse a `map_Kd` line, whose options `-s` and `-o` scale and move the coordinates."""
    vectors = {"s": np.ones(2), "o": np.zeros(2)}
    while option := _OPTION.match(statement):
        if option[1] in vectors:
            values = np.array(option[2].split()[:2], float)
            vectors[option[1]][: len(values)] = values
        statement = statement[option.end() :]
    return _Map(statement, vectors["s"], vectors["o"])
