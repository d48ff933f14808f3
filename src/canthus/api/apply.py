"""`canthus.apply`"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from canthus.analysis.change import Change
from canthus.api.align import Aligned
from canthus.api.read import read
from canthus.api.sources import FilePath, Marks, Source, as_marks, files_among
from canthus.detection.face import Face
from canthus.errors import NotTrustedError, UsageError
from canthus.frames import Space
from canthus.io.failures import reading
from canthus.io.formats import suffix_of
from canthus.io.landmarks import holds_landmarks, read_landmarks
from canthus.io.landmarks.tps import moved_tps_bytes
from canthus.io.transforms import check_matrix, read_transform
from canthus.io.transforms.transform import Transform
from canthus.landmarks import LandmarkSet
from canthus.registration.result import Registration
from canthus.result import Result
from canthus.scan import Scan
from canthus.units import Units, stated_mm_per_unit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Specimens(Result):
    """A moved `.tps` file. Saved as another, it keeps all its specimens, with their curves and comments."""

    path: Path
    move: Callable[[LandmarkSet], LandmarkSet]

    @property
    def landmark_set(self) -> LandmarkSet:
        """The moved landmarks, if the file holds only one specimen."""
        return self.move(read_landmarks(self.path))

    def tps_bytes(self) -> bytes:
        with reading(self.path, "landmarks"):
            return moved_tps_bytes(self.path, self.move)


def apply(
    transform: Registration | Aligned | Change | FilePath | ArrayLike,
    source: Source | Marks | Face,
    units: Units = "auto",
    *,
    inverse: bool = False,
    space: Space | None = None,
    force: bool = False,
) -> Scan | LandmarkSet | Specimens:
    """Put a transform on another scan or on landmarks, which are given in the moving scan's coordinates.

    Args:
        transform: The result of `register`, `align` or `compare`; a saved `.json`, `.txt` or `.tfm`; or a (4, 4)
            matrix, which acts on the numbers as they stand.
        source: Anything that `read` takes, a landmark file, names with (3,) positions, or a `Face` for its landmarks.
        units: The unit of the scan that the source belongs to, if it does not state it.
        inverse: Go from the fixed scan to the moving one.
        space: "RAS" or "LPS": the source's coordinate system, if it does not state it.
        force: Use a registration even though it is not trusted.

    Returns:
        A moved `Scan` for a scan, `Specimens` for a `.tps` file, and a `LandmarkSet` for any other landmarks.

    Raises:
        NotTrustedError: The registration is not trusted.
        UsageError: The answer depends on a space or a unit that nothing states.

    Examples:
        >>> result = canthus.register("camera.ply", "mri.nii")
        >>> canthus.apply(result, "camera.ply").space
        'RAS'
        >>> in_camera = canthus.apply(result, {"entry": [12, -30, 41]}, inverse=True)
        >>> in_camera.landmarks["entry"].position.shape
        (3,)
    """
    given = _as_transform(transform)
    if not (given.trusted or force):
        name = f"{transform}: this" if isinstance(transform, str | os.PathLike) else "the"
        raise NotTrustedError(f"{name} registration is not trusted, so it was not applied (--force overrides)")
    given, mm_per_unit = given.inverse() if inverse else given, stated_mm_per_unit(units)
    input_files = files_among(source, transform)

    def moved(marks: LandmarkSet) -> LandmarkSet:
        stated = replace(marks, space=space or marks.space, mm_per_unit=mm_per_unit or marks.mm_per_unit)
        return replace(given.of_landmarks(stated), input_files=input_files)

    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path and suffix_of(path) == ".tps":
        return Specimens(path=path, move=moved, input_files=input_files)
    if isinstance(source, Face):
        return moved(source.landmark_set)
    if isinstance(source, LandmarkSet | Mapping):
        return moved(as_marks(source))
    if path and holds_landmarks(path):
        return moved(read_landmarks(path))
    scan = read(source)
    stated = replace(scan, space=space or scan.space, mm_per_unit=mm_per_unit or scan.mm_per_unit)
    return replace(given.of_scan(stated), input_files=scan.input_files + input_files)


def _as_transform(given: Registration | Aligned | Change | FilePath | ArrayLike) -> Transform:
    if isinstance(given, Registration | Aligned):
        return given.transform
    if isinstance(given, Change):
        return Transform(given.matrix, given.after.frame, given.before.frame, given.is_usable)
    if isinstance(given, str | os.PathLike):
        return read_transform(Path(given))
    try:
        check_matrix(matrix := np.array(given, float))
    except (TypeError, ValueError) as error:
        raise UsageError(f"the transform: {error}") from error
    return Transform(matrix)
