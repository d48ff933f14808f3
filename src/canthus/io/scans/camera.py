"""A depth camera's intrinsics, from Open3D's or RealSense's JSON."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.io.failures import reading
from canthus.io.scans.lens import stated_lens, undistorted


@dataclass(frozen=True)
class Camera:
    fx: float
    fy: float
    cx: float
    cy: float
    size: tuple[int, int] | None = None
    depth_scale_mm: float | None = None
    distortion: tuple[float, ...] = ()
    """Brown-Conrady's, in the order of `lens.TERMS`."""
    is_tangential_after_radial: bool = False
    """True for RealSense's modified and inverse models."""

    def __post_init__(self) -> None:
        if not (0 < self.fx < math.inf and 0 < self.fy < math.inf):
            raise ValueError("the focal lengths must be positive, finite numbers")
        if not all(map(math.isfinite, (self.cx, self.cy, *self.distortion))):
            raise ValueError("the principal point and the distortion must be finite numbers")

    def rays(self, columns: Floats, rows: Floats) -> Floats:
        """(N, 3), with z equal to 1."""
        seen = np.array([(columns - self.cx) / self.fx, (rows - self.cy) / self.fy])
        x, y = undistorted(seen, self.distortion, self.is_tangential_after_radial) if any(self.distortion) else seen
        return np.column_stack([x, y, np.ones_like(x)])


def read_camera(path: Path) -> Camera:
    with reading(path, "camera intrinsics"):
        return camera_of_fields(json.loads(path.read_bytes()))


def camera_of_fields(fields: dict[str, Any]) -> Camera:
    fx, fy, cx, cy = _pinhole(fields)
    size = (int(fields["width"]), int(fields["height"])) if "width" in fields else None
    return Camera(fx, fy, cx, cy, size, _depth_scale_mm(fields), *stated_lens(fields))


def _pinhole(fields: dict[str, Any]) -> tuple[float, ...]:
    if "intrinsic_matrix" in fields:
        fx, _, row_major_cx, _, fy, _, cx, cy, _ = np.ravel(fields["intrinsic_matrix"]).astype(float)
        if row_major_cx or not (cx and cy):
            raise ValueError("intrinsic_matrix must be column-major, as Open3D writes it: fx 0 0 0 fy 0 cx cy 1")
        return fx, fy, cx, cy
    if not {"fx", "fy", "ppx", "ppy"} <= fields.keys():
        raise ValueError("it has neither Open3D's intrinsic_matrix nor RealSense's fx, fy, ppx and ppy")
    return tuple(float(fields[key]) for key in ("fx", "fy", "ppx", "ppy"))


def _depth_scale_mm(fields: dict[str, Any]) -> float | None:
    if (scale := fields.get("depth_scale", fields.get("depth_units"))) in (None, 0):
        return None
    if not 0 < (scale := float(scale)) < math.inf:
        raise ValueError("the depth scale must be a positive, finite number")
    # RealSense gives metres per step, and Open3D steps per metre.
    return 1000 * scale if scale < 1 else 1000 / scale
