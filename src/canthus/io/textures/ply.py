"""A PLY's texture, as MeshLab writes it: images named in comments, and coordinates on the faces or the vertices."""

import re
from pathlib import Path

import numpy as np

from canthus.io.scans.parts import fan_triangles
from canthus.io.scans.ply import polygons_of, read_tables
from canthus.io.textures.images import read_named, texture_of
from canthus.texture import Texture

_IMAGE = re.compile(rb"^comment[ \t]+TextureFile[ \t]+(.*)", re.MULTILINE | re.IGNORECASE)
_VERTEX_UVS = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t"))
_LONGEST_HEADER_BYTES = 1 << 20


def read_texture(path: Path) -> Texture | None:
    with path.open("rb") as file:
        names = _IMAGE.findall(file.read(_LONGEST_HEADER_BYTES).partition(b"end_header")[0])
    if not names or not (polygons := polygons_of(tables := read_tables(path)[1])):
        return None
    faces, vertices = tables["face"], tables["vertex"]
    if "texcoord" in faces:
        has_uvs = faces["texcoord"].lengths == 2 * polygons.lengths
        uvs = np.zeros((len(polygons.values), 2))
        uvs[has_uvs.repeat(polygons.lengths)] = (
            faces["texcoord"].values[has_uvs.repeat(faces["texcoord"].lengths)].reshape(-1, 2)
        )
    elif pair := next((pair for pair in _VERTEX_UVS if vertices.keys() >= set(pair)), None):
        has_uvs = np.ones(len(polygons.lengths), bool)
        uvs = np.column_stack([vertices[name].values for name in pair])[polygons.values.astype(np.int64)]
    else:
        return None
    numbers = faces["texnumber"].values.astype(np.int64) if "texnumber" in faces else np.zeros(len(has_uvs), np.int64)
    numbers = np.where(has_uvs & (numbers >= 0) & (numbers < len(names)), numbers, -1)
    return texture_of(
        [read_named(path, name.decode(errors="replace")) for name in names],
        numbers.repeat(np.maximum(polygons.lengths - 2, 0)),
        uvs[fan_triangles(np.arange(len(uvs)), polygons.lengths)],
    )
