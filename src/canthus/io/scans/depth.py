"""Depth images of 16-bit integers or of floats, as points in camera millimetres: x right, y down, z ahead."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from canthus.errors import InputError, UsageError
from canthus.io.formats import Intrinsics
from canthus.io.limits import check_points
from canthus.io.scans.camera import Camera, read_camera
from canthus.scan import Scan

_SATURATED = 65_535
_MOST_METRES = 50.0  # no depth camera sees farther than this, nor nearer than this many millimetres


def _camera(path: Path, intrinsics: Intrinsics | None) -> Camera:
    if isinstance(intrinsics, tuple | list):
        try:
            return Camera(*intrinsics)
        except ValueError as error:
            raise UsageError(f"{path}: {error}") from None
    source = Path(intrinsics or path.with_suffix(".json"))
    if intrinsics is None and not source.exists():
        raise InputError(f"{path}: a depth image needs intrinsics: put them in {source.name}, or give --intrinsics")
    return read_camera(source)


def read_depth(path: Path, intrinsics: Intrinsics | None, depth_scale_mm: float | None) -> Scan:
    if depth_scale_mm is not None and not 0 < depth_scale_mm < math.inf:
        raise UsageError(f"{path}: the depth scale must be a positive, finite number")
    with Image.open(path, formats=["PNG", "TIFF"]) as image:
        if not image.mode.startswith(("I", "F")):
            raise ValueError(f"it is not 16-bit or float (its mode is {image.mode}); a picture of depth has no scale")
        check_points(image.width * image.height)
        steps, size = np.asarray(image), image.size
    camera = _camera(path, intrinsics)
    if camera.size not in (None, size):
        raise ValueError(f"it is {size[0]} x {size[1]}, but its intrinsics are for {camera.size}")

    rows, columns = np.nonzero(np.isfinite(steps) & (steps > 0) & (steps != _SATURATED))
    depths = steps[rows, columns].astype(float)
    stated_mm = depth_scale_mm or camera.depth_scale_mm
    is_metres = steps.dtype.kind == "f" and len(depths) > 0 and np.median(depths) < _MOST_METRES
    step_mm = stated_mm or (1000.0 if is_metres else 1.0)
    points = camera.rays(columns.astype(float), rows.astype(float)) * depths[:, None] * step_mm
    return Scan(
        points, name=str(path), mm_per_unit=1.0, assumed_depth_step_mm=None if stated_mm else step_mm, kind="depth"
    )
