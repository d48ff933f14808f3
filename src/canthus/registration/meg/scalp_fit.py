"""Fit sparse digitised points to a scalp, point to plane, along with what keeps them off it.

The unknowns are the pose and, each under a Gaussian prior: the digitiser's scale, the MRI's skin level, and the
thickness of hair or a cap, as a constant and a few smooth bumps above the hairline.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.normal_equations import TWIST, WEIGHTS, NormalEquations, landmark_term
from canthus.geometry.rigid import dots, from_twist, lengths, motion_rows, move
from canthus.geometry.robust import geman_mcclure, robust_sigma
from canthus.geometry.sampling import farthest_points
from canthus.io.digitisations.digitisation import Digitisation
from canthus.registration.meg.head import MriHead

# Set on generated validation heads.
_LEAST_NOISES_MM = (*np.geomspace(8, 0.7, 10), *[0.7] * 10)
_KERNEL_WIDTH_IN_NOISES = 4.0
_SCALE_SIGMA = 0.008
_SKIN_LEVEL_SIGMA_MM = 0.8
_HAIR_MM, _HAIR_SIGMA_MM = 1.0, 1.0
_SENSORS_MM, _SENSORS_SIGMA_MM = 4.0, 3.0
_BUMPS, _BUMP_WIDTH_MM, _BUMP_SIGMA_MM = 14, 45.0, 0.5
_FIDUCIAL_SIGMAS_MM = np.array([11.0, 3.0, 11.0])  # laboratories differ on the ear points far more than on the nasion
_TWIST_SIGMA = np.array([0.3, 0.3, 0.3, 30, 30, 30])  # radians and millimetres: no real prior
_STRAY_MM = 2.0
_COIL_SIGMA_MM = 14.0
_FIDUCIAL_FREEDOM = 3.0  # of their Student's t, whose tails let the scalp overrule another convention


class Linearised(NamedTuple):
    """The fit about its answer."""

    points_mm: Floats
    heights_mm: Floats
    """How far the points lie above where they are expected."""
    by_unknowns_mm: Floats
    """(N, K): how those change with each unknown, in units of its prior's sigma."""
    inlier_weights: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class ScalpPose:
    mri_from_head_mm: Floats
    covariance: Floats
    """(6, 6), of a twist in MRI coordinates."""
    heights_mm: Floats
    """How far the points lie above the skin."""
    residuals_mm: Floats
    """What the model leaves of those."""
    noise_mm: float
    scale: float
    """The factor on the points that fits best."""
    unlikeliness: float
    """The root-mean-square of the differences that were estimated, each in units of its prior's sigma."""
    cost: float
    """Minus the logarithm of the posterior, to compare fits of the same points."""
    linearised: Linearised


def _covered_share(points_mm: Floats) -> Floats:
    """Return from 0 on the face to 1 under hair, for points in the head frame."""
    hairline_mm = np.interp(points_mm[:, 1], [0, 50, 75], [0, 20, 55])
    return np.clip((points_mm[:, 2] - hairline_mm) / 20 + (points_mm[:, 1] < 0), 0, 1)


def _standoffs(digitisation: Digitisation, points_mm: Floats) -> tuple[Floats, Floats]:
    """The points' expected heights above the skin (N,), and how those vary with each weight (N, K)."""
    covered = np.ones(len(points_mm)) if digitisation.needs_sensors else _covered_share(points_mm)
    mean_mm, sigma_mm = (_SENSORS_MM, _SENSORS_SIGMA_MM) if digitisation.needs_sensors else (_HAIR_MM, _HAIR_SIGMA_MM)
    centres_mm = points_mm[farthest_points(points_mm, min(_BUMPS, len(points_mm)))]
    bumps = np.exp(-0.5 * (lengths(points_mm[:, None] - centres_mm) / _BUMP_WIDTH_MM) ** 2)
    by_cover = np.column_stack([np.full(len(covered), sigma_mm), _BUMP_SIGMA_MM * bumps]) * covered[:, None]
    return mean_mm * covered, np.column_stack([np.full(len(covered), _SKIN_LEVEL_SIGMA_MM), by_cover])


def _fiducial_term(
    digitisation: Digitisation, head: MriHead, mri_from_head_mm: Floats
) -> tuple[NormalEquations, float]:
    """Return the fiducials' equations, and their share of the cost."""
    if head.fiducials_mm is None:
        return NormalEquations(1e-6 * np.eye(6), np.zeros(6)), 0.0
    moved_mm = move(mri_from_head_mm, digitisation.fiducials_mm)
    sigmas_mm = np.full(3, _COIL_SIGMA_MM) if digitisation.fiducials_are_coils else _FIDUCIAL_SIGMAS_MM
    tails = _FIDUCIAL_FREEDOM + (lengths(head.fiducials_mm - moved_mm) / sigmas_mm) ** 2
    robust_weights = np.minimum((_FIDUCIAL_FREEDOM + 3) / tails, 1)
    cost = (_FIDUCIAL_FREEDOM + 3) / 2 * float(np.log(tails).sum())
    return landmark_term(moved_mm, head.fiducials_mm, sigmas_mm / np.sqrt(robust_weights)), cost


def fit_scalp(digitisation: Digitisation, points_mm: Floats, head: MriHead, mri_from_head_mm: Floats) -> ScalpPose:
    """Refine the pose, using these of the digitisation's points."""
    expected_mm, by_standoffs = _standoffs(digitisation, points_mm)
    weights = np.zeros(1 + by_standoffs.shape[1])
    prior_sigmas = np.concatenate([np.full(TWIST.stop, np.inf), np.ones(len(weights))])
    for least_noise_mm in _LEAST_NOISES_MM:
        moved_mm = move(mri_from_head_mm, points_mm)
        heights_mm, normals = head.under(moved_mm)
        by_weights = np.column_stack([-_SCALE_SIGMA * dots(moved_mm - head.centre_mm, normals), by_standoffs])
        residuals_mm = heights_mm - expected_mm - by_weights @ weights
        noise_mm = max(robust_sigma(residuals_mm, np.ones(len(points_mm))), least_noise_mm)
        root_weights = np.sqrt(geman_mcclure(residuals_mm, _KERNEL_WIDTH_IN_NOISES * noise_mm)) / noise_mm

        rows = np.column_stack([-motion_rows(moved_mm, normals)[:, TWIST], by_weights])
        of_fiducials, fiducials_cost = _fiducial_term(digitisation, head, mri_from_head_mm)
        of_prior = NormalEquations.of_prior(prior_sigmas, np.concatenate([np.zeros(TWIST.stop), weights]))
        equations = NormalEquations.of_residuals(rows, residuals_mm, root_weights) + of_fiducials + of_prior
        change = equations.solve()
        mri_from_head_mm, weights = from_twist(change[TWIST]) @ mri_from_head_mm, weights + change[WEIGHTS]

    determined = np.sum(1 - equations.variances[WEIGHTS])
    misfit_mm2 = np.minimum(residuals_mm**2, (3 * noise_mm) ** 2).mean()
    return ScalpPose(
        mri_from_head_mm=mri_from_head_mm,
        covariance=equations.covariance[TWIST, TWIST],
        heights_mm=heights_mm,
        residuals_mm=residuals_mm,
        noise_mm=noise_mm,
        scale=float(1 + _SCALE_SIGMA * weights[0]),
        unlikeliness=float(np.sqrt(weights @ weights / (determined + 1))),
        cost=float(len(points_mm) * np.log(misfit_mm2 + _LEAST_NOISES_MM[-1] ** 2) + weights @ weights) / 2
        + fiducials_cost,
        linearised=Linearised(
            points_mm=moved_mm,
            heights_mm=heights_mm - expected_mm,
            by_unknowns_mm=rows * np.append(_TWIST_SIGMA, np.ones(len(weights))),
            inlier_weights=geman_mcclure(residuals_mm, _STRAY_MM + _KERNEL_WIDTH_IN_NOISES * noise_mm),
        ),
    )
