"""Fit the face model to a scan: descend from coarse to fine, and search on the way for what a descent would miss."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from canthus.detection.fitting.descent import Descent, Estimate, Problem, descend
from canthus.detection.fitting.detail import FINE_PASSES, ROUGH_PASSES, follow_detail
from canthus.detection.fitting.ears import with_ears_found
from canthus.detection.fitting.gestures import choose_lids, with_best_jaw
from canthus.detection.fitting.schedule import COARSE_END, FINE, MIDDLE, ROUGH, START, Step
from canthus.detection.fitting.skin import SkinCloud
from canthus.geometry.arrays import Floats
from canthus.geometry.blend import Blend
from canthus.geometry.rigid import lengths
from canthus.model.face_model import FaceModel

_MISSING_LANDMARK_SIGMA_MM, _VISIBLE_LANDMARK_SIGMA_MM = 6.0, 2.5  # about twice the experts' mean errors


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """Positions are in the frame of the cloud that was fitted."""

    cloud_from_model: Floats
    expression: Floats
    identity: Floats
    vertices: Floats
    """The model's shape, moved onto the skin wherever the scan shows what the model cannot express."""
    landmarks_mm: Floats
    """(L, 3): on those vertices."""
    support: Floats
    """(V,): near 1 where scanned skin lies on the vertex."""
    misfit_mm: Floats
    """(V,): the skin's height above the model's own shape, with noise averaged out."""
    noise_mm: float
    size: float
    """Relative to the mean adult's face."""
    model: FaceModel
    descent: Descent
    lids_doubt: float = 0.0
    """The root of the chance that eyes which were taken for open are shut, or the reverse."""

    def error_factors_mm(self, points: Blend) -> Floats:
        """(K, N, 3): the posterior errors of these points of the model are their sum, weighted by N(0, 1)."""
        by_lids_mm = self.lids_doubt * points.of(self.model.basis[self.model.lids_gesture].T)
        factors_mm = np.concatenate([self.descent.error_factors_mm(self.model, points), by_lids_mm[None]])
        turned_mm: Floats = factors_mm @ self.cloud_from_model[:3, :3].T
        return turned_mm

    def sigma_mm(self, points: Blend) -> Floats:
        """(N,): the posterior root-mean-square error of each."""
        return lengths(lengths(self.error_factors_mm(points)).T)

    @cached_property
    def landmark_sigma_mm(self) -> Floats:
        return self.sigma_mm(self.model.landmarks)


def fit_face(model: FaceModel, cloud: SkinCloud, five_mm: Floats, visibility: Floats) -> Fit:
    """Start from the experts' five landmarks and their visibilities. The cloud must be roughly upright."""
    problem = _problem(model, cloud, five_mm, visibility)
    estimate = with_ears_found(problem, with_best_jaw(problem, _from_mean_face(problem, START).estimate))
    lids = choose_lids(problem, descend(problem, estimate, MIDDLE).estimate)
    descent = descend(problem._replace(are_eyes_shut=lids.are_shut), lids.estimate, FINE)
    return replace(_finished(problem, descent, FINE_PASSES), lids_doubt=lids.doubt)


def fit_roughly(model: FaceModel, cloud: SkinCloud, five_mm: Floats, visibility: Floats) -> Fit:
    """Enough for a registration, which needs the face's regions and rough identity but no fine landmark."""
    problem = _problem(model, cloud, five_mm, visibility)
    return _finished(problem, _from_mean_face(problem, ROUGH), ROUGH_PASSES)


def fit_five(model: FaceModel, cloud: SkinCloud, five_mm: Floats, visibility: Floats) -> Floats:
    """The same five, as a coarse fit corrects them."""
    problem = _problem(model, cloud, five_mm, visibility)
    return _finished(problem, _from_mean_face(problem, (*START, *COARSE_END)), FINE_PASSES).landmarks_mm[:5]


def _problem(model: FaceModel, cloud: SkinCloud, five_mm: Floats, visibility: Floats) -> Problem:
    five_sigma_mm = np.interp(visibility, (0, 1), (_MISSING_LANDMARK_SIGMA_MM, _VISIBLE_LANDMARK_SIGMA_MM))
    return Problem(model, cloud, five_mm, five_sigma_mm)


def _from_mean_face(problem: Problem, steps: Sequence[Step]) -> Descent:
    return descend(problem, Estimate.of(problem.model, np.eye(4), np.zeros(0)), steps)


def _finished(problem: Problem, descent: Descent, detail_passes: Sequence[float]) -> Fit:
    model, estimate = problem.model, descent.estimate
    detail = follow_detail(model, problem.cloud, estimate.vertices, detail_passes)
    return Fit(
        cloud_from_model=estimate.cloud_from_model,
        expression=estimate.weights[: len(model.expression)],
        identity=estimate.weights[len(model.expression) :],
        vertices=detail.vertices,
        landmarks_mm=model.landmarks.of(detail.vertices),
        support=detail.support,
        misfit_mm=detail.misfit_mm,
        noise_mm=detail.noise_mm,
        size=model.size(estimate.shape),
        model=model,
        descent=descent,
    )
