"""How wrong a rigid result may be at a target: the radius that holds its error 95 % of the time.

The error at a target has four parts:

1. The pose's own error. Its covariance has every difference integrated out, so it includes whatever could not be
   told apart from a motion.
2. What the scans' difference of scale and their gradients move the target by, which a rigid result leaves in place.
3. The centre of that scale, which the surface cannot show.
4. A rigid part of the skin's own changes, which nothing on the surface reveals. It grows with the part that shows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, motion_rows, move
from canthus.registration.differences import Differences, space_fields
from canthus.registration.icp import TWIST, WEIGHTS, Alignment
from canthus.registration.probes import Probes

_SCALE_CENTRE_SPREAD_MM = np.array([10.0, 12.0, 35.0])  # about the middle of the head, upright


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Of a full registration. Targets are in the fixed side's local frame."""

    probes: Probes
    differences: Differences
    alignment: Alignment
    scale: float
    factors: dict[str, float]

    def error_at(self, target_mm: Floats) -> tuple[Floats, Floats]:
        """The error's mean (3,) and covariance (3, 3)."""
        pose, covariance = self.alignment.fixed_from_moving, self.alignment.covariance
        jacobian = np.zeros((3, len(covariance)))
        jacobian[:, TWIST] = twist_jacobian(target_mm)
        for name, field in space_fields(self.probes, move(np.linalg.inv(pose), target_mm)[None]).items():
            jacobian[:, WEIGHTS][:, self.differences.families[name]] = pose[:3, :3] @ field[0]
        fixed_from_upright = (pose @ np.linalg.inv(self.probes.upright_from_moving))[:3, :3]
        by_centre_mm = fixed_from_upright * (self.scale - 1) * _SCALE_CENTRE_SPREAD_MM
        covariance_mm2 = (
            self.factors["posterior_factor"] ** 2 * jacobian @ covariance @ jacobian.T + by_centre_mm @ by_centre_mm.T
        )
        return jacobian[:, WEIGHTS] @ self.alignment.estimate.weights, covariance_mm2 + self._unseen_mm2 * np.eye(3)

    @cached_property
    def _unseen_mm2(self) -> float:
        """The variance of the fourth part, along each axis."""
        differences, alignment, variance_mm2 = self.differences, self.alignment, self.factors["unseen_shift_mm"] ** 2
        overlap_shares = alignment.overlap / max(alignment.overlap.sum(), 1)
        for name in ("swelling", "bowl", "warp"):
            if name in differences.families:
                weights = differences.only(alignment.estimate.weights, name)
                seen_mm = lengths(differences.displacements_mm(weights, self.probes.normals))
                variance_mm2 += self.factors[name] ** 2 * float(overlap_shares @ seen_mm**2)
        return variance_mm2


def twist_jacobian(target_mm: Floats) -> Floats:
    """(3, 6): how a twist moves the target."""
    return motion_rows(np.tile(target_mm, (3, 1)), np.eye(3))[:, TWIST]


def followed_covariance_mm2(alignment: Alignment, target_mm: Floats, factors: dict[str, float]) -> Floats:
    """(3, 3): what a followed frame's own fit adds at the target."""
    jacobian = twist_jacobian(target_mm)
    covariance: Floats = factors["posterior_factor"] ** 2 * jacobian @ alignment.covariance[TWIST, TWIST] @ jacobian.T
    return covariance


def radius95_mm(mean_mm: Floats, covariance_mm2: Floats) -> float:
    """The radius that holds 95 % of a Gaussian error.

    Its square is a weighted sum of three non-central chi-squares. That is taken for one scaled chi-square with the
    same mean and variance (Patnaik's approximation).
    """
    expected_mm2 = np.trace(covariance_mm2) + mean_mm @ mean_mm
    half_variance_mm4 = np.trace(covariance_mm2 @ covariance_mm2) + 2 * mean_mm @ covariance_mm2 @ mean_mm
    scale_mm2 = half_variance_mm4 / expected_mm2
    return float(np.sqrt(scale_mm2 * chdtri(expected_mm2 / scale_mm2, 0.05)))
