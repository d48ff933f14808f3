"""From a cloud in millimetres to the faces in it: find, ask the experts, fuse, fit, and verify."""

import logging
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from canthus.detection.experts.fusion import fuse
from canthus.detection.experts.predict import ExpertPass, run_experts
from canthus.detection.finder.candidates import THOROUGH, Thoroughness
from canthus.detection.finder.consensus import Candidate
from canthus.detection.fitting.fit import Fit, fit_face, fit_five, fit_roughly
from canthus.detection.fitting.skin import SkinCloud, skin_cloud
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import invert, lengths
from canthus.geometry.sampling import in_ball
from canthus.landmarks import upright_from_five
from canthus.model.calibration import Acceptance, Signs
from canthus.model.loading import Bundle

OBSERVED_WITHIN_MM = 3.0
_RIVAL_SUPPORT_SHARE = 0.5  # a second reading of one head that has less is not worth its time
_NEIGHBOURHOOD_MM = 200.0  # of a candidate; it holds the crops of the experts and of the fit, and saves time in a room
_SAME_HEAD_MM = 130.0  # two faces closer than this are two readings of one head
_BROAD_MODES = 100  # which a rough fit has too; it takes large weights on them to bend the model onto a cut or a cloth
_RIM_WEIGHT = 0.15
_SURELY_VISIBLE = 0.5

_log = logging.getLogger(__name__)


class Effort(NamedTuple):
    """How much work a face gets."""

    fits_finely: bool
    asks_clean_expert: bool
    finding: Thoroughness
    starts_from_experts: bool = True
    """False starts the fit from the mean face in the finder's pose, to measure what their landmarks add."""


FULL = Effort(fits_finely=True, asks_clean_expert=True, finding=THOROUGH)
ROUGH = Effort(
    fits_finely=False, asks_clean_expert=False, finding=Thoroughness(enough_support=65.0, closer_spacing_mm=23.0)
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Detection:
    """One face. Positions are millimetres in the experts' upright frame."""

    effort: Effort
    support: float
    experts: ExpertPass
    five_mm: Floats
    """The paper's fused output."""
    cloud: SkinCloud
    fit: Fit
    area_mm2: float
    """How much of the face the fit found scanned. Its rim, being much like any rounded thing, counts for little."""
    misfit_mm: float
    """How far that part lies from the model's shape."""

    @property
    def signs(self) -> Signs:
        """The signs that it is a face. The worse the model fits, the surer the finder must have been."""
        return {
            "support": float(np.log(self.support + 1)),
            "area": float(np.log(self.area_mm2 / 10_000 + 0.01)),
            "misfit": float(np.log(self.misfit_mm + 0.2)),
            "strangeness": float(np.log(np.mean(self.fit.identity[:_BROAD_MODES] ** 2) + 0.1)),
            "fitted finely": float(self.effort.fits_finely),
        }

    @property
    def merit(self) -> float:
        return self.area_mm2 / (1 + self.misfit_mm**2)

    def has_skin_at(self, points_mm: Floats) -> Mask:
        """Whether skin lies within about 3 mm of each point; a coarse cloud is allowed its own spacing."""
        distances, nearest = self.cloud.neighbours(points_mm, 4)
        is_near = distances[:, 0] < np.hypot(OBSERVED_WITHIN_MM, 0.7 * self.cloud.spacing)
        has_skin: Mask = is_near & (self.cloud.skin[nearest].mean(axis=1) > 0.4)
        return has_skin


def examine(points_mm: Floats, candidate: Candidate, bundle: Bundle, effort: Effort = FULL) -> Detection | None:
    """Take a candidate pose through the experts and the fit."""
    points_mm = in_ball(points_mm, invert(candidate.upright_from_cloud)[:3, 3], _NEIGHBOURHOOD_MM)
    if not effort.starts_from_experts:
        found = examine_where_told(points_mm, candidate.upright_from_cloud, 1.0, bundle)
        return found and replace(found, support=candidate.support)
    if (
        experts := run_experts(points_mm, candidate.upright_from_cloud, bundle, ask_clean=effort.asks_clean_expert)
    ) is None:
        return None
    if effort.fits_finely and experts.predictions.visibility.min() < _SURELY_VISIBLE:
        experts = _second_look(points_mm, experts, bundle) or experts
    five_mm = fuse(experts.predictions, bundle.manifest.fusion)
    cloud, visibility = skin_cloud(points_mm, experts), experts.predictions.visibility
    fit_model = fit_face if effort.fits_finely else fit_roughly
    fit = fit_model(bundle.face_model, cloud, five_mm, visibility)
    return _detection(effort, candidate.support, experts, five_mm, cloud, fit)


def _second_look(points_mm: Floats, first: ExpertPass, bundle: Bundle) -> ExpertPass | None:
    """The finder may pose half a face 15 mm out, and the experts partly follow it. A coarse fit does better."""
    predictions = first.predictions
    cloud = skin_cloud(points_mm, first)
    five_mm = fit_five(bundle.face_model, cloud, predictions.occlusion_mm, predictions.visibility)
    upright_from_cloud = upright_from_five(five_mm) @ first.upright_from_cloud
    return run_experts(points_mm, upright_from_cloud, bundle, may_straighten=False)


def examine_where_told(points_mm: Floats, upright_from_cloud: Floats, size: float, bundle: Bundle) -> Detection | None:
    """Fit a face that the finder missed. The experts may be as lost, so the fit starts from the mean face."""
    if (experts := run_experts(points_mm, upright_from_cloud, bundle, may_straighten=False)) is None:
        return None
    model, cloud = bundle.face_model, skin_cloud(points_mm, experts)
    fit = fit_face(model, cloud, size * model.mean_landmarks[:5], visibility=np.full(5, 0.5))
    return _detection(FULL, 0.0, experts, fuse(experts.predictions, bundle.manifest.fusion), cloud, fit)


def _detection(
    effort: Effort, support: float, experts: ExpertPass, five_mm: Floats, cloud: SkinCloud, fit: Fit
) -> Detection:
    model = fit.model
    areas_mm2 = model.vertex_area_mm2 * np.where(model.is_core, 1, _RIM_WEIGHT) * fit.support
    misfit_mm = float(np.sqrt(areas_mm2 @ fit.misfit_mm**2 / max(areas_mm2.sum(), 1)))
    return Detection(
        effort=effort,
        support=support,
        experts=experts,
        five_mm=five_mm,
        cloud=cloud,
        fit=fit,
        area_mm2=areas_mm2.sum(),
        misfit_mm=misfit_mm,
    )


def detect(points_mm: Floats, candidates: list[Candidate], bundle: Bundle, effort: Effort = FULL) -> list[Detection]:
    """Return the candidates that prove to be faces, one for each head, the best supported first."""
    faces: list[Detection] = []
    acceptance = bundle.calibration.acceptance
    for candidate in candidates:
        rivals = [face for face in faces if _same_head(face.experts.upright_from_cloud, candidate.upright_from_cloud)]
        if candidate.support < _least_support(faces, rivals, acceptance):
            continue
        found = examine(points_mm, candidate, bundle, effort)
        log_odds = acceptance.is_face.log_odds(found.signs) if found else -np.inf
        _log.info("A candidate with support %.0f has log odds %.1f of being a face", candidate.support, log_odds)
        if found and log_odds > 0 and all(found.merit > face.merit for face in rivals):
            faces = [face for face in faces if face not in rivals] + [found]
    return sorted(faces, key=lambda face: -face.support)


def _least_support(faces: list[Detection], rivals: list[Detection], acceptance: Acceptance) -> float:
    """Return what a candidate needs to be worth examining. `rivals` are the faces already found on its head."""
    if rivals:
        return max(acceptance.negligible_support, _RIVAL_SUPPORT_SHARE * max(face.support for face in rivals))
    # A scene offers many chances of a false face, and seldom holds a second person.
    return acceptance.convincing_support if faces else acceptance.negligible_support


def _same_head(upright_from_cloud: Floats, other_from_cloud: Floats) -> bool:
    return bool(lengths(invert(upright_from_cloud)[:3, 3] - invert(other_from_cloud)[:3, 3]) < _SAME_HEAD_MM)
