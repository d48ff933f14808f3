"""The numbers that say how far a bundle's answers can be believed."""

from typing import NamedTuple

from msgspec import Struct


class Prior(NamedTuple):
    spread_mm: float
    strength: float
    """The degrees of freedom of the Student's t: how many weights' worth of evidence `spread_mm` counts for."""


class Calibration(Struct, frozen=True):
    finder: dict[str, float]
    priors: dict[str, Prior]
    bound: dict[str, float]
    verdict: dict[str, float]
