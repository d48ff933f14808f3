"""What is known of a set of coordinates, and how to take points from one such set to another."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import scale_of, scaling
from canthus.units import named_unit

Space = Literal["RAS", "LPS"]


def lps_flip(space: Space | None) -> Floats:
    """The (4, 4) turn between `space` and LPS, in either direction. No stated space counts as LPS."""
    return np.diag([-1.0, -1.0, 1.0, 1.0]) if space == "RAS" else np.eye(4)


@dataclass(frozen=True, eq=False)
class Frame:
    """The coordinates of a scan, of a landmark file, or of one end of a transform. None is "not stated"."""

    mm_per_unit: float | None = None
    space: Space | None = None
    shown_from_own: Floats | None = None
    """(4, 4), to where 3D Slicer shows these coordinates, in the same space.

    Slicer takes most files as they stand. But it scales an OBJ from Mimics to millimetres, ignores an NRRD's unit,
    and may place a NIfTI by its qform where we use its sform.
    """

    @property
    def slicer_from_own(self) -> Floats:
        """(4, 4), to the LPS coordinates of 3D Slicer's and ITK's files."""
        return lps_flip(self.space) if self.shown_from_own is None else lps_flip(self.space) @ self.shown_from_own


def change_of_frame(source: Frame, target: Frame) -> Floats:
    """The (4, 4) move of points from `source` to `target`, where both describe the same scan.

    What the source does not state is taken to be as in the target.
    """
    if source.shown_from_own is not None and source.space is not None:
        target_from_source: Floats = np.linalg.inv(target.slicer_from_own) @ source.slicer_from_own
    elif source.space is not None:
        target_from_source = lps_flip(target.space) @ lps_flip(source.space)
    else:
        target_from_source = np.eye(4)
    if source.mm_per_unit and target.mm_per_unit:
        # Only named units convert. Two estimates of one scan's scale differ, but they describe the same numbers.
        source_mm = named_unit(source.mm_per_unit / scale_of(target_from_source))
        if source_mm and (target_mm := named_unit(target.mm_per_unit)):
            return scaling(source_mm / target_mm) @ target_from_source
    return target_from_source
