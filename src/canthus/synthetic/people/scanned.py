"""A labelled scan, set upright, which can stand wherever a generated head does."""

from dataclasses import dataclass

from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.rigid import lengths

_ADULT_SIGMA_MM = 48.0  # the mean head's five landmarks lie this far from their centre, on average


@dataclass(frozen=True, eq=False)
class ScannedFace:
    """A labelled scan in millimetres, in the upright frame of its five landmarks."""

    vertices: Floats
    triangles: Indices | None
    five: Floats

    @property
    def size(self) -> float:
        """The face's size, relative to the mean adult's."""
        return float(lengths(self.five).mean() / _ADULT_SIGMA_MM)
