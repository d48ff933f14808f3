"""Try a second start for the two gestures that a descent cannot reach from a resting face."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from canthus.detection.fitting.descent import Estimate, Problem, descend
from canthus.detection.fitting.heights import skin_heights
from canthus.detection.fitting.schedule import JAW_TRIAL, LIDS_TRIAL
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.cloud import is_near_any
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.nearest import nearest_on_mesh
from canthus.geometry.rigid import lengths
from canthus.geometry.robust import geman_mcclure
from canthus.system.cores import side_by_side

# Set by trial on generated heads.
_OPEN_JAW, _WIDER_JAW = 0.12, 0.4  # weights of the gesture
_JAW_MATCH_MM, _LID_MATCH_MM = 2.0, 0.6
_EYE_CENTRES_MM, _EYE_RADIUS_MM = np.array([[-32, 35, 0], [32, 35, 0]], float), 20.0
_EYE_POINTS_MM = 2.5  # the scan's points this near the model's eyes are theirs
_MATCH_PER_LOG_ODDS = 0.015
_SHUT_MARGIN = 0.002  # eyes that are missing or blurred score alike, and are taken to be open


def with_best_jaw(problem: Problem, estimate: Estimate) -> Estimate:
    """If the mouth seems open, try it wider: the model's chin may have settled on the lower lip."""
    model, jaw = problem.model, problem.model.jaw_gesture
    if estimate.weights[jaw] < _OPEN_JAW:
        return estimate
    weights = np.zeros_like(estimate.weights)
    weights[jaw] = estimate.weights[jaw] + _WIDER_JAW
    sample = slice(len(model.mean) // 2)
    wider, matched_mm2 = side_by_side(
        lambda: descend(problem, Estimate.of(model, estimate.cloud_from_model, weights), JAW_TRIAL).estimate,
        lambda: _matched_areas_mm2(problem, estimate, _JAW_MATCH_MM, sample).sum(),
    )
    return wider if _matched_areas_mm2(problem, wider, _JAW_MATCH_MM, sample).sum() > matched_mm2 else estimate


class Lids(NamedTuple):
    are_shut: bool
    estimate: Estimate
    doubt: float
    """The root of the chance that this is the wrong choice."""


def choose_lids(problem: Problem, estimate: Estimate) -> Lids:
    """Descend with the eyes open and with them shut. A shut lid bulges as an eyeball does, so both are minima."""
    model, weights = problem.model, estimate.weights.copy()
    weights[model.lids_gesture] = 1

    def tried(start: Estimate, *, are_shut: bool) -> tuple[Estimate, float]:
        reached = descend(problem._replace(are_eyes_shut=are_shut), start, LIDS_TRIAL).estimate
        return reached, _match_of_eyes(problem, reached)

    (opened, open_match), (shut, shut_match) = side_by_side(
        lambda: tried(estimate, are_shut=False),
        lambda: tried(Estimate.of(model, estimate.cloud_from_model, weights), are_shut=True),
    )
    log_odds = (shut_match - open_match - _SHUT_MARGIN) / _MATCH_PER_LOG_ODDS
    return Lids(log_odds > 0, shut if log_odds > 0 else opened, float(np.sqrt(expit(-abs(log_odds)))))


def _matched_areas_mm2(problem: Problem, estimate: Estimate, within_mm: float, among: Mask | slice) -> Floats:
    """The area of each of those vertices, as far as scanned skin lies on it."""
    model, vertices = problem.model, estimate.vertices
    normals = vertex_normals(vertices, model.triangles)
    heights_mm, is_skin = skin_heights(problem.cloud, vertices, normals, among)
    return model.vertex_area_mm2[among] * is_skin * geman_mcclure(heights_mm - model.height_bias_mm[among], within_mm)


def _match_of_eyes(problem: Problem, estimate: Estimate) -> float:
    """The share of the model's lids that lies on the scan, plus the share of the scan's that lies on the model."""
    model, vertices, scan_mm = problem.model, estimate.vertices, problem.cloud.points
    is_eye = is_near_any(model.mean, _EYE_CENTRES_MM, _EYE_RADIUS_MM)
    is_lid = is_eye & ~model.is_eyeball
    scan_mm = scan_mm[is_near_any(scan_mm, vertices[is_eye], _EYE_POINTS_MM)]
    if not len(scan_mm):
        return 0.0
    feet = nearest_on_mesh(vertices, model.triangles[is_eye[model.triangles].any(axis=1)], scan_mm, probe_spacing=3.0)
    on_scan = _matched_areas_mm2(problem, estimate, _LID_MATCH_MM, is_lid).sum() / model.vertex_area_mm2[is_lid].sum()
    return float(on_scan + geman_mcclure(lengths(feet.of(vertices) - scan_mm), _LID_MATCH_MM).mean())
