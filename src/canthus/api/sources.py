"""Turn whatever the user passes into scans, bundles, landmarks and the sides of a registration."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from canthus.detection.bundle.loading import Bundle, load_bundle
from canthus.detection.face import Face
from canthus.detection.locate import locate_in
from canthus.errors import NoFaceError, UsageError
from canthus.io.landmarks import read_landmarks
from canthus.io.read import read
from canthus.landmarks import Landmark, LandmarkSet
from canthus.registration.side import Side, clicked_side, located_side, unit_by_landmarks
from canthus.scan import Scan
from canthus.units import Units, stated_mm_per_unit

Source = str | os.PathLike[str] | Scan | ArrayLike
Model = str | os.PathLike[str] | Bundle | None
Marks = str | os.PathLike[str] | LandmarkSet | Mapping[str, ArrayLike]

_thread_pools = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[object]:
    """Our matrices are small: more threads only slow them, and would make the answer depend on the machine."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1)
    return limit


def as_scan(source: Source) -> Scan:
    if isinstance(source, Scan):
        return source
    return read(source) if isinstance(source, str | os.PathLike) else Scan.from_points(source)


def as_bundle(model: Model) -> Bundle:
    return model if isinstance(model, Bundle) else load_bundle(model)


@dataclass(frozen=True)
class SideRequest:
    """One side of a registration as the user gave it."""

    role: str
    source: Scan | Face
    units: Units
    marks: LandmarkSet | None

    @staticmethod
    def of(role: str, source: Source | Face, units: Units, marks: Marks | None) -> "SideRequest":
        return SideRequest(role, source if isinstance(source, Face) else as_scan(source), units, as_marks(marks))

    def side(self, bundle: Bundle) -> Side:
        scan = self.source.scan if isinstance(self.source, Face) else self.source
        if self.marks is not None:
            marks = self.marks.in_space(scan.space)
            return clicked_side(scan, marks, self._clicked_mm_per_unit(scan, marks, bundle))
        if isinstance(self.source, Face):
            if self.source.bundle.sha256 != bundle.sha256:
                raise UsageError(f"the {self.role} face was located with another model; pass that one as `model`")
            return located_side(self.source, is_chosen=True)
        try:
            face = locate_in(scan, self.units, bundle, "rough")
        except NoFaceError as error:
            raise error.on_side(self.role) from None
        return located_side(face, is_chosen=False)

    def _clicked_mm_per_unit(self, scan: Scan, marks: LandmarkSet, bundle: Bundle) -> float:
        mm_per_unit = (
            stated_mm_per_unit(self.units) or scan.mm_per_unit or unit_by_landmarks(scan, marks, bundle.face_model)
        )
        if mm_per_unit is None:
            raise UsageError(f"{scan.name}: the {self.role} landmarks do not show its unit; give its units")
        return mm_per_unit


def as_marks(marks: Marks | None) -> LandmarkSet | None:
    if marks is None or isinstance(marks, LandmarkSet):
        return marks
    if isinstance(marks, str | os.PathLike):
        return read_landmarks(marks)
    positions = Scan.from_points(list(marks.values()), "landmarks").points
    if not np.isfinite(positions).all():
        raise UsageError("landmarks must be finite; leave out any that are missing")
    return LandmarkSet({name: Landmark(position, True) for name, position in zip(marks, positions, strict=True)})
