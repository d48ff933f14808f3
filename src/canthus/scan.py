"""A scan as it was read: a cloud or a mesh, in its own coordinates and units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from canthus.errors import InputError, NoFaceError
from canthus.frames import Frame, Space
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.result import Result
from canthus.texture import Texture
from canthus.units import unit_name


class Section(NamedTuple):
    """A picture of one plane of a volume, at a millimetre a pixel."""

    name: str
    grey: NDArray[np.uint8]
    outline: Mask
    """Where the skin was traced."""
    pixels_from_scan: Floats
    """(4, 4), to the column, the row, and the distance from the plane."""


class Tracing(NamedTuple):
    """What a volume showed about the skin that was traced in it."""

    samples: Floats
    """(K, 3) points of that skin."""
    haze: Floats
    """(K,): the grey value a little outside each, from 0 for the air's to 1 for the skin's own level."""
    covering: Floats
    """(M, 3) voxels of thin sheets that were removed, such as a thermoplastic mask."""


class Origin(NamedTuple):
    """Where a scan was read from, by which its hand correction is found."""

    path: Path
    read_options: Mapping[str, Any]
    points: Floats
    """The very array that was read. A copy of the scan with other points is no longer that file's."""


class NoHeadError(NoFaceError):
    """A volume shows no head, and so gives no scan."""

    sections: tuple[Section, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Result):
    """A cloud or a mesh in its own coordinates and units, as `read` gives it."""

    points: Floats
    """(N, 3): the cloud or the mesh's vertices, in the file's order. Some may be NaN."""
    triangles: Indices | None = None
    """(F, 3), or None for a cloud."""
    colours: NDArray[np.uint8] | None = None
    """(N, 3) RGB."""
    name: str = "array"
    """What messages call it: the path, for a file."""
    mm_per_unit: float | None = None
    """Set where the format fixes it, as for volumes and depth images."""
    space: Space | None = None
    """The patient coordinate system, where the file states one."""
    field_of_view: Floats | None = None
    """For a volume, (P, 4) planes with n . x + d <= 0 inside. No skin in there is hidden, so any that is
    missing was erased."""
    freesurfer_from_scan: Floats | None = None
    """For FreeSurfer's and MNE's files, the (4, 4) move into surface RAS millimetres."""
    shown_from_own: Floats | None = None
    """Set for a file that 3D Slicer does not show in these coordinates; see `Frame`."""
    assumed_depth_step_mm: float | None = None
    """For a depth image that came with no depth scale, the one that was assumed."""
    kind: Literal["image", "depth"] | None = None
    """A CT's or MRI's skin, or a depth camera's frame, where the format shows it."""
    skin_level: float | None = None
    """For a volume, the grey value at which its skin was traced, if one was used."""
    sections: tuple[Section, ...] = ()
    tracing: Tracing | None = field(default=None, repr=False)
    texture: Texture | None = None
    """`canthus.read` leaves it out, since only pictures and moved copies need it."""
    origin: Origin | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.points.ndim != 2 or self.points.shape[1] != 3:
            raise InputError(f"{self.name}: expected points of shape (N, 3), not {self.points.shape}")
        if not any(np.isfinite(points).all(axis=1).any() for points in (self.points[::100], self.points)):
            raise InputError(f"{self.name}: holds no {'finite ' if len(self.points) else ''}points")
        if self.triangles is not None and not ((self.triangles >= 0) & (self.triangles < len(self.points))).all():
            raise InputError(f"{self.name}: a face refers to a vertex that is not there; the file may be truncated")

    @property
    def summary(self) -> str:
        """What it is, in a few words."""
        parts = [f"{len(self.points):,} points", "no triangles" if self.triangles is None else "a mesh"]
        parts += [f"in {self.space}"] * bool(self.space)
        parts.append(f"in {unit_name(self.mm_per_unit)}" if self.mm_per_unit else "with no stated unit")
        if self.skin_level is not None:
            parts.append(f"traced at the grey level {self.skin_level:.4g}")
        return ", ".join(parts)

    def __repr__(self) -> str:
        return f"Scan {self.name}: {self.summary}"

    def frame(self, mm_per_unit: float | None = None) -> Frame:
        """Its own coordinates, with this unit if one has been found for it."""
        return Frame(mm_per_unit or self.mm_per_unit, self.space, self.shown_from_own)

    @staticmethod
    def from_points(points: ArrayLike | Sequence[ArrayLike], name: str = "array") -> "Scan":
        try:
            return Scan(np.asarray(points).astype(float, casting="same_kind"), name=name)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name}: expected an (N, 3) array of real numbers") from error
