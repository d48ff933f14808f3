"""Work out a scan's unit, or failing that its scale, from the size at which it shows a face."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from canthus.detection.bundle.loading import Bundle
from canthus.detection.detect import Detection, detect
from canthus.detection.finder.candidates import find_candidates
from canthus.detection.fitting.fit import Step
from canthus.detection.prepare import Prepared
from canthus.units import MM_PER_UNIT

HUMAN_SIZES = (0.66, 1.27)  # of a face relative to the mean adult's: an infant to beyond the largest adult

_SCENE_RADII_MM = (30.0, 10_000.0)  # from part of a child's face to a hall
_MESH_RADII_MM = (30.0, 2_500.0)
_UNSCALED_RADII_MM = np.geomspace(55, 750, 11)
_UNSCALED_LEAST_SUPPORT = 40.0  # many scales are many chances of a false face
_UNSCALED_SURE_SUPPORT = 60.0


class Found(NamedTuple):
    faces: list[Detection]
    mm_per_unit: float
    is_estimate: bool


def at_scale(scan: Prepared, mm_per_unit: float, bundle: Bundle, steps: Sequence[Step]) -> Found:
    points_mm = scan.surface_mm(mm_per_unit)
    return Found(detect(points_mm, find_candidates(points_mm, bundle), bundle, steps), mm_per_unit, False)


def in_any_unit(scan: Prepared, bundle: Bundle, steps: Sequence[Step]) -> Found:
    """Try each unit in which the scan has a believable extent. They differ too much for two to show a face."""
    least_mm, most_mm = _SCENE_RADII_MM if scan.triangles is None else _MESH_RADII_MM
    for mm_per_unit in MM_PER_UNIT.values():
        if least_mm < scan.radius * mm_per_unit < most_mm:
            found = at_scale(scan, mm_per_unit, bundle, steps)
            if found.faces and HUMAN_SIZES[0] < found.faces[0].fit.size < HUMAN_SIZES[1]:
                return found
    return at_any_scale(scan, bundle, steps)


def at_any_scale(scan: Prepared, bundle: Bundle, steps: Sequence[Step]) -> Found:
    """Search a ladder of scales, then take the face to be of mean adult size."""
    best_support, best_scale = 0.0, 1.0
    for mm_per_unit in (_UNSCALED_RADII_MM / scan.radius).tolist():
        support = max((c.support for c in find_candidates(scan.surface_mm(mm_per_unit), bundle)), default=0.0)
        if support > best_support:
            best_support, best_scale = support, mm_per_unit
        elif best_support > _UNSCALED_SURE_SUPPORT:
            break
    if best_support < _UNSCALED_LEAST_SUPPORT:
        return Found([], best_scale, True)
    found = at_scale(scan, best_scale, bundle, steps)
    for _ in range(2):  # the prior pulls a fitted size toward the mean, so one correction falls short
        if found.faces:
            found = at_scale(scan, found.mm_per_unit / found.faces[0].fit.size, bundle, steps)
    return found._replace(is_estimate=True)
