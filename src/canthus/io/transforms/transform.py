"""A saved transform, and how it is put on scans and landmarks whose frames may differ from its own."""

from dataclasses import dataclass, replace

import numpy as np

from canthus.errors import UsageError
from canthus.frames import Frame, change_of_frame, lps_flip
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move, scale_of
from canthus.landmarks import LandmarkSet
from canthus.scan import Scan
from canthus.units import named_unit

SLICER_FRAME = Frame(space="LPS", shown_from_own=np.eye(4))
"""Both ends of a transform from ITK or 3D Slicer, which does not say what its scans' own frames were."""

_LEAST_CHANGE_OF_UNIT = 2.0  # an inch is 2.54 centimetres, and no head is twice another's size


@dataclass(frozen=True, eq=False)
class Transform:
    fixed_from_moving: Floats
    moving: Frame | None = None
    """None for a bare matrix, which is applied to the numbers as they stand."""
    fixed: Frame | None = None
    trusted: bool = True

    def inverse(self) -> "Transform":
        return Transform(np.linalg.inv(self.fixed_from_moving), self.fixed, self.moving, self.trusted)

    def of_scan(self, scan: Scan) -> Scan:
        source = scan.frame()
        if source.shown_from_own is None and (scan.space or self.moving is SLICER_FRAME):
            source = replace(source, shown_from_own=np.eye(4))  # a mesh's tag, or its lack of one, is Slicer's
        if self.moving is SLICER_FRAME:
            source = replace(source, space=scan.space or "LPS")
        with np.errstate(invalid="ignore"):  # infinite points stay unusable
            points = move(self.fixed_from_moving @ change_of_frame(source, self.moving or source), scan.points)
        fixed = self.fixed or Frame(space=scan.space)
        moved = Scan(points, scan.triangles, scan.colours, scan.name, texture=scan.texture, origin=scan.origin)
        return replace(moved, space=fixed.space, shown_from_own=fixed.shown_from_own, input_files=scan.input_files)

    def of_landmarks(self, marks: LandmarkSet) -> LandmarkSet:
        """Move them. Raises `UsageError` if neither they nor it state something that the answer depends on."""
        if self.moving is SLICER_FRAME and marks.space is None:
            if marks.shown_from_own is None:
                self._refuse_if_space_matters()
            marks = replace(marks, space="LPS")
        marks = marks.on(self.moving or marks.frame)
        scale = scale_of(self.fixed_from_moving)
        if marks.converted_to_mm and max(scale, 1 / scale) > _LEAST_CHANGE_OF_UNIT:
            raise UsageError(
                f"the transform changes the unit by {scale:.4g} times, and the landmarks are in millimetres "
                "whatever their scan's unit; give that unit with --units"
            )
        fixed = self.fixed or Frame(space=marks.space)
        mm_per_unit = marks.mm_per_unit and (named_unit(marks.mm_per_unit / scale) or marks.mm_per_unit)
        moved = marks.moved(self.fixed_from_moving)
        return replace(
            moved, mm_per_unit=fixed.mm_per_unit or mm_per_unit, space=fixed.space, shown_from_own=fixed.shown_from_own
        )

    def _refuse_if_space_matters(self) -> None:
        flip = lps_flip("RAS")
        if not np.allclose(flip @ self.fixed_from_moving @ flip, self.fixed_from_moving):
            raise UsageError(
                "the transform is in LPS, and the landmarks do not say whether they are in RAS or LPS; give --space "
                "(RAS for a NIfTI, MGZ or FreeSurfer scan, or a mesh tagged so, and otherwise LPS)"
            )
