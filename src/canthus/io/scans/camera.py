"""A depth camera's intrinsics, from Open3D's or RealSense's JSON."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.io.failures import reading

# librealsense's distortion models, in the order of their numbers.
_MODELS = ("none", "modified_brown_conrady", "inverse_brown_conrady", "ftheta", "brown_conrady", "kannala_brandt4")
_UNDISTORTION_STEPS = 10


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
    is_tangential_after_radial: bool = False
    """As in RealSense's modified and inverse models."""

    def __post_init__(self) -> None:
        if not (0 < self.fx < math.inf and 0 < self.fy < math.inf):
            raise ValueError("the focal lengths must be positive, finite numbers")
        if not all(map(math.isfinite, (self.cx, self.cy, *self.distortion))):
            raise ValueError("the principal point and the distortion must be finite numbers")

    def rays(self, columns: Floats, rows: Floats) -> Floats:
        """(N, 3), with z equal to 1. Distortion is undone by fixed-point iteration."""
        seen = np.array([(columns - self.cx) / self.fx, (rows - self.cy) / self.fy])
        x, y = seen
        if any(self.distortion):
            k1, k2, p1, p2, k3 = self.distortion
            for _ in range(_UNDISTORTION_STEPS):
                r2 = x * x + y * y
                radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
                u, v = (x * radial, y * radial) if self.is_tangential_after_radial else (x, y)
                tangential = [2 * p1 * u * v + p2 * (r2 + 2 * u * u), 2 * p2 * u * v + p1 * (r2 + 2 * v * v)]
                x, y = (seen - tangential) / radial
        return np.column_stack([x, y, np.ones_like(x)])


def read_camera(path: Path) -> Camera:
    with reading(path, "camera intrinsics"):
        fields = json.loads(path.read_bytes())
        fx, fy, cx, cy = _pinhole(fields)
        distortion, model = _distortion(fields)
        size = (int(fields["width"]), int(fields["height"])) if "width" in fields else None
        return Camera(fx, fy, cx, cy, size, _depth_scale_mm(fields), distortion, model != "brown_conrady")


def _pinhole(fields: dict[str, Any]) -> tuple[float, ...]:
    if "intrinsic_matrix" in fields:
        fx, _, row_major_cx, _, fy, _, cx, cy, _ = np.ravel(fields["intrinsic_matrix"]).astype(float)
        if row_major_cx or not (cx and cy):
            raise ValueError("intrinsic_matrix must be column-major, as Open3D writes it: fx 0 0 0 fy 0 cx cy 1")
        return fx, fy, cx, cy
    if not {"fx", "fy", "ppx", "ppy"} <= fields.keys():
        raise ValueError("it has neither Open3D's intrinsic_matrix nor RealSense's fx, fy, ppx and ppy")
    return tuple(float(fields[key]) for key in ("fx", "fy", "ppx", "ppy"))


def _distortion(fields: dict[str, Any]) -> tuple[tuple[float, ...], str]:
    """The coefficients, and the name of their model."""
    coefficients = tuple(map(float, fields.get("coeffs", ())))
    stated = str(fields.get("model", "brown_conrady")).lower()
    numbered = {str(number): name for number, name in enumerate(_MODELS)}
    # A name may come as "distortion.inverse_brown_conrady" or "Inverse Brown Conrady".
    spelt = stated.replace(" ", "_").replace("-", "_")
    model = numbered.get(stated) or next((name for name in _MODELS if name in spelt), stated)
    if model == "none" or (model not in ("ftheta", "kannala_brandt4") and not any(coefficients)):
        return (), model
    if not model.endswith("brown_conrady") or len(coefficients) != 5:
        raise ValueError("its distortion is not Brown-Conrady's with five coefficients; rectify the image first")
    return coefficients, model


def _depth_scale_mm(fields: dict[str, Any]) -> float | None:
    if (scale := fields.get("depth_scale", fields.get("depth_units"))) in (None, 0):
        return None
    if not 0 < (scale := float(scale)) < math.inf:
        raise ValueError("the depth scale must be a positive, finite number")
    # RealSense gives metres per step, and Open3D steps per metre.
    return 1000 * scale if scale < 1 else 1000 / scale
