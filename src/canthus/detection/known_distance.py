"""Fix an unscaled scan's scale by a distance that was measured on the person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from canthus.errors import UsageError
from canthus.geometry.rigid import lengths
from canthus.landmark_names import our_name
from canthus.landmarks import Landmark


@dataclass(frozen=True)
class KnownDistance:
    """The distance between two named landmarks."""

    first: str
    second: str
    distance_mm: float

    def __post_init__(self) -> None:
        if self.first == self.second:
            raise UsageError("a known distance needs two different landmarks")
        if not 0 < self.distance_mm < np.inf:
            raise UsageError("a known distance must be a positive number of millimetres")

    def among(self, names: Sequence[str]) -> "KnownDistance":
        """Between two of a model's landmarks, which the user may have given by Farkas's names."""
        first, second = (name if name in names else our_name(name) for name in (self.first, self.second))
        if not {first, second} <= set(names):
            raise UsageError(f"a known distance needs two different landmarks from: {', '.join(names)}")
        return KnownDistance(first, second, self.distance_mm)

    @property
    def names(self) -> set[str]:
        return {self.first, self.second}

    def mm_per_unit(self, landmarks: Mapping[str, Landmark], scan_name: str) -> float:
        """From landmarks in the scan's own coordinates. An inferred one is no measurement of it, and is refused."""
        for name in (self.first, self.second):
            if name not in landmarks or not landmarks[name].observed:
                raise UsageError(f"{scan_name}: {name} is not on the scan, so a distance to it cannot fix the scale")
        distance = float(lengths(landmarks[self.first].position - landmarks[self.second].position))
        if distance == 0:
            raise UsageError(f"{scan_name}: {self.first} and {self.second} lie in the same place")
        return self.distance_mm / distance
