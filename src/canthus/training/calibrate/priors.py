"""Fit how much each family of differences moves the skin, and how sure a covering's edge must be.

A registration cannot tell some differences from a motion, and takes others for outliers, so its own estimates are too
small. Here each pair is solved again with its true pose given, and with a wide kernel.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from canthus.geometry.arrays import Floats
from canthus.geometry.normal_equations import TWIST, WEIGHTS
from canthus.model.calibration import Calibration
from canthus.registration.bound import target_jacobian
from canthus.registration.fitted import Fitted
from canthus.registration.fitting import fit_bare_face
from canthus.registration.icp import family_sigmas_mm, surface_term
from canthus.registration.pair import PRIOR_STRENGTH
from canthus.registration.scalp import extend_to_scalp
from canthus.training.calibrate.couples import Case
from canthus.training.calibrate.records import is_scalp_bare, pair_of, target_errors_mm
from canthus.training.calibrate.regression import require, rounded

_KERNEL_WIDTH_MM, _UNEXPLAINED_SHAPE_MM = 4.0, 0.1
# The true pose is given loosely, since a shift of the whole skin is the bound's business and no family's.
_SHIFT_SIGMA_MM, _TARGET_SIGMA_MM = 0.8, 0.4
_SIGMA_UPDATES, _POOLING_STEPS = 4, 50
_FEWEST_PAIRS = 15
_LEAST_SIGMA_MM = 0.05
_COVERINGS = {"hair", "cap", "tight drape", "moulded mask", "tape and tubes", "damaged view"}
_BARE_EDGE_QUANTILE = 0.84  # a false edge costs only some skin, and a missed one costs accuracy


class Shown(Struct):
    """What one pair shows of its differences."""

    kinds: str
    families: dict[str, tuple[float, float]]
    """How many of each one's weights it determines, and the sum of their squares."""
    bare_edge_score: float | None
    """The score of the likeliest edge, if nothing covers either scan."""


def shown_by(case: Case, calibration: Calibration) -> Shown:
    is_bare = not case.families & _COVERINGS
    pair = pair_of(case, replace(calibration, least_edge_score=np.inf) if is_bare else calibration)
    face = fit_bare_face(pair)
    with_scalp = extend_to_scalp(pair, face.fitted) if is_scalp_bare(case.families) else None
    fitted = with_scalp.fitted if with_scalp else face.fitted
    families = _given_the_true_pose(fitted, *target_errors_mm(case, pair, fitted))
    return Shown(pair.kinds, families, face.edge.score if is_bare and pair.image_count < 2 else None)


def _given_the_true_pose(fitted: Fitted, targets_mm: Floats, errors_mm: Floats) -> dict[str, tuple[float, float]]:
    alignment, differences = fitted.alignment, fitted.differences
    roots = fitted.lenient_root_weights(_KERNEL_WIDTH_MM, _UNEXPLAINED_SHAPE_MM, np.sqrt(fitted.probes.rigidity))
    of_surface = surface_term(alignment.jacobian, fitted.whole_heights_mm, roots)
    of_targets = np.vstack([target_jacobian(fitted, target_mm) for target_mm in targets_mm])
    of_shift = np.kron(np.ones((len(targets_mm), len(targets_mm))), np.eye(3))
    precision = np.linalg.inv(_SHIFT_SIGMA_MM**2 * of_shift + _TARGET_SIGMA_MM**2 * np.eye(len(of_shift)))
    information = of_surface.information + of_targets.T @ precision @ of_targets + alignment.prior_information
    rhs = of_surface.rhs - errors_mm.ravel() @ precision @ of_targets

    diagonal, sigmas_mm = np.arange(TWIST.stop, len(rhs)), alignment.estimate.sigmas_mm
    of_data = np.diag(information - alignment.prior_information)[WEIGHTS]
    for update in range(_SIGMA_UPDATES):
        for name, columns in differences.families.items():
            information[diagonal[columns], diagonal[columns]] = of_data[columns] + sigmas_mm[name] ** -2
        covariance = np.linalg.inv(information)
        weights, variances = (covariance @ rhs)[WEIGHTS], np.diag(covariance)[WEIGHTS]
        if update < _SIGMA_UPDATES - 1:
            sigmas_mm = family_sigmas_mm(differences, sigmas_mm, weights, variances)
    return {
        name: (float(np.sum(1 - variances[columns] / sigmas_mm[name] ** 2)), float(np.sum(weights[columns] ** 2)))
        for name, columns in differences.families.items()
    }


def with_priors(calibration: Calibration, pairs: Sequence[Shown]) -> Calibration:
    """A family that too few pairs of some kinds show, as a scalp in two depth frames, keeps its sigma."""
    edge_scores = [pair.bare_edge_score for pair in pairs if pair.bare_edge_score is not None]
    require(len(edge_scores), _FEWEST_PAIRS)
    sigmas_mm = {
        kinds: {
            name: _pooled_mm(
                [pair.families[name] for pair in pairs if pair.kinds == kinds and name in pair.families], mm
            )
            for name, mm in of_kinds.items()
        }
        for kinds, of_kinds in calibration.prior_sigmas_mm.items()
    }
    least_edge_score = rounded(np.quantile(edge_scores, _BARE_EDGE_QUANTILE))
    return replace(calibration, prior_sigmas_mm=sigmas_mm, least_edge_score=least_edge_score)


def _pooled_mm(shown: Sequence[tuple[float, float]], sigma_mm: float) -> float:
    """Return the likeliest sigma of a Student's t, by expectation and maximisation."""
    if len(shown) < _FEWEST_PAIRS:
        return sigma_mm
    determined, squares_mm2 = np.transpose(shown)
    for _ in range(_POOLING_STEPS):
        precisions = (PRIOR_STRENGTH + determined) / (PRIOR_STRENGTH * sigma_mm**2 + squares_mm2)
        sigma_mm = max(float(np.sqrt(precisions @ squares_mm2 / (precisions @ determined))), _LEAST_SIGMA_MM)
    return rounded(sigma_mm)
