"""Read a mesh's texture, which only pictures and moved copies need."""

from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from canthus.errors import InputError
from canthus.io.archives import unpacked
from canthus.io.failures import reading
from canthus.io.read import scan_in
from canthus.scan import Scan

_MODULES = {
    ".obj": "obj",
    ".ply": "ply",
    ".glb": "gltf",
    ".gltf": "gltf",
}  # glTF's needs trimesh, which is slow to load


def with_texture(scan: Scan) -> Scan:
    """Return the scan with its file's texture. It is unchanged if it has one already, or if none can be read."""
    is_wanted = scan.triangles is not None and scan.texture is None
    return _with_texture_of(scan, scan.origin.path) if is_wanted and scan.origin else scan


def _with_texture_of(scan: Scan, path: Path) -> Scan:
    assert scan.triangles is not None
    with suppress(InputError), reading(path, "a textured mesh"):
        if (suffix := path.suffix.lower()) == ".zip":
            with unpacked(path) as folder:
                return _with_texture_of(scan, scan_in(folder))
        if suffix in _MODULES:
            texture = import_module(f"{__name__}.{_MODULES[suffix]}").read_texture(path)
            if texture and len(texture.image_numbers) == len(scan.triangles):
                return replace(scan, texture=texture)
    return scan


def with_texture_baked(scan: Scan) -> Scan:
    """Return the scan with vertex colours in place of its texture."""
    if scan.texture is None or scan.triangles is None or scan.colours is not None:
        return replace(scan, texture=None)
    colours = np.zeros(scan.points.shape, np.uint8)
    colours[scan.triangles.ravel()] = scan.texture.corner_colours()
    return replace(scan, colours=colours, texture=None)
