"""Regions that the user leaves out of a registration."""

from collections.abc import Sequence

import numpy as np

from canthus.errors import UsageError
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import lengths, move
from canthus.landmarks import FIVE, upright_from_five
from canthus.registration.side import Side

_HALVES = {"left": (1, 0, 0), "right": (-1, 0, 0), "upper": (0, 1, 0), "lower": (0, -1, 0)}
_FORMS = "left, right, upper, lower, LANDMARK:RADIUS_MM or X,Y,Z:RADIUS_MM"


def is_excluded(points_mm: Floats, regions: Sequence[str], landmarks_mm: dict[str, Floats], fixed: Side) -> Mask:
    """Which points lie in any region. Points and landmarks are in the fixed side's local frame."""
    excluded = np.zeros(len(points_mm), bool)
    for region in [regions] if isinstance(regions, str) else regions:
        if region in _HALVES:
            if not set(FIVE) <= landmarks_mm.keys():
                raise UsageError(f"excluding {region!r} needs these landmarks on one side: {', '.join(FIVE)}")
            upright = upright_from_five(np.array([landmarks_mm[name] for name in FIVE]))
            excluded |= move(upright, points_mm) @ _HALVES[region] > 0
            continue
        place, _, radius = region.rpartition(":")
        try:
            centre_mm = landmarks_mm.get(place)
            if centre_mm is None:
                centre_mm = move(fixed.local_from_scan, np.array(place.split(","), float).reshape(3))
            if not (float(radius) > 0 and np.isfinite(centre_mm).all()):
                raise ValueError(region)
        except ValueError:
            raise UsageError(f"cannot exclude {region!r}: a region is {_FORMS}") from None
        excluded |= lengths(points_mm - centre_mm) < float(radius)
    return excluded
