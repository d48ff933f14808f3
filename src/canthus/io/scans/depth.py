"""16-bit depth images, as points in camera millimetres: x right, y down, z ahead."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from canthus.errors import InputError, UsageError
from canthus.geometry.arrays import Floats
from canthus.io.failures import reading
from canthus.io.limits import check_points
from canthus.scan import Scan

_SATURATED = 65_535


@dataclass(frozen=True)
class Camera:
    fx: float
    fy: float
    cx: float
    cy: float
    size: tuple[int, int] | None = None
    depth_scale_mm: float | None = None
    distortion: tuple[float, ...] = ()
    """Brown-Conrady: k1, k2, p1, p2, k3."""

    def rays(self, columns: Floats, rows: Floats) -> Floats:
        seen = np.array([(columns - self.cx) / self.fx, (rows - self.cy) / self.fy])
        x, y = seen
        if any(self.distortion):
            k1, k2, p1, p2, k3 = self.distortion
            for _ in range(10):
                r2 = x * x + y * y
                tangential = [2 * p1 * x * y + p2 * (r2 + 2 * x * x), 2 * p2 * x * y + p1 * (r2 + 2 * y * y)]
                x, y = (seen - tangential) / (1 + r2 * (k1 + r2 * (k2 + r2 * k3)))
        return np.column_stack([x, y, np.ones_like(x)])


def _camera_of(fields: dict[str, Any]) -> Camera:
    if "intrinsic_matrix" in fields:
        fx, _, row_major_cx, _, fy, _, cx, cy, _ = np.ravel(fields["intrinsic_matrix"]).astype(float)
        if row_major_cx or not (cx and cy):
            raise ValueError("intrinsic_matrix must be column-major, as Open3D writes it: fx 0 0 0 fy 0 cx cy 1")
    elif {"fx", "fy", "ppx", "ppy"} <= fields.keys():
        fx, fy, cx, cy = (float(fields[key]) for key in ("fx", "fy", "ppx", "ppy"))
    else:
        raise ValueError("it has neither Open3D's intrinsic_matrix nor RealSense's fx, fy, ppx and ppy")
    distortion = tuple(map(float, fields.get("coeffs", ())))
    if any(distortion) and "brown" not in str(fields.get("model", "brown")).lower():
        raise ValueError("its distortion model is not Brown-Conrady; rectify the image first")
    scale_mm = None
    if scale := float(fields.get("depth_scale", fields.get("depth_units", 0))):
        # RealSense gives metres per step, and Open3D steps per metre.
        scale_mm = 1000 * scale if scale < 1 else 1000 / scale
    size = (int(fields["width"]), int(fields["height"])) if "width" in fields else None
    return Camera(fx, fy, cx, cy, size, scale_mm, distortion)


def _camera(path: Path, intrinsics: str | os.PathLike[str] | tuple[float, float, float, float] | None) -> Camera:
    if isinstance(intrinsics, tuple | list):
        return Camera(*intrinsics)
    source = Path(intrinsics or path.with_suffix(".json"))
    if intrinsics is None and not source.exists():
        raise InputError(f"{path}: a depth image needs intrinsics: put them in {source.name}, or give --intrinsics")
    with reading(source, "camera intrinsics"):
        return _camera_of(json.loads(source.read_bytes()))


def read_depth(
    path: Path,
    intrinsics: str | os.PathLike[str] | tuple[float, float, float, float] | None,
    depth_scale_mm: float | None,
) -> Scan:
    with Image.open(path, formats=["PNG", "TIFF"]) as image:
        if not image.mode.startswith("I"):
            raise ValueError(f"it is not 16-bit greyscale (its mode is {image.mode}); a picture of depth has no scale")
        check_points(image.width * image.height)
        steps, size = np.asarray(image), image.size
    camera = _camera(path, intrinsics)
    if camera.size not in (None, size):
        raise ValueError(f"it is {size[0]} x {size[1]}, but its intrinsics are for {camera.size}")
    stated_mm = camera.depth_scale_mm if depth_scale_mm is None else depth_scale_mm
    if not min(camera.fx, camera.fy, 1 if stated_mm is None else stated_mm) > 0:
        raise UsageError(f"{path}: the focal lengths and the depth scale must be positive")
    rows, columns = np.nonzero((steps > 0) & (steps != _SATURATED))
    points = camera.rays(columns.astype(float), rows.astype(float)) * steps[rows, columns, None] * (stated_mm or 1.0)
    hint = None if stated_mm else "depth was taken to be in steps of 1 mm; if it is not, give --depth-scale"
    return Scan(points, name=str(path), mm_per_unit=1.0, no_face_hint=hint)
