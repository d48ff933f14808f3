"""How wrong a registration may be: the pose's covariance, and the 95 % radius that it gives at a target."""

import numpy as np
from scipy.special import chdtri

from canthus.geometry.arrays import Floats
from canthus.registration.evidence import CONFLICT_MM, Evidence
from canthus.registration.icp import Alignment
from canthus.registration.probes import Probes

# Set so that the bound holds 95 % of the errors of generated validation pairs.
_NOISE_VARIANCE_FACTOR = 3.0  # for the noise that neighbouring probes share
_CORRELATED_AREA_MM2 = 600.0  # an error of shape, unlike noise, is shared across about this much skin
_LEAST_SHAPE_ERROR_MM = 0.03


def pose_covariance(probes: Probes, alignment: Alignment, evidence: Evidence) -> Floats:
    """(6, 6), in the fixed side's local frame: noise averages out over the probes, but errors of shape hardly do."""
    shape_mm = np.hypot(min(evidence.shape_rms_mm, CONFLICT_MM), _LEAST_SHAPE_ERROR_MM)
    probes_per_patch = _CORRELATED_AREA_MM2 / probes.area_mm2
    variance_mm2 = _NOISE_VARIANCE_FACTOR * alignment.noise_mm**2 + probes_per_patch * shape_mm**2
    covariance: Floats = alignment.pose_covariance * variance_mm2
    return covariance


def bound95_mm(covariance: Floats, target_mm: Floats) -> float:
    """The radius that holds 95 % of the error at the target, for a Gaussian twist of this covariance.

    The squared error is a weighted sum of three chi-squares. It is taken for one scaled chi-square with the same
    mean and variance (Satterthwaite's approximation).
    """
    jacobian = np.hstack([np.cross(np.eye(3), target_mm).T, np.eye(3)])
    variances_mm2 = np.linalg.eigvalsh(jacobian @ covariance @ jacobian.T)
    scale_mm2 = np.square(variances_mm2).sum() / variances_mm2.sum()
    degrees_of_freedom = variances_mm2.sum() / scale_mm2
    return float(np.sqrt(scale_mm2 * chdtri(degrees_of_freedom, 0.05)))
