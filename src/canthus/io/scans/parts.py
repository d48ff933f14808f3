"""What several mesh formats have in common."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from canthus.frames import Space
from canthus.geometry.arrays import Floats, Indices
from canthus.scan import Scan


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


def split_at_negatives(stream: Indices) -> tuple[Indices, Indices]:
    """The corners and the sizes of polygons that are given in a row, each ended by -1. The last may lack its end."""
    ends = np.append(np.flatnonzero(stream < 0), len(stream))
    return stream[stream >= 0], np.diff(ends, prepend=-1) - 1


class Part(NamedTuple):
    """One mesh or cloud of a scene, where the scene places it."""

    points: Floats
    triangles: Indices | None = None
    colours: ArrayLike | None = None


def scan_of_parts(path: Path, parts: Sequence[Part]) -> Scan:
    """It has colours only if every part has."""
    triangles, start = [np.empty((0, 3), np.int64)], 0
    for part in parts:
        if part.triangles is not None:
            if not ((part.triangles >= 0) & (part.triangles < len(part.points))).all():
                raise ValueError("a face refers to a vertex that is not there")
            triangles.append(part.triangles.astype(np.int64) + start)
        start += len(part.points)
    colours = [bytes_of_colours(part.colours) for part in parts if part.colours is not None]
    points = np.vstack([np.empty((0, 3)), *(part.points for part in parts)])
    return scan_of(path, points, np.vstack(triangles), np.vstack(colours) if 0 < len(colours) == len(parts) else None)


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
