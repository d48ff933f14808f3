"""Turn whatever the user passes into scans, bundles and landmarks."""

import os
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from canthus.errors import UsageError
from canthus.frames import Frame
from canthus.geometry.arrays import Floats
from canthus.io.landmarks import read_landmarks
from canthus.io.read import read
from canthus.landmarks import Landmark, LandmarkSet
from canthus.model.loading import Bundle, load_bundle
from canthus.scan import Scan

FilePath = str | os.PathLike[str]
Source = str | os.PathLike[str] | Scan | ArrayLike
Model = str | os.PathLike[str] | Bundle | None
Marks = str | os.PathLike[str] | LandmarkSet | Mapping[str, ArrayLike]
Targets = Marks | Sequence[Any] | Floats
"""Named points, one point, or a sequence of points and landmark files."""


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


def as_targets(targets: Targets | None, frame: Frame) -> dict[str, Floats]:
    """By name, in the own coordinates of the scan with this frame. Bare points are named by their coordinates."""
    if targets is None:
        return {}
    if isinstance(targets, str | os.PathLike | LandmarkSet | Mapping):
        marks = as_marks(targets)
        return {name: mark.position for name, mark in marks.on(frame).landmarks.items()} if marks else {}
    named: dict[str, Floats] = {}
    is_one_point = any(isinstance(value, Real) for value in targets)
    for target in [targets] if is_one_point else targets:
        if isinstance(target, str | os.PathLike):
            named |= as_targets(target, frame)
        else:
            (point,) = Scan.from_points([target], "a target").points
            named["({:g}, {:g}, {:g})".format(*point)] = point
    return named


def as_paths(paths: FilePath | Sequence[FilePath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
