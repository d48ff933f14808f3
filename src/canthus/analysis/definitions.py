"""What to measure, as data: a formula and the landmarks that it takes."""

import tomllib
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import dots, lengths, normalised
from canthus.io.failures import reading
from canthus.landmark_names import our_names

BUILT_IN = Path(__file__).with_name("measurements.toml")

Unit = Literal["mm", "deg", "ratio"]


def _distance(points_mm: Floats) -> Floats:
    return lengths(points_mm[0] - points_mm[1])


def _angle(points_mm: Floats) -> Floats:
    first, second = (normalised(points_mm[end] - points_mm[1]) for end in (0, 2))
    degrees: Floats = np.degrees(np.arctan2(lengths(np.cross(first, second)), dots(first, second)))
    return degrees


def _angle_in_front(points_mm: Floats) -> Floats:
    """Return the angle in the profile, from the upper point round the front to the lower."""
    upper, lower = (np.arctan2(*np.moveaxis(points_mm[end] - points_mm[1], -1, 0)[[2, 1]]) for end in (0, 2))
    degrees: Floats = np.degrees(lower - upper) % 360
    return degrees


def _ahead_of_line(points_mm: Floats) -> Floats:
    """Return how far the first point lies, in the profile, ahead of the line through the other two."""
    point, upper, lower = points_mm * [0, 1, 1]
    ahead: Floats = np.cross(normalised(upper - lower), point - lower)[..., 0]
    return ahead


class Formula(NamedTuple):
    points: int
    unit: Unit
    of: Callable[[Floats], Floats]
    """Its value, from (points, ..., 3) positions along the anatomical axes."""


FORMULAS = {
    "distance": Formula(2, "mm", _distance),
    "angle": Formula(3, "deg", _angle),
    "angle_in_front": Formula(3, "deg", _angle_in_front),
    "angle_behind": Formula(3, "deg", lambda points_mm: 360 - _angle_in_front(points_mm)),
    "ahead_of_line": Formula(3, "mm", _ahead_of_line),
    "ratio": Formula(4, "ratio", lambda points_mm: _distance(points_mm[:2]) / _distance(points_mm[2:])),
}


class Definition(NamedTuple):
    formula: str
    landmarks: tuple[str, ...]


def read_definitions(own_files: Iterable[Path], available: Collection[str]) -> dict[str, Definition]:
    """Return our definitions that the landmarks allow, then the user's, which replace ours of the same name."""
    definitions = {
        name: each for name, each in _read(BUILT_IN, available).items() if set(each.landmarks) <= set(available)
    }
    for path in own_files:
        with reading(path, "measurements"):
            for name, definition in _read(path, available).items():
                if unknown := [label for label in definition.landmarks if label not in available]:
                    raise ValueError(f"{name!r} takes {unknown[0]!r}, which is not a landmark")
                definitions[name] = definition
    return definitions


def _read(path: Path, available: Collection[str]) -> dict[str, Definition]:
    try:
        tables = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), dict[str, dict[str, list[str]]])
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise ValueError(f'{error}; write each as in: width = {{ distance = ["al_r", "al_l"] }}') from error
    definitions = {}
    for name, table in tables.items():
        if len(table) != 1 or not table.keys() <= FORMULAS.keys():
            raise ValueError(f"{name!r} needs exactly one of {', '.join(FORMULAS)}")
        ((formula, labels),) = table.items()
        if len(labels) != FORMULAS[formula].points:
            raise ValueError(f"{name!r} has {len(labels)} landmarks, and {formula} takes {FORMULAS[formula].points}")
        choices = [[label] if label in available else our_names(label) or [label] for label in labels]
        prefixes = ("right_", "left_") if max(map(len, choices)) > 1 else ("",)
        for side, prefix in enumerate(prefixes):
            definitions[prefix + name] = Definition(formula, tuple(names[side % len(names)] for names in choices))
    return definitions
