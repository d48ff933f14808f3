"""The landmarks' names, and the upright frame that they define. Left and right are the subject's."""

from dataclasses import dataclass

import numpy as np

from canthus.arrays import Floats
from canthus.geometry.rigid import invert, normalised, rigid

FIVE = ("right_outer_canthus", "left_outer_canthus", "nasal_tip", "right_nasolabial", "left_nasolabial")
NAMES = (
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


@dataclass(frozen=True, eq=False)
class Landmark:
    """One anatomical point of a scan."""

    position: Floats
    """(3,), in the scan's own coordinates and units."""
    observed: bool
    """True when scanned skin lies within about 3 mm; False when the point is inferred."""
    radius95_mm: float | None = None
    """The truth lies this close 95 % of the time on generated heads. None from the paper's method alone."""


def upright_from_five(five: Floats) -> Floats:
    """The (4, 4) move into the upright frame: origin amid the five, x to the left, y up, z out of the face."""
    right_eye, left_eye, _, right_fold, left_fold = five
    left = normalised(left_eye + left_fold - right_eye - right_fold)
    forward = normalised(np.cross(left, left_eye + right_eye - left_fold - right_fold))
    return invert(rigid(np.column_stack([left, np.cross(forward, left), forward]), five.mean(axis=0)))
