"""The landmarks' names, and the upright frame that they define. Left and right are the subject's."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from canthus.errors import UsageError
from canthus.frames import Frame, Space, change_of_frame
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import dots, invert, move, normalised, rigid, scaling
from canthus.result import Result

FIVE = ("right_outer_canthus", "left_outer_canthus", "nasal_tip", "right_nasolabial", "left_nasolabial")
CLASSIC = (
    *FIVE,
    "right_inner_canthus",
    "left_inner_canthus",
    "glabella",
    "nasion",
    "subnasale",
    "right_alare",
    "left_alare",
    "right_mouth_corner",
    "left_mouth_corner",
    "upper_lip",
    "lower_lip",
    "pogonion",
    "right_preauricular",
    "left_preauricular",
)
"""What a table for morphometrics holds unless more is asked for."""
NAMES = (
    *CLASSIC,
    "soft_tissue_nasion",
    "columella",
    "stomion",
    "sublabiale",
    "gnathion",
    "menton",
    "right_alar_curvature",
    "left_alar_curvature",
    "right_subalare",
    "left_subalare",
    "right_crista_philtri",
    "left_crista_philtri",
    "right_upper_lid",
    "left_upper_lid",
    "right_lower_lid",
    "left_lower_lid",
    "right_tragion",
    "left_tragion",
)
INSIDE_HEAD_MM = np.array([0, 10, -85], np.float32)
"""In the upright frame: the point that normals are turned away from. The networks are trained with it."""
MID_HEAD_MM = np.array([0.0, 0.0, -70.0])
"""In the upright frame: the middle of the head, at which a registration is judged and on which pictures centre."""
ACROSS_MIDLINE = np.array([-1, 1, 1])
"""In the upright frame: a point times this is its mirror image."""


@dataclass(frozen=True, eq=False)
class Landmark:
    """One anatomical point of a scan."""

    position: Floats
    """(3,), in the scan's own coordinates and units."""
    observed: bool
    """True when the scan shows its feature, and it lies on the scan; False when the point is inferred."""
    radius95_mm: float | None = None
    """An anatomist's point is expected to lie this close 95 % of the time. None from the paper's method alone."""


@dataclass(frozen=True, eq=False)
class LandmarkSet(Result):
    """Named landmarks, with what is known of the coordinates that they are in."""

    landmarks: dict[str, Landmark]
    """Each by its name."""
    mm_per_unit: float | None = None
    """The unit of the scan that they belong to, where it is known."""
    space: Space | None = None
    converted_to_mm: bool = False
    """True when the positions are millimetres whatever that scan's unit, as in a `.tps` file."""
    shown_from_own: Floats | None = None
    """Where 3D Slicer shows the positions, if that is known; see `Frame`."""

    @staticmethod
    def in_frame(landmarks: dict[str, Landmark], frame: Frame) -> "LandmarkSet":
        return LandmarkSet(landmarks, frame.mm_per_unit, frame.space, shown_from_own=frame.shown_from_own)

    @property
    def frame(self) -> Frame:
        """The unit and space of the scan that they belong to."""
        return Frame(self.mm_per_unit, self.space, self.shown_from_own)

    @property
    def positions(self) -> Floats:
        """(N, 3)"""
        return np.array([mark.position for mark in self.landmarks.values()]).reshape(-1, 3)

    def moved(self, target_from_source: Floats) -> "LandmarkSet":
        marks = {
            name: replace(mark, position=move(target_from_source, mark.position))
            for name, mark in self.landmarks.items()
        }
        return replace(self, landmarks=marks)

    def only(self, names: Iterable[str]) -> "LandmarkSet":
        """Return the named landmarks that it has, in this order."""
        return replace(self, landmarks={name: self.landmarks[name] for name in names if name in self.landmarks})

    def in_mm(self) -> "LandmarkSet":
        if self.converted_to_mm or not self.landmarks:
            return self
        if self.mm_per_unit is None:
            raise UsageError("these landmarks' unit is unknown, so they cannot be put in millimetres; give --units")
        return replace(self.moved(scaling(self.mm_per_unit)), converted_to_mm=True)

    def on(self, frame: Frame) -> "LandmarkSet":
        """Return them in the coordinates of a scan with this frame. Millimetres stay so while its unit is unknown."""
        if not self.converted_to_mm:
            moved = self.moved(change_of_frame(self.frame, frame)).landmarks
            return LandmarkSet.in_frame(moved, replace(frame, mm_per_unit=frame.mm_per_unit or self.mm_per_unit))
        turned = self.moved(change_of_frame(Frame(space=self.space), frame))
        if (mm_per_unit := frame.mm_per_unit or self.mm_per_unit) is None:
            return replace(turned, space=frame.space)
        own = turned.moved(scaling(1 / mm_per_unit)).landmarks
        return LandmarkSet.in_frame(own, replace(frame, mm_per_unit=mm_per_unit))


def mirror_name(name: str) -> str:
    """The same landmark on the other side of the face."""
    side, _, rest = name.partition("_")
    return {"left": f"right_{rest}", "right": f"left_{rest}"}.get(side, name)


def without_side(name: str) -> str:
    return name.removeprefix("left_").removeprefix("right_")


def outward_normals(upright_mm: Floats, normals: Floats) -> Floats:
    """The normals of points in the upright frame, each turned to point out of the head."""
    turned: Floats = normals * np.copysign(1, dots(normals, upright_mm - INSIDE_HEAD_MM))[:, None]
    return turned


def upright_from_five(five: Floats) -> Floats:
    """The (4, 4) move into the upright frame: origin amid the five, x to the left, y up, z out of the face."""
    right_eye, left_eye, _, right_fold, left_fold = five
    left = normalised(left_eye + left_fold - right_eye - right_fold)
    forward = normalised(np.cross(left, left_eye + right_eye - left_fold - right_fold))
    return invert(rigid(np.column_stack([left, np.cross(forward, left), forward]), five.mean(axis=0)))
