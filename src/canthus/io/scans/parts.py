"""What several mesh formats have in common."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from canthus.geometry.arrays import Indices
from canthus.scan import Scan, Space


def truncated(found: int, declared: int, what: str) -> ValueError:
    return ValueError(f"it is truncated: it holds {found} of the {declared} {what} that its header declares")


def tagged_space(header: bytes) -> Space | None:
    """3D Slicer's mark of a mesh's coordinate system."""
    return "RAS" if b"SPACE=RAS" in header else "LPS" if b"SPACE=LPS" in header else None


def fan_triangles(corners: Indices, sizes: Indices, *, as_strips: bool = False) -> Indices:
    """Triangles of polygons, or of triangle strips, given as all their corners in a row and the size of each."""
    if ((sizes < 0) | (sizes > len(corners))).any() or sizes.sum() != len(corners):
        raise ValueError("it is truncated or damaged: its faces' sizes do not match their corners")
    counts = np.maximum(sizes - 2, 0)
    starts = np.repeat(np.cumsum(sizes) - sizes, counts)
    steps = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    places = np.column_stack([starts + steps * as_strips, starts + steps + 1, starts + steps + 2])
    if as_strips:  # every other triangle of a strip winds the other way
        places[steps % 2 == 1] = places[steps % 2 == 1, ::-1]
    triangles: Indices = corners[places]
    return triangles


def bytes_of_colours(colours: ArrayLike) -> NDArray[np.uint8]:
    """RGB from 0 to 255, of values in that range or from 0 to 1."""
    values = np.asarray(colours)[:, :3]
    if values.dtype.kind == "f" and np.nanmax(values, initial=0) <= 1:
        values = values * 255
    return np.asarray(np.nan_to_num(values).round().clip(0, 255), np.uint8)


def scan_of(path: Path, points: Any, triangles: Any = None, colours: Any = None, header: bytes = b"") -> Scan:
    return Scan(
        np.asarray(points, float).reshape(-1, 3),
        np.asarray(triangles, np.int64) if triangles is not None and len(triangles) else None,
        None if colours is None else bytes_of_colours(colours),
        str(path),
        space=tagged_space(header),
    )


def declared_count(text: str, pattern: str) -> int:
    found = re.search(pattern, text, re.MULTILINE)
    return int(found[1]) if found else 0
