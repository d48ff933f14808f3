"""Scans that are in memory as other libraries' objects. Each is known by its class's module, so none is imported."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from canthus.errors import CanthusError, InputError, UsageError, one_line
from canthus.geometry.arrays import Indices
from canthus.io.formats import Intrinsics
from canthus.io.scans.camera import Camera, camera_of_fields
from canthus.io.scans.parts import fan_triangles, scan_of
from canthus.scan import Scan
from canthus.system.extras import require_extra
from canthus.texture import Texture

_OPEN3D_SURFACES = ("TriangleMesh", "PointCloud")


def scan_of_object(
    thing: Any, intrinsics: Intrinsics | None, depth_scale_mm: float | None, skin_level: float | None
) -> Scan:
    """Return the scan that the object's file would give. It shares no array with the object."""
    libraries, name = {base.__module__.partition(".")[0] for base in type(thing).__mro__}, Path(type(thing).__name__)
    converters: dict[str, Callable[[], Scan]] = {
        "trimesh": lambda: _of_trimesh(thing, name),
        "vtkmodules": lambda: _of_vtk(thing, name),
        "open3d": lambda: _of_open3d(thing, name),
        "nibabel": lambda: _of_nibabel(thing, name, skin_level),
        "SimpleITK": lambda: _of_simple_itk(thing, name, skin_level),
    }
    # These libraries have arrays of their own too.
    is_array = isinstance(thing, np.ndarray) or ("open3d" in libraries and str(name) not in _OPEN3D_SURFACES)
    convert = None if is_array else next((each for library, each in converters.items() if library in libraries), None)
    try:
        return convert() if convert else _of_array(thing, intrinsics, depth_scale_mm)
    except CanthusError:
        raise
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{name}: cannot be read as a scan: {one_line(error)}") from error


def as_intrinsics(given: Any) -> Intrinsics | None:
    """Return a path or four numbers as they are, and any other form as a `Camera`."""
    if given is None or isinstance(given, str | os.PathLike | Camera):
        return given
    try:
        if isinstance(given, Mapping):
            return camera_of_fields(dict(given))
        if hasattr(given, "intrinsic_matrix"):  # Open3D's
            matrix = np.asarray(given.intrinsic_matrix)
            return camera_of_fields({"intrinsic_matrix": matrix.T, "width": given.width, "height": given.height})
        if hasattr(given, "ppx"):  # RealSense's
            fields = {name: getattr(given, name) for name in ("fx", "fy", "ppx", "ppy", "width", "height", "coeffs")}
            return camera_of_fields(fields | {"model": int(given.model)})
        numbers = np.asarray(given, float)
        if numbers.shape == (3, 3) and not numbers[2, :2].any():
            numbers = numbers[[0, 1, 0, 1], [0, 1, 2, 2]]
        if numbers.shape != (4,):
            raise ValueError("expected (fx, fy, cx, cy), or a (3, 3) camera matrix whose last row is 0 0 1")
        fx, fy, cx, cy = numbers.tolist()
        return fx, fy, cx, cy
    except (KeyError, TypeError, ValueError) as error:
        raise UsageError(f"the intrinsics: {one_line(error)}") from error


def _of_array(thing: Any, intrinsics: Intrinsics | None, depth_scale_mm: float | None) -> Scan:
    from canthus.io.scans.depth import camera_of, depth_scan  # which loads Pillow

    array = np.asarray(thing)
    if array.ndim == 2 and array.shape[1] > 3 and array.dtype.kind in "iuf" and intrinsics is not None:
        if array.itemsize == 1:
            raise ValueError("it is not 16-bit or float; a picture of depth has no scale")
        return depth_scan(array, camera_of(Path("array"), intrinsics), depth_scale_mm, "array")
    if array.ndim == 2 and min(array.shape) > 8:
        raise InputError("array: expected points of shape (N, 3); for a depth image, pass it to read with intrinsics")
    return Scan.from_points(array.reshape(-1, 3) if array.ndim == 3 and array.shape[2] == 3 else thing)


def _of_trimesh(thing: Any, name: Path) -> Scan:
    if hasattr(thing, "graph"):  # a scene
        thing = thing.to_geometry()
    visual, triangles = thing.visual, np.array(getattr(thing, "faces", ()))
    colours = visual.vertex_colors if visual.kind == "vertex" and len(visual.vertex_colors) else None
    header = str(thing.metadata.get("header", "")).encode()
    scan = scan_of(name, np.array(thing.vertices), triangles, colours, header)
    material = getattr(visual, "material", None)
    image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
    if image is None or visual.uv is None or scan.triangles is None:
        return scan
    pixels, corner_uvs = np.array(image.convert("RGB")), np.array(visual.uv)[scan.triangles]
    return replace(scan, texture=Texture((pixels,), np.zeros(len(corner_uvs), np.int64), corner_uvs))


def _of_open3d(thing: Any, name: Path) -> Scan:
    thing = thing.to_legacy() if hasattr(thing, "to_legacy") else thing
    if hasattr(thing, "triangles"):
        points, triangles, colours = map(np.array, (thing.vertices, thing.triangles, thing.vertex_colors))
    else:
        points, triangles, colours = np.array(thing.points), np.zeros(0), np.array(thing.colors)
    return scan_of(name, points, triangles, colours if len(colours) else None)


def _of_vtk(thing: Any, name: Path) -> Scan:
    """PyVista's objects are VTK's own."""
    if not hasattr(thing, "GetPolys") and not thing.IsA("vtkPointSet"):
        raise ValueError("it is a grid, whose left and right are unknown; give a nibabel or SimpleITK image")
    if not hasattr(thing, "GetPolys") and thing.GetNumberOfCells():
        raise ValueError("it is not a surface; give its extract_surface()")
    triangles = None
    if hasattr(thing, "GetPolys"):
        triangles = np.vstack([_triangles(thing.GetPolys(), False), _triangles(thing.GetStrips(), True)])
    colours = next(filter(None, map(thing.GetPointData().GetArray, ("RGB", "RGBA"))), None)
    space = thing.GetFieldData().GetAbstractArray("SPACE")
    header = f"SPACE={space.GetValue(0)}".encode() if space else b""
    points = np.array(thing.GetPoints().GetData())
    return scan_of(name, points, triangles, np.array(colours) if colours else None, header)


def _triangles(cells: Any, are_strips: bool) -> Indices:
    if not cells.GetNumberOfCells():
        return np.zeros((0, 3), np.int64)
    corners, offsets = np.array(cells.GetConnectivityArray()), np.array(cells.GetOffsetsArray())
    return fan_triangles(corners, np.diff(offsets), as_strips=are_strips)


def _of_nibabel(image: Any, name: Path, skin_level: float | None) -> Scan:
    with require_extra("volumes", "reading a volume"):
        from canthus.io.volumes.nifti import skin_of_image

    return skin_of_image(image, name, skin_level)


def _of_simple_itk(image: Any, name: Path, skin_level: float | None) -> Scan:
    with require_extra("volumes", "reading a volume"):
        from canthus.io.volumes.itk import skin_of_image

    return skin_of_image(image, name, skin_level)
