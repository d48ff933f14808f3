"""glTF and GLB, through trimesh, with node transforms applied. Exporters disagree on the unit, so none is assumed."""

import json
import struct
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from canthus.geometry.rigid import move
from canthus.io.companions import gltf_buffers
from canthus.io.limits import check_copies, check_nesting, check_nodes, check_points
from canthus.io.scans.parts import Part, scan_of_parts, truncated
from canthus.scan import Scan
from canthus.system.extras import require_extra

Tree = dict[str, Any]

_DRACO = "KHR_draco_mesh_compression"
_UNREAD_COMPRESSIONS = {"EXT_meshopt_compression", "KHR_meshopt_compression"}
_ENTRIES_PER_POINT = 10  # its position, normal and colour, and the corners of its two triangles
_LARGEST_INTEGERS = {5120: 127, 5121: 255, 5122: 32767, 5123: 65535}  # by glTF's number for the type
_TRIANGLE_FAN = 6
_GLB_START = struct.Struct("<4sIII4s")  # magic, version, total length; then the JSON chunk's length and type


def read_gltf(path: Path) -> Scan:
    scene, parts = scene_of(*split_gltf(path.read_bytes()), path), []
    for node in scene.graph.nodes_geometry:
        world_from_node, name = scene.graph[node]
        geometry = scene.geometry[name]
        visual = getattr(geometry, "visual", None)
        parts.append(
            Part(
                points=move(world_from_node, np.asarray(geometry.vertices)),
                triangles=geometry.faces if isinstance(geometry, trimesh.Trimesh) else None,
                colours=visual.vertex_colors if visual is not None and visual.kind == "vertex" else None,
            )
        )
    if any(len(part.points) > 1 and not np.ptp(part.points, axis=0).any() for part in parts):
        raise ValueError("a mesh's data are missing or damaged")  # trimesh leaves zeros for what it cannot decode
    return scan_of_parts(path, parts)


def scene_of(tree: Tree, binary_chunk: bytes | None, path: Path, *, keeps_materials: bool = False) -> trimesh.Scene:
    _check(tree, path)
    _scale_quantised_meshes(tree)
    data, kind = json.dumps(tree).encode(), "gltf"
    if binary_chunk is not None:
        data += b" " * (-len(data) % 4)
        length = _GLB_START.size + len(data) + len(binary_chunk)
        data, kind = _GLB_START.pack(b"glTF", 2, length, len(data), b"JSON") + data + binary_chunk, "glb"
    # trimesh gets the buffers themselves, so that it opens nothing.
    files: Any = {uri: file.read_bytes() for uri, file in gltf_buffers(tree, path).items()}
    return trimesh.load_scene(BytesIO(data), kind, resolver=files, process=False, skip_materials=not keeps_materials)


def split_gltf(data: bytes) -> tuple[Tree, bytes | None]:
    """The JSON, and what follows it in a GLB."""
    if not data.startswith(b"glTF"):
        return json.loads(data), None
    _, _, declared, json_length, _ = _GLB_START.unpack_from(data)
    if len(data) < declared:
        raise truncated(len(data), declared, "bytes")
    json_end = _GLB_START.size + json_length
    return json.loads(data[_GLB_START.size : json_end]), data[json_end:declared]


def _check(tree: Tree, path: Path) -> None:
    """Refuse what trimesh would misread without a word."""
    accessors, required = tree.get("accessors", []), tree.get("extensionsRequired", [])
    check_points(sum(accessor["count"] for accessor in accessors) // _ENTRIES_PER_POINT)
    _check_expansion(tree)
    if compressions := _UNREAD_COMPRESSIONS.intersection(required):
        raise ValueError(f"its geometry is packed with {min(compressions)}; export it uncompressed, or with Draco")
    if _DRACO in required:
        with require_extra("scanners", f"{path}: reading Draco"):
            import_module("DracoPy")
    for primitive in (primitive for mesh in tree.get("meshes", []) for primitive in mesh["primitives"]):
        positions = accessors[primitive["attributes"]["POSITION"]]
        if "sparse" in positions or primitive.get("mode") == _TRIANGLE_FAN:
            raise ValueError("it uses sparse positions or triangle fans, which are not read; export plain triangles")
        if "bufferView" not in positions and _DRACO not in primitive.get("extensions", {}):
            raise ValueError("a mesh's data are missing")


def _check_expansion(tree: Tree) -> None:
    nodes, meshes = tree.get("nodes", []), tree.get("meshes", [])
    waiting = [(number, 0) for scene in tree.get("scenes", []) for number in scene.get("nodes", [])]
    visited, copied, drawn = 0, 0, set()
    while waiting:
        number, depth = waiting.pop()
        check_nesting(depth)
        check_nodes(visited := visited + 1)
        waiting += [(child, depth + 1) for child in nodes[number].get("children", [])]
        for primitive in meshes[nodes[number]["mesh"]]["primitives"] if "mesh" in nodes[number] else ():
            for accessor, per_item in ((primitive["attributes"]["POSITION"], 1), (primitive.get("indices"), 3)):
                if accessor is not None and (accessor, primitive.get("indices")) in drawn:
                    check_copies(copied := copied + tree["accessors"][accessor]["count"] // per_item)
                drawn.add((accessor, primitive.get("indices")))


def _scale_quantised_meshes(tree: Tree) -> None:
    """Normalised integers stand for fractions, which trimesh ignores. So each such mesh gets a node that scales it."""
    nodes = tree.get("nodes", [])
    for node in [node for node in nodes if "mesh" in node]:
        accessors = (tree["accessors"][p["attributes"]["POSITION"]] for p in tree["meshes"][node["mesh"]]["primitives"])
        divisors = {_LARGEST_INTEGERS[a["componentType"]] if a.get("normalized") else 1 for a in accessors}
        if len(divisors) > 1:
            raise ValueError("the parts of one mesh are quantised differently; export it without quantisation")
        if divisors and (divisor := divisors.pop()) > 1:
            node.setdefault("children", []).append(len(nodes))
            nodes.append({"mesh": node.pop("mesh"), "scale": [1 / divisor] * 3})
