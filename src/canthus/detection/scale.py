"""Work out a scan's unit, or failing that its scale, from the size at which it shows a face."""

from typing import NamedTuple

import numpy as np

from canthus.detection.detect import Detection, Effort, detect
from canthus.detection.finder.candidates import Thoroughness, find_candidates
from canthus.detection.finder.shells import without_shells
from canthus.detection.outer_skin import outer_surface, without_inner_wall
from canthus.detection.prepare import Prepared
from canthus.detection.sizes import is_life_size
from canthus.geometry.rigid import scaling
from canthus.model.loading import Bundle
from canthus.units import MM_PER_UNIT

_SCENE_RADII_MM = (30.0, 10_000.0)  # from part of a child's face to a hall
_MESH_RADII_MM = (30.0, 2_500.0)
_UNSCALED_RADII_MM = np.geomspace(55, 750, 11)
# At a wrong scale, a small object is as large as a hall, and would take as long to search.
_MOST_SCOUTS_OF_A_GUESS, _MOST_SHELL_VOXELS_OF_A_GUESS = 800, 25_000
_ONE_OF_MANY_SCALES = Thoroughness(looks_again=False, most_scouts=220)


class Found(NamedTuple):
    faces: list[Detection]
    prepared: Prepared
    """The surface that they were found on."""
    mm_per_unit: float
    is_estimate: bool
    is_unit_guessed: bool = False


def at_scale(scan: Prepared, mm_per_unit: float, bundle: Bundle, effort: Effort, *, is_guess: bool = False) -> Found:
    finding = effort.finding._replace(most_scouts=_MOST_SCOUTS_OF_A_GUESS) if is_guess else effort.finding
    most_shell_voxels = _MOST_SHELL_VOXELS_OF_A_GUESS if is_guess else np.inf

    def faces_on(prepared: Prepared) -> list[Detection]:
        points_mm = prepared.surface_mm(mm_per_unit)
        faces = detect(points_mm, find_candidates(points_mm, bundle, finding), bundle, effort)
        if faces or (bare_mm := without_shells(points_mm, most_shell_voxels)) is None:
            return faces
        least_support = bundle.calibration.acceptance.convincing_support
        strong = [found for found in find_candidates(bare_mm, bundle) if found.support > least_support]
        return detect(points_mm, strong, bundle, effort)

    faces = faces_on(scan)
    # Where a thresholded head is cut open, its sinuses do not count as buried, yet they confuse the finder.
    support = faces[0].support if faces else 0
    if support < bundle.calibration.acceptance.convincing_support and (outer := outer_surface(scan)):
        clearer = faces_on(outer)
        scan, faces = (outer, clearer) if clearer and clearer[0].support > support else (scan, faces)
    if faces and (outer := without_inner_wall(scan, faces[0].experts.upright_from_cloud @ scaling(mm_per_unit))):
        scan, faces = outer, faces_on(outer)
    return Found(faces, scan, mm_per_unit, is_estimate=False)


def in_any_unit(scan: Prepared, bundle: Bundle, effort: Effort) -> Found:
    """Try each unit in which the scan has a believable extent. They differ too much for two to show a face."""
    least_mm, most_mm = _SCENE_RADII_MM if scan.triangles is None else _MESH_RADII_MM
    for mm_per_unit in MM_PER_UNIT.values():
        if least_mm < scan.radius * mm_per_unit < most_mm:
            found = at_scale(scan, mm_per_unit, bundle, effort, is_guess=True)
            if found.faces and is_life_size(found.faces[0].fit.size, found.faces[0].fit.landmarks_mm[:5]):
                return found._replace(is_unit_guessed=True)
    return at_any_scale(scan, bundle, effort)


def best_scale(scan: Prepared, bundle: Bundle) -> float | None:
    """Of a ladder of scales, the millimetres per unit at which the finder best sees a face. None if it sees none."""
    best_support, best = bundle.calibration.acceptance.convincing_support, None
    for mm_per_unit in (_UNSCALED_RADII_MM / scan.radius).tolist():
        if (support := support_at(scan, mm_per_unit, bundle)) > best_support:
            best_support, best = support, mm_per_unit
        elif best_support > bundle.calibration.acceptance.sure_support:
            break
    return best


def support_at(scan: Prepared, mm_per_unit: float, bundle: Bundle) -> float:
    """The finder's support for the best candidate at this scale."""
    candidates = find_candidates(scan.sparse_surface_mm(mm_per_unit), bundle, _ONE_OF_MANY_SCALES)
    return max((candidate.support for candidate in candidates), default=0.0)


def at_any_scale(scan: Prepared, bundle: Bundle, effort: Effort) -> Found:
    """Search all scales, then take the face to be of mean adult size."""
    if (mm_per_unit := best_scale(scan, bundle)) is None:
        return Found(faces=[], prepared=scan, mm_per_unit=1.0, is_estimate=True)
    found = at_scale(scan, mm_per_unit, bundle, effort)
    for _ in range(2):  # the prior pulls a fitted size toward the mean, so one correction falls short
        if found.faces:
            found = at_scale(scan, found.mm_per_unit / found.faces[0].fit.size, bundle, effort)
    return found._replace(is_estimate=True)
