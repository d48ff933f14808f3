"""Bake a mesh's texture into vertex colours, so that a moved copy keeps its look without the image beside it."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from canthus.errors import InputError
from canthus.geometry.cloud import Cloud
from canthus.io.archives import unpacked
from canthus.io.failures import beside, reading
from canthus.io.read import scan_in
from canthus.scan import Scan

_TEXTURED = (".obj", ".ply", ".glb", ".gltf")


class _Neighbours:
    """Answers trimesh's requests for materials and images from the mesh's own folder only."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __getitem__(self, name: str) -> bytes:
        return beside(self.path, unquote(name.strip())).read_bytes()

    get = __getitem__


def with_texture_baked(scan: Scan, path: Path) -> Scan:
    """The scan unchanged, if it has colours already or no texture that can be read."""
    if scan.colours is not None or scan.triangles is None:
        return scan
    if path.suffix.lower() == ".zip":
        with reading(path, "ZIP"), unpacked(path) as folder:
            return with_texture_baked(scan, scan_in(folder))
    if path.suffix.lower() not in _TEXTURED:
        return scan
    import trimesh  # slow to load

    from canthus.io.scans.gltf import load_gltf_scene

    resolver: Any = _Neighbours(path)
    try:
        with reading(path, "a textured mesh"):
            if (kind := path.suffix[1:].lower()) in ("glb", "gltf"):
                scene = load_gltf_scene(path, resolver)
            else:
                scene = trimesh.load_scene(BytesIO(path.read_bytes()), kind, resolver, process=False)
            parts: list[Any] = scene.dump()
            if not any(map(_has_image, parts)):
                return scan
            colours = [
                np.broadcast_to(part.visual.to_color().vertex_colors, (len(part.vertices), 4))[:, :3] for part in parts
            ]
            vertices = Cloud(np.vstack([part.vertices for part in parts]))
            return replace(scan, colours=np.vstack(colours)[vertices.nearest(scan.points)[1]])
    except InputError:
        return scan


def _has_image(part: Any) -> bool:
    material = getattr(part.visual, "material", None)
    image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
    return image is not None and min(image.size) > 2  # trimesh stands a 2 x 2 grey in for a missing image
