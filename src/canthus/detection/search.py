"""Search a scan for faces at one scale, on all of its surface or on its outer skin alone."""

import logging
from typing import NamedTuple

import numpy as np

from canthus.detection.detect import Detection, Effort, detect
from canthus.detection.finder.candidates import Thoroughness, find_candidates
from canthus.detection.finder.shells import without_shells
from canthus.detection.outer_skin import outer_surface, without_inner_wall
from canthus.detection.prepare import Prepared
from canthus.geometry.rigid import scaling
from canthus.model.loading import Bundle

# At a wrong scale, a small object is as large as a hall, and would take as long to search.
_MOST_SCOUTS_OF_A_GUESS, _MOST_SHELL_VOXELS_OF_A_GUESS = 800, 25_000
_ONE_OF_MANY_SCALES = Thoroughness(looks_again=False, most_scouts=220)

_log = logging.getLogger(__name__)


class Found(NamedTuple):
    faces: list[Detection]
    prepared: Prepared
    """The surface that they were found on."""
    mm_per_unit: float
    is_estimate: bool
    is_unit_guessed: bool = False


def at_scale(scan: Prepared, mm_per_unit: float, bundle: Bundle, effort: Effort, *, is_guess: bool = False) -> Found:
    """Return the faces at this scale. If it is only a guess, a large scene is not searched all over."""
    finding = effort.finding._replace(most_scouts=_MOST_SCOUTS_OF_A_GUESS) if is_guess else effort.finding
    most_shell_voxels = _MOST_SHELL_VOXELS_OF_A_GUESS if is_guess else np.inf
    convincing_support = bundle.calibration.acceptance.convincing_support

    def faces_on(prepared: Prepared) -> list[Detection]:
        points_mm = prepared.surface_mm(mm_per_unit)
        faces = detect(points_mm, find_candidates(points_mm, bundle, finding), bundle, effort)
        if faces or (bare_mm := without_shells(points_mm, most_shell_voxels)) is None:
            return faces
        strong = [found for found in find_candidates(bare_mm, bundle) if found.support > convincing_support]
        return detect(points_mm, strong, bundle, effort)

    _log.info("Searching at %.4g mm a unit", mm_per_unit)
    faces = faces_on(scan)
    # Where a thresholded head is cut open, its sinuses do not count as buried, yet they confuse the finder.
    support = faces[0].support if faces else 0
    if support < convincing_support and (outer := outer_surface(scan)):
        _log.info("No face is clear, so the mesh's outer surface is searched alone")
        clearer = faces_on(outer)
        scan, faces = (outer, clearer) if clearer and clearer[0].support > support else (scan, faces)
    if faces and (outer := without_inner_wall(scan, faces[0].experts.upright_from_cloud @ scaling(mm_per_unit))):
        _log.info("The mesh has a wall behind the face, so it is searched again without that")
        scan, faces = outer, faces_on(outer)
    return Found(faces, scan, mm_per_unit, is_estimate=False)


def support_at(scan: Prepared, mm_per_unit: float, bundle: Bundle) -> float:
    """Return the finder's support for the best candidate at this scale."""
    candidates = find_candidates(scan.sparse_surface_mm(mm_per_unit), bundle, _ONE_OF_MANY_SCALES)
    return max((candidate.support for candidate in candidates), default=0.0)
