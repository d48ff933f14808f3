"""`locate` and `register`: they take whatever the user has, and hand the work down."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from canthus.detection.bundle import Bundle, load_bundle
from canthus.detection.face import Face
from canthus.detection.locate import KnownDistance, Method, locate_in
from canthus.errors import NoFaceError, UsageError
from canthus.io.marks import read_landmarks
from canthus.io.read import read
from canthus.landmarks import Landmark, LandmarkSet
from canthus.registration.register import Registration, register_sides
from canthus.registration.side import Side, clicked_side, located_side, unit_by_landmarks
from canthus.scan import Scan
from canthus.units import Units, stated_mm_per_unit

Source = str | os.PathLike[str] | Scan | ArrayLike
Model = str | os.PathLike[str] | Bundle | None
Marks = str | os.PathLike[str] | LandmarkSet | Mapping[str, ArrayLike]

_thread_pools = cache(ThreadpoolController)


def _as_scan(source: Source, name: str) -> Scan:
    if isinstance(source, Scan):
        return source
    return read(source) if isinstance(source, str | os.PathLike) else Scan.from_points(source, name)


def _as_bundle(model: Model) -> Bundle:
    return model if isinstance(model, Bundle) else load_bundle(model)


def locate(
    source: Source,
    units: Units = "auto",
    *,
    method: Method = "fit",
    face: int = 1,
    known_distance: tuple[str, str, float] | None = None,
    model: Model = None,
) -> Face:
    """Find the landmarks of a face in any pose.

    Args:
        source: A path, an (N, 3) array, or the `Scan` from `read`.
        units: "mm", "cm", "m", "in" or millimetres per unit. "auto" recognises the unit from the face's size,
            and estimates the scale if none fits; "unknown" goes straight to the estimate.
        method: "fit" gives all landmarks, from the fitted face model. "paper" gives the fused experts' five.
        face: Which face to take when there are several, the clearest being 1.
        known_distance: Two landmarks' names and the millimetres between them, to fix an unscaled scan's scale.
        model: A bundle, or its folder. By default, the shipped one.

    Raises:
        NoFaceError: The surface holds no face.
        InputError: The source or the model cannot be read.
    """
    scan, bundle = _as_scan(source, "array"), _as_bundle(model)
    # The matrices are small: more threads only slow them, and would make the answer depend on the machine.
    with _thread_pools().limit(limits=1):
        return locate_in(scan, units, bundle, method, face, KnownDistance(*known_distance) if known_distance else None)


@dataclass(frozen=True)
class _Request:
    role: str
    source: Scan | Face
    units: Units
    marks: LandmarkSet | None

    def side(self, bundle: Bundle) -> Side:
        scan = self.source.scan if isinstance(self.source, Face) else self.source
        if self.marks is not None:
            marks = self.marks.in_space(scan.space)
            return clicked_side(scan, marks, self._clicked_mm_per_unit(scan, marks, bundle))
        if isinstance(self.source, Face):
            if self.source.bundle.sha256 != bundle.sha256:
                raise UsageError(f"the {self.role} face was located with another model; pass that one as `model`")
            return located_side(self.source)
        try:
            face = locate_in(scan, self.units, bundle)
        except NoFaceError as error:
            raise error.on_side(self.role) from None
        if face.faces_in_scan > 1:
            raise UsageError(
                f"{scan.name}: the {self.role} scan holds {face.faces_in_scan} faces; choose one by number"
            )
        return located_side(face)

    def _clicked_mm_per_unit(self, scan: Scan, marks: LandmarkSet, bundle: Bundle) -> float:
        mm_per_unit = (
            stated_mm_per_unit(self.units) or scan.mm_per_unit or unit_by_landmarks(scan, marks, bundle.face_model)
        )
        if mm_per_unit is None:
            raise UsageError(f"{scan.name}: the {self.role} landmarks do not show its unit; give its units")
        return mm_per_unit


def _as_marks(marks: Marks | None) -> LandmarkSet | None:
    if marks is None or isinstance(marks, LandmarkSet):
        return marks
    if isinstance(marks, str | os.PathLike):
        return read_landmarks(marks)
    positions = Scan.from_points(np.array(list(marks.values())), "landmarks").points
    if not np.isfinite(positions).all():
        raise UsageError("landmarks must be finite; leave out any that are missing")
    return LandmarkSet({name: Landmark(position, True) for name, position in zip(marks, positions, strict=True)})


def register(
    moving: Source | Face,
    fixed: Source | Face,
    units: Units = "auto",
    *,
    moving_units: Units | None = None,
    fixed_units: Units | None = None,
    moving_landmarks: Marks | None = None,
    fixed_landmarks: Marks | None = None,
    exclude: Sequence[str] = (),
    model: Model = None,
) -> Registration:
    """Find the rigid motion that puts one scan of a person onto another, and say whether it can be trusted.

    Args:
        moving, fixed: Anything that `locate` takes, or a `Face` from it, which is not located again.
        units: As for `locate`, for both sides.
        moving_units, fixed_units: The same for one side.
        moving_landmarks, fixed_landmarks: The user's own, for a scan with no face to find: a landmark file, or
            names and positions in the scan's coordinates. The two sides must share three names.
        exclude: Regions to leave out of the fit: "left", "right", "upper", "lower", "nasal_tip:30" for a ball
            of that many millimetres, or "x,y,z:30" for one about a point of the fixed scan.
        model: A bundle, or its folder.

    Raises:
        NoFaceError: A side, which the message names, has no face and no landmarks.
    """
    bundle = _as_bundle(model)
    requests = [
        _Request(
            role, source if isinstance(source, Face) else _as_scan(source, "array"), own or units, _as_marks(marks)
        )
        for role, source, own, marks in (
            ("moving", moving, moving_units, moving_landmarks),
            ("fixed", fixed, fixed_units, fixed_landmarks),
        )
    ]
    with _thread_pools().limit(limits=1), ThreadPoolExecutor(2) as pool:
        moving_side, fixed_side = pool.map(lambda request: request.side(bundle), requests)
        return register_sides(moving_side, fixed_side, [exclude] if isinstance(exclude, str) else exclude)
