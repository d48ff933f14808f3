"""Turn whatever the user passes into scans, bundles and landmarks."""

import os
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from canthus.detection.bundle.loading import Bundle, load_bundle
from canthus.errors import UsageError
from canthus.io.landmarks import read_landmarks
from canthus.io.read import read
from canthus.landmarks import Landmark, LandmarkSet
from canthus.scan import Scan

Source = str | os.PathLike[str] | Scan | ArrayLike
Model = str | os.PathLike[str] | Bundle | None
Marks = str | os.PathLike[str] | LandmarkSet | Mapping[str, ArrayLike]


def as_scan(source: Source) -> Scan:
    if isinstance(source, Scan):
        return source
    return read(source) if isinstance(source, str | os.PathLike) else Scan.from_points(source)


def as_bundle(model: Model) -> Bundle:
    return model if isinstance(model, Bundle) else load_bundle(model)


def as_marks(marks: Marks | None) -> LandmarkSet | None:
    if marks is None or isinstance(marks, LandmarkSet):
        return marks
    if isinstance(marks, str | os.PathLike):
        return read_landmarks(marks)
    positions = Scan.from_points(list(marks.values()), "landmarks").points
    if not np.isfinite(positions).all():
        raise UsageError("landmarks must be finite; leave out any that are missing")
    return LandmarkSet({name: Landmark(position, True) for name, position in zip(marks, positions, strict=True)})
