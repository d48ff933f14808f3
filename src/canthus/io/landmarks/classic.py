"""Recognise our classic landmarks, in a file that has no names, by how they lie."""

import numpy as np

from canthus.errors import UsageError
from canthus.geometry.rigid import lengths, move, procrustes
from canthus.landmarks import LandmarkSet, mirror_name

# On the mean adult, upright. A point on the right is the mirror image of its twin.
_MEAN_MM = {
    "left_outer_canthus": (46, 35, -8),
    "nasal_tip": (0, -4, 30),
    "left_nasolabial": (35, -33, -8),
    "left_inner_canthus": (18, 33, -2),
    "glabella": (0, 55, 17),
    "nasion": (0, 39, 13),
    "subnasale": (0, -15, 13),
    "left_alare": (19, -5, 9),
    "left_mouth_corner": (24, -36, -5),
    "upper_lip": (0, -30, 13),
    "lower_lip": (0, -45, 8),
    "pogonion": (0, -62, -1),
    "left_preauricular": (74, 19, -81),
}
_MOST_RMS_MM = 12.0  # an infant or an open mouth is under this, and one pair that has changed sides is over it


def lies_like_classic(marks: LandmarkSet) -> bool:
    """Whether these points, at any scale, lie as the landmarks of their names do. Too few to tell are taken to."""
    sides = {mirror_name(name): (-x, y, z) for name, (x, y, z) in _MEAN_MM.items()} | _MEAN_MM
    if len(marks.landmarks) < 3:
        return True
    mean_mm, own = np.array([sides[name] for name in marks.landmarks], float), marks.positions
    own_mm = own * np.sqrt(mean_mm.var(axis=0).sum() / max(own.var(axis=0).sum(), np.finfo(float).eps))
    try:
        misses_mm = lengths(move(procrustes(own_mm, mean_mm), own_mm) - mean_mm)
    except UsageError:  # they lie on one line
        return False
    return bool(np.sqrt(np.mean(misses_mm**2)) < _MOST_RMS_MM)
