"""Register two sides: fit them, keep the scalp if it is bare, and gather the evidence for the verdict."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move, rigid, scaling
from canthus.model.calibration import Calibration, Signs
from canthus.registration.bound import Uncertainty, own_radius95_mm, widening_signs
from canthus.registration.evidence import Evidence, surface_evidence, with_estimates
from canthus.registration.fitted import Fitted
from canthus.registration.fitting import Fits, fit_pair
from canthus.registration.identity import identity_signs
from canthus.registration.pair import Pair, ordered_pair
from canthus.registration.request import Request
from canthus.registration.result import Registration
from canthus.registration.side import Side

_log = logging.getLogger(__name__)


def register_sides(moving: Side, fixed: Side, request: Request, calibration: Calibration) -> Registration:
    """Register the moving side to the fixed one, probing whichever is the noisier."""
    return register_pair(ordered_pair(moving, fixed, request, calibration))


def register_pair(pair: Pair) -> Registration:
    fits = _without_covered_scalp(fit_pair(pair), pair.calibration)
    fitted = fits.with_scalp.fitted if fits.with_scalp else fits.face.fitted
    of_identity = identity_signs(fitted)
    pose, evidence = _result_pose(pair, fitted), _evidence(pair, fits, fitted, of_identity)
    uncertainty = Uncertainty(fitted, widening_signs(fitted, of_identity, pair.image_count), pair.calibration.bound)
    result = _in_the_users_order(pair, pose, evidence, uncertainty)
    if _log.isEnabledFor(logging.INFO):
        _log_decisions(result)
    return result


def _log_decisions(result: Registration) -> None:
    pair, fitted = result.pair, result.uncertainty.fitted
    _log.info(
        "The points of %s were fitted to the other surface, with the priors of %s", pair.moving.scan.name, pair.kinds
    )
    _log.info("Differences seen, in mm: %s", _largest(fitted.seen_mm))
    _log.info("%s", result.evidence)
    parts_mm2 = result.uncertainty.parts_mm2(own_radius95_mm(fitted, fitted.mid_head_mm))
    _log.info("The bound is %.2f mm. Its square, by sign: %s", result.mid_head_bound95_mm, _largest(parts_mm2))


def _largest(figures: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {figures[name]:.2f}" for name in sorted(figures, key=lambda name: -figures[name])[:5])


def _without_covered_scalp(fits: Fits, calibration: Calibration) -> Fits:
    if fits.with_scalp is None:
        return fits
    log_odds = calibration.bare_scalp.log_odds(fits.with_scalp.signs)
    _log.info(
        "The scalp is %s: the log odds that it is bare are %.1f", "used" if log_odds > 0 else "left out", log_odds
    )
    return fits if log_odds > 0 else fits._replace(with_scalp=None)


def _in_the_users_order(pair: Pair, pose: Floats, evidence: Evidence, uncertainty: Uncertainty) -> Registration:
    moving, fixed = pair.moving, pair.fixed
    if pair.is_reversed:
        moving, fixed, pose, evidence = fixed, moving, np.linalg.inv(pose), evidence.swapped()
    return Registration(
        moving=moving,
        fixed=fixed,
        request=pair.request,
        fixed_from_moving=pose,
        evidence=evidence,
        pair=pair,
        uncertainty=uncertainty,
        doubts=(*(f"The moving scan {d}" for d in moving.doubts), *(f"The fixed scan {d}" for d in fixed.doubts)),
    )


def _evidence(pair: Pair, fits: Fits, fitted: Fitted, of_identity: Signs | None) -> Evidence:
    """If the mirror image fits better, it is the mirror image whose identity is judged."""
    limits, mirrored = pair.calibration.verdict, fits.mirrored
    if mirrored and mirrored.log_odds > limits.mirrored_log_odds:
        of_identity = identity_signs(mirrored.fitted)
    scalp_mm2 = fits.with_scalp.area_mm2 if fits.with_scalp else 0.0
    of_face = with_estimates(surface_evidence(fits.face.fitted), fitted)
    return replace(
        of_face,
        overlap_mm2=of_face.overlap_mm2 + scalp_mm2,
        scalp_mm2=scalp_mm2,
        covered_mm2=fitted.covered_mm2,
        same_person_log_odds=limits.same_person.log_odds(of_identity) if of_identity else None,
        mirror_log_odds=mirrored.log_odds if mirrored else None,
        mirror_shape_rms_mm=mirrored.fitted.shape_rms_mm if mirrored else None,
    )


def _result_pose(pair: Pair, fitted: Fitted) -> Floats:
    """It is rigid, unless a side's scale was only guessed. The fitted scale is then the better guess."""
    pose = fitted.alignment.fixed_from_moving
    if not pair.is_scale_guessed:
        return pose
    centre_mm = move(np.linalg.inv(pose), fitted.mid_head_mm)
    return pose @ rigid(np.eye(3), (1 - fitted.scale) * centre_mm) @ scaling(fitted.scale)
