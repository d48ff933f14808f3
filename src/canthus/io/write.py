"""Meshes and clouds as bytes, with their colours and, where 3D Slicer looks for it, their coordinate system."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from canthus.errors import UsageError
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move, scale_of
from canthus.scan import Scan

_PLY_TYPES = {"|u1": "uchar", "<i4": "int", "<f4": "float"}
_MOST_ROUNDING = 1e-4  # of a mesh's extent: 0.02 mm on a head


def _title(scan: Scan) -> str:
    return "canthus" + (f" SPACE={scan.space}" if scan.space else "")


def _as_tagged(scan: Scan) -> Scan:
    """A SPACE tag is read by 3D Slicer, so a mesh that carries one must lie where Slicer shows its scan."""
    if scan.space is None or scan.shown_from_own is None:
        return scan
    return replace(scan, points=move(scan.shown_from_own, scan.points), shown_from_own=None)


def _records(*columns: NDArray[Any]) -> bytes:
    """Rows of the given (N, K) arrays side by side, each keeping its own type."""
    return np.hstack([np.ascontiguousarray(column).view(np.uint8) for column in columns]).tobytes()


def _lines(prefix: str, rows: NDArray[Any], separator: str = " ") -> bytes:
    buffer = BytesIO()
    np.savetxt(buffer, rows, prefix + separator.join(["%.12g"] * rows.shape[1]))
    return buffer.getvalue()


def _coloured(scan: Scan, full_scale: float = 255) -> NDArray[Any]:
    if scan.colours is None:
        return scan.points
    return np.hstack([scan.points, (scan.colours / 255 * full_scale).round(4)])


def ply_bytes(scan: Scan, properties: Mapping[str, NDArray[Any]] | None = None) -> bytes:
    """Return a PLY in double precision, which a far origin needs. `properties` are more values for each vertex."""
    scan = _as_tagged(scan)
    header = ["ply", "format binary_little_endian 1.0", f"comment {_title(scan)}", f"element vertex {len(scan.points)}"]
    header += [f"property double {axis}" for axis in "xyz"]
    columns: list[NDArray[Any]] = [scan.points.astype("<f8")]
    if scan.colours is not None:
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
        columns.append(scan.colours)
    for name, values in (properties or {}).items():
        header.append(f"property {_PLY_TYPES[values.dtype.str]} {name}")
        columns.append(values[:, None])
    body = _records(*columns)
    if scan.triangles is not None:
        header += [f"element face {len(scan.triangles)}", "property list uchar int vertex_indices"]
        body += _records(np.full((len(scan.triangles), 1), 3, np.uint8), scan.triangles.astype("<i4"))
    return "\n".join([*header, "end_header\n"]).encode() + body


def obj_vertex_bytes(scan: Scan) -> bytes:
    """The start of an OBJ: its comments and its vertices."""
    scan = _as_tagged(scan)
    header = f"# {_title(scan)}\n"
    if scan.shown_from_own is not None:  # as Mimics states a unit, and Slicer reads it
        header += f"# vertex coordinates are measured in units, where 1 unit = {scale_of(scan.shown_from_own):f} mm\n"
    return header.encode() + _lines("v ", _coloured(scan, 1))


def _obj(scan: Scan) -> bytes:
    return obj_vertex_bytes(scan) + (b"" if scan.triangles is None else _lines("f ", scan.triangles + 1))


def vtk_bytes(scan: Scan, properties: Mapping[str, Floats] | None = None) -> bytes:
    scan, count = _as_tagged(scan), len(scan.points)
    kind, cells = ("VERTICES", np.arange(count)[:, None]) if scan.triangles is None else ("POLYGONS", scan.triangles)
    parts = [
        f"# vtk DataFile Version 3.0\n{_title(scan)}\nBINARY\nDATASET POLYDATA\nPOINTS {count} double\n".encode(),
        scan.points.astype(">f8").tobytes(),
        f"\n{kind} {len(cells)} {cells.size + len(cells)}\n".encode(),
        np.insert(cells, 0, cells.shape[1], axis=1).astype(">i4").tobytes(),
    ]
    if properties or scan.colours is not None:
        parts.append(f"\nPOINT_DATA {count}".encode())
    for name, values in (properties or {}).items():
        parts += [f"\nSCALARS {name} float 1\nLOOKUP_TABLE default\n".encode(), values.astype(">f4").tobytes()]
    if scan.colours is not None:
        parts += [b"\nCOLOR_SCALARS RGB 3\n", scan.colours.tobytes()]
    return b"".join([*parts, b"\n"])


def check_single_precision(scan: Scan, kind: str) -> None:
    points = scan.points[np.isfinite(scan.points).all(axis=1)]
    if np.abs(points.astype(np.float32) - points).max() > _MOST_ROUNDING * np.ptp(points, axis=0).max():
        raise UsageError(
            f"{scan.name} lies too far from the origin for {kind.upper()}, whose single precision would spoil its "
            "shape; write .ply"
        )


def _through_trimesh(scan: Scan, kind: str) -> bytes:
    import trimesh  # slow to load

    if scan.triangles is None:
        raise UsageError(f"{scan.name} is a point cloud, which {kind.upper()} cannot hold; write .ply")
    check_single_precision(scan, kind)
    mesh = trimesh.Trimesh(scan.points, scan.triangles, vertex_colors=scan.colours, process=False)
    data: Any = mesh.export(file_type=kind)
    return bytes(data)


def _npy(scan: Scan) -> bytes:
    buffer = BytesIO()
    np.save(buffer, scan.points)
    return buffer.getvalue()


SCAN_WRITERS: dict[str, Callable[[Scan], bytes]] = {
    ".ply": ply_bytes,
    ".obj": _obj,
    ".stl": lambda scan: _title(scan).encode().ljust(80) + _through_trimesh(_as_tagged(scan), "stl")[80:],
    ".glb": lambda scan: _through_trimesh(scan, "glb"),
    ".vtk": vtk_bytes,
    ".npy": _npy,
    ".xyz": lambda scan: _lines("", _coloured(scan)),
    ".csv": lambda scan: (b"x,y,z\n" if scan.colours is None else b"x,y,z,r,g,b\n") + _lines("", _coloured(scan), ","),
}
