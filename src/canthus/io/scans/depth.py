"""Depth images of 16-bit integers or of floats, as points in camera millimetres: x right, y down, z ahead."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from canthus.errors import InputError, UsageError
from canthus.geometry.arrays import Floats
from canthus.io.formats import Intrinsics
from canthus.io.limits import check_points
from canthus.io.scans.camera import Camera, read_camera
from canthus.scan import Scan

_SATURATED = 65_535
_MOST_OFF_MIDDLE = 0.1  # of the image's side; real cameras are within a few per cent
_FEWEST_PIXELS = 64  # along a side; a smaller image is no camera's whole frame
_MOST_METRES = 50.0  # no depth camera sees farther than this, nor nearer than this many millimetres


def read_depth(path: Path, intrinsics: Intrinsics | None, depth_scale_mm: float | None) -> Scan:
    steps = read_depth_steps(path)
    return depth_scan(steps, camera_of(path, intrinsics), depth_scale_mm, str(path))


def read_depth_steps(path: Path) -> NDArray[Any]:
    with Image.open(path, formats=["PNG", "TIFF"]) as image:
        if not image.mode.startswith(("I", "F")):
            raise ValueError(f"it is not 16-bit or float (its mode is {image.mode}); a picture of depth has no scale")
        check_points(image.width * image.height)
        return np.asarray(image)


def camera_of(path: Path, intrinsics: Intrinsics | None) -> Camera:
    """Return the camera of the depth image at this path."""
    if isinstance(intrinsics, Camera):
        return intrinsics
    if isinstance(intrinsics, tuple | list):
        try:
            return Camera(*intrinsics)
        except ValueError as error:
            raise UsageError(f"{path}: {error}") from None
    source = Path(intrinsics or path.with_suffix(".json"))
    if intrinsics is None and not source.exists():
        raise InputError(f"{path}: a depth image needs intrinsics: put them in {source.name}, or give --intrinsics")
    return read_camera(source)


def check_depth_scale(depth_scale_mm: float | None, name: str) -> None:
    if depth_scale_mm is not None and not 0 < depth_scale_mm < math.inf:
        raise UsageError(f"{name}: the depth scale must be a positive, finite number")


def depth_scan(steps: NDArray[Any], camera: Camera, depth_scale_mm: float | None, name: str) -> Scan:
    """Turn (height, width) depths into points. Raises `ValueError` if they are not of the camera's size."""
    check_depth_scale(depth_scale_mm, name)
    height, width = steps.shape
    if camera.size not in (None, (width, height)):
        raise ValueError(f"it is {width} x {height}, but its intrinsics are for {camera.size}")
    if camera.size is None:
        _check_principal_point(camera, width, height)
    has_return = (np.isfinite(steps) & (steps > 0) & (steps != _SATURATED)).ravel()
    depths = steps.ravel()[has_return].astype(float)
    is_metres = steps.dtype.kind == "f" and len(depths) > 0 and np.median(depths) < _MOST_METRES
    # A camera's own scale is of its integer steps, and no longer holds once they have been turned into metres.
    stated_mm = depth_scale_mm or (1000.0 if is_metres and camera.depth_scale_mm else camera.depth_scale_mm)
    step_mm = stated_mm or (1000.0 if is_metres else 1.0)
    points = _rays(camera, width, height).compress(has_return, axis=0)
    points *= depths[:, None]
    points *= step_mm
    return Scan(points, name=name, mm_per_unit=1.0, assumed_depth_step_mm=None if stated_mm else step_mm, kind="depth")


def _check_principal_point(camera: Camera, width: int, height: int) -> None:
    """Intrinsics of a larger or a smaller image of the same scene put it off the middle both ways alike."""
    off_middle = np.array([camera.cx / width, camera.cy / height]) - 0.5
    if min(width, height) >= _FEWEST_PIXELS and max(off_middle.min(), -off_middle.max()) > _MOST_OFF_MIDDLE:
        raise ValueError(
            f"it is {width} x {height}, but the principal point of its intrinsics suits about {2 * camera.cx:.0f} x "
            f"{2 * camera.cy:.0f}; give the depth camera's own, or for a cropped image, a JSON with its size"
        )


@lru_cache(maxsize=1)
def _rays(camera: Camera, width: int, height: int) -> Floats:
    """Return every pixel's ray. Undoing a lens's distortion takes longer than following a frame does."""
    rows, columns = np.indices((height, width), float).reshape(2, -1)
    return camera.rays(columns, rows)
