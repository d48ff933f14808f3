"""A glTF's base colour textures. trimesh reads only the coordinates, as it copies an image for each material."""

from base64 import b64decode
from functools import cache
from pathlib import Path

import numpy as np
import trimesh

from canthus.geometry.arrays import Floats
from canthus.io.scans.gltf import Tree, scene_of, split_gltf
from canthus.io.textures.images import read_named, texture_of
from canthus.texture import Texture

_CHUNK_HEADER_BYTES = 8


def read_texture(path: Path) -> Texture | None:
    tree, binary_chunk = split_gltf(path.read_bytes())
    if not tree.get("images"):
        return None
    uses = [_base_colour_of(material) for material in tree.get("materials", [])]

    def content(entry: Tree) -> bytes:
        """Return the bytes of an image or a buffer."""
        if "bufferView" in entry:
            view = tree["bufferViews"][entry["bufferView"]]
            return buffer(view["buffer"])[view.get("byteOffset", 0) :][: view["byteLength"]].tobytes()
        if "uri" not in entry:
            return (binary_chunk or b"")[_CHUNK_HEADER_BYTES:]
        uri = entry["uri"]
        return b64decode(uri.partition(",")[2]) if uri.startswith("data:") else read_named(path, uri) or b""

    buffer = cache(lambda number: memoryview(content(tree["buffers"][number])))
    image = cache(lambda number: None if number is None else content(tree["images"][number]))
    files = [image(_image_number(tree["textures"][use["index"]])) if use else None for use in uses]

    scene, numbers, uvs = scene_of(_with_bare_materials(tree, uses), binary_chunk, path, keeps_materials=True), [], []
    for node in scene.graph.nodes_geometry:
        if isinstance(mesh := scene.geometry[scene.graph[node][1]], trimesh.Trimesh):
            own_uvs, material = getattr(mesh.visual, "uv", None), getattr(mesh.visual, "material", None)
            number = int(material.name) if material and own_uvs is not None and material.name.isdecimal() else -1
            numbers.append(np.full(len(mesh.faces), number))
            has_image = own_uvs is not None and number >= 0 and uses[number]
            own_uvs = (
                _transformed(np.asarray(own_uvs), uses[number]) if has_image else np.zeros((len(mesh.vertices), 2))
            )
            uvs.append(own_uvs[mesh.faces])
    return texture_of(files, np.concatenate(numbers), np.vstack(uvs))


def _base_colour_of(material: Tree) -> Tree:
    """Return its use of a texture, with any `KHR_texture_transform` merged in. It is empty if there is none."""
    older = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness", {})
    use: Tree = material.get("pbrMetallicRoughness", {}).get("baseColorTexture") or older.get("diffuseTexture", {})
    return use | dict(use.get("extensions", {}).get("KHR_texture_transform", {}))


def _image_number(texture: Tree) -> int | None:
    number: int | None = texture.get("extensions", {}).get("EXT_texture_webp", texture).get("source")
    return number


def _with_bare_materials(tree: Tree, uses: list[Tree]) -> Tree:
    """Name each material by its number, and put the coordinates that it uses where trimesh looks for them."""
    for primitive in (primitive for mesh in tree.get("meshes", []) for primitive in mesh["primitives"]):
        chosen = f"TEXCOORD_{uses[primitive['material']].get('texCoord', 0) if 'material' in primitive else 0}"
        if chosen in (attributes := primitive["attributes"]):
            attributes["TEXCOORD_0"] = attributes[chosen]
    return tree | {"images": [], "textures": [], "materials": [{"name": str(number)} for number in range(len(uses))]}


def _transformed(uvs: Floats, use: Tree) -> Floats:
    """The extension scales, turns and then moves glTF's own coordinates, whose v runs down. trimesh's runs up."""
    cosine, sine = np.cos(angle := use.get("rotation", 0)), np.sin(angle)
    own = (uvs * [1, -1] + [0, 1]) * use.get("scale", [1, 1])
    upward: Floats = (own @ np.array([[cosine, -sine], [sine, cosine]]) + use.get("offset", [0, 0])) * [1, -1] + [0, 1]
    return upward
