"""glTF and GLB, through trimesh, with node transforms applied. Exporters disagree on the unit, so none is assumed."""

import json
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import trimesh

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move
from canthus.io.failures import beside
from canthus.io.limits import check_points
from canthus.io.scans.parts import scan_of, truncated
from canthus.scan import Scan

_ENTRIES_PER_POINT = 10  # its position, normal and colour, and the corners of its two triangles
_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}


def read_gltf(path: Path) -> Scan:
    data = path.read_bytes()
    is_binary = data.startswith(b"glTF")
    if is_binary and len(data) < (declared := int.from_bytes(data[8:12], "little")):
        raise truncated(len(data), declared, "bytes")
    tree = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")] if is_binary else data)
    if compressions := _COMPRESSIONS.intersection(tree.get("extensionsRequired", [])):
        raise ValueError(f"its geometry is packed with {min(compressions)}; export it uncompressed")
    check_points(sum(accessor["count"] for accessor in tree.get("accessors", [])) // _ENTRIES_PER_POINT)
    uris = [buffer["uri"] for buffer in tree.get("buffers", []) if not buffer.get("uri", "data:").startswith("data:")]
    # trimesh gets the buffers themselves, so that it opens nothing.
    buffers: Any = {uri: beside(path, unquote(uri)).read_bytes() for uri in uris}
    scene = trimesh.load_scene(
        BytesIO(data), "glb" if is_binary else "gltf", resolver=buffers, process=False, skip_materials=True
    )
    points: list[Floats] = [np.empty((0, 3))]
    triangles, colours = [np.empty((0, 3), int)], []
    for node in scene.graph.nodes_geometry:
        world_from_node, name = scene.graph[node]
        part = scene.geometry[name]
        if isinstance(part, trimesh.Trimesh):
            triangles.append(part.faces + sum(map(len, points)))
        points.append(move(world_from_node, np.asarray(part.vertices)))
        visual = getattr(part, "visual", None)
        if visual is not None and visual.kind == "vertex":
            colours.append(visual.vertex_colors)
    all_coloured = bool(colours) and sum(map(len, colours)) == sum(map(len, points))
    return scan_of(path, np.vstack(points), np.vstack(triangles), np.vstack(colours) if all_coloured else None)
