"""Fit when a candidate of the finder's is a face, on scenes with one and scenes with none."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.random import Generator

from canthus.detection.detect import FULL, ROUGH, examine
from canthus.detection.finder.candidates import find_candidates
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move, random_pose
from canthus.model.calibration import Acceptance, Calibration
from canthus.model.loading import Bundle
from canthus.synthetic.people.head_model import HeadModel
from canthus.synthetic.people.persons import draw_sitter, with_strange_relief
from canthus.synthetic.scenes import complete_scan, damaged_scan, defaced_scan, faceless_scan
from canthus.training.calibrate.regression import fit_logistic, require, rounded

WATCHED_SUPPORT = 6.0
"""While scenes are examined, so little support is not yet negligible."""

_SPACING_MM, _REACH_MM = 1.6, 200.0
_STRANGE_SHARE = 0.4  # real faces, and their thick slices, fit the face model worse than generated ones
_CANDIDATES = 2
_FOUND_WITHIN_MM, _LOST_BEYOND_MM = 10.0, 20.0  # the five's mean error; between these, a candidate is of neither kind
_FALSE_FACE_COST = 2.0  # against a missed one
_NEGLIGIBLE_QUANTILE = 0.003  # of the faces that would be accepted
_SUPPORT_QUANTILES = (0.1, 0.25)  # of faces, for the convincing and the sure
_FACELESS_MARGIN = 1.25  # by which both at least exceed any faceless scene's


class Examined(Struct):
    is_of_faceless_scene: bool
    is_face: bool
    support: float
    signs: dict[str, float]


def examine_scene(heads: Sequence[HeadModel], bundle: Bundle, rng: Generator) -> Iterator[Examined]:
    """The later head models give faces that the face model never saw, as real ones are."""
    points_mm, five_mm, is_defaced = _scene(heads[int(rng.integers(len(heads)))], rng)
    pose, effort = random_pose(rng), FULL if rng.random() < 0.5 else ROUGH
    points_mm = move(pose, points_mm)
    for candidate in find_candidates(points_mm, bundle, effort.finding)[:_CANDIDATES]:
        if candidate.support >= WATCHED_SUPPORT and (found := examine(points_mm, candidate, bundle, effort)):
            found_mm = move(np.linalg.inv(found.experts.upright_from_cloud @ pose), found.fit.landmarks_mm[:5])
            error_mm = np.inf if five_mm is None else float(lengths(found_mm - five_mm).mean())
            # A defaced head that is rightly posed by its forehead is for `no_face.is_erased` to refuse.
            if error_mm > _LOST_BEYOND_MM or (error_mm < _FOUND_WITHIN_MM and not is_defaced):
                yield Examined(five_mm is None, error_mm < _FOUND_WITHIN_MM, candidate.support, dict(found.signs))


def _scene(model: HeadModel, rng: Generator) -> tuple[Floats, Floats | None, bool]:
    """Return its points, the five landmarks of its head if it has one, and whether that was defaced."""
    if (kind := rng.random()) > 0.6:
        return faceless_scan(model, rng, _SPACING_MM).points, None, False
    head = draw_sitter(model, rng)
    if kind > 0.5:
        return defaced_scan(head, rng, _SPACING_MM).points, head.five, True
    head = with_strange_relief(head, rng) if rng.random() < _STRANGE_SHARE else head
    scan = complete_scan if kind < 0.08 else damaged_scan
    return scan(head, rng, _SPACING_MM, _REACH_MM).points, head.five, False


def with_acceptance(calibration: Calibration, examined: Sequence[Examined]) -> Calibration:
    is_face = fit_logistic([one.signs for one in examined], [one.is_face for one in examined])
    is_face = replace(is_face, intercept=rounded(is_face.intercept - np.log(_FALSE_FACE_COST)))
    accepted = [one.support for one in examined if is_face.log_odds(one.signs) > 0]
    require(len(accepted), 1)
    of_faceless = max((one.support for one in examined if one.is_of_faceless_scene), default=0)
    of_faces = np.quantile([one.support for one in examined if one.is_face], _SUPPORT_QUANTILES)
    convincing, sure = map(rounded, np.maximum(of_faces, _FACELESS_MARGIN * of_faceless))
    acceptance = Acceptance(is_face, rounded(np.quantile(accepted, _NEGLIGIBLE_QUANTILE)), convincing, sure)
    return replace(calibration, acceptance=acceptance)
