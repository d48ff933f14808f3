"""Turn whatever the user passes into scans, bundles and landmarks."""

import os
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from canthus.errors import UsageError
from canthus.frames import Frame
from canthus.geometry.arrays import Floats
from canthus.io.landmarks import read_landmarks
from canthus.landmarks import Landmark, LandmarkSet
from canthus.model.loading import Bundle, load_bundle
from canthus.result import Result
from canthus.scan import Scan

FilePath = str | os.PathLike[str]
Source = str | os.PathLike[str] | Scan | ArrayLike | Any
"""A file, a `Scan`, an (N, 3) array, or another library's mesh, cloud or image."""
Model = str | os.PathLike[str] | Bundle | None
Marks = str | os.PathLike[str] | LandmarkSet | Mapping[str, ArrayLike]
Targets = Marks | Sequence[Any] | Floats
"""Named points, one point, or a sequence of points and landmark files."""


def as_bundle(model: Model) -> Bundle:
    return model if isinstance(model, Bundle) else load_bundle(model)


@overload
def as_marks(marks: Marks) -> LandmarkSet: ...
@overload
def as_marks(marks: None) -> None: ...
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
    """Return the targets by name, in the scan's own coordinates. Bare points are named by their coordinates."""
    if targets is None:
        return {}
    if isinstance(targets, str | os.PathLike | LandmarkSet | Mapping):
        return {name: mark.position for name, mark in as_marks(targets).on(frame).landmarks.items()}
    named: dict[str, Floats] = {}
    is_one_point = any(isinstance(value, Real) for value in targets)
    for target in [targets] if is_one_point else targets:
        if isinstance(target, str | os.PathLike):
            named |= as_targets(target, frame)
        else:
            (point,) = Scan.from_points([target], "a target").points
            named["({:g}, {:g}, {:g})".format(*point)] = point
    return named


def files_among(*arguments: object) -> tuple[Path, ...]:
    """Return the files that these arguments name, or that they were made from."""
    files: list[Path] = []
    for argument in arguments:
        if isinstance(argument, str | os.PathLike):
            files.append(Path(argument).absolute())
        elif isinstance(argument, Result):
            files += argument.input_files
        elif isinstance(argument, list | tuple):
            files += [Path(each).absolute() for each in argument if isinstance(each, str | os.PathLike)]
    return tuple(dict.fromkeys(files))


def as_paths(paths: FilePath | Sequence[FilePath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
