"""Whether two aligned scans are of one person, judged by the shape that no distortion explains."""

from functools import lru_cache

import numpy as np
from scipy.linalg import solve_triangular

from canthus.detection.bundle.face_model import FaceModel
from canthus.detection.face import Face
from canthus.geometry.arrays import Floats
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.robust import geman_mcclure
from canthus.registration.differences import Differences
from canthus.registration.icp import WEIGHTS, Alignment, normal_equations, probe_variance_mm2
from canthus.registration.probes import OFF_FACE, Probes

# Set on generated validation pairs, and on the most alike of 3,000 generated people.
_MODES = 200
_SAME_PERSON_SHARES = (0.0, 0.05, 0.1)  # of a stranger's difference, that a scanner's faults can mimic
_LOOKALIKE_SHARE = 0.45  # of a typical stranger's difference
_LIKENESS_OF_THE_YOUNG = 1.5  # a power of the size: infants are smaller than adults, and more alike for their size
_MOST_SPREAD_FACTOR = 2.0  # over its prior, that a family may grow to in explaining a stranger away
_KERNEL_WIDTH_MM, _KERNEL_WIDTH_IN_NOISES = 2.5, 3.0  # wide, since here a difference of shape is the evidence
_UNEXPLAINED_SHAPE_MM = 0.15


@lru_cache(maxsize=2)
def _stranger_heights_mm(model: FaceModel) -> Floats:
    """(V, K): how two people's faces differ along the normals, for weights of unit variance."""
    normals = vertex_normals(model.mean.astype(np.float32), model.triangles)
    modes = model.identity[np.flatnonzero(model.is_personal)[:_MODES]]
    heights_mm: Floats = np.einsum("kvd,vd->vk", modes.astype(np.float32), normals)
    return np.float32(np.sqrt(2)) * heights_mm


def same_person_log_odds(probes: Probes, differences: Differences, alignment: Alignment, face: Face) -> float:
    """The logarithm of the Bayes factor for one person against a look-alike. With little evidence it is near 0.

    The heights y between the scans are J x + s I a + noise. Here x is the pose and the differences, I holds the face
    model's identity modes, a is N(0, 1), and s is the share of a stranger's difference. With x integrated out, the
    heights give a the information G and the pull b. With M = 1 + s^2 G, the logarithm of the marginal likelihood
    is (s^2 b^T M^-1 b - log det M) / 2.
    """
    width_mm = np.hypot(_KERNEL_WIDTH_MM, _KERNEL_WIDTH_IN_NOISES * alignment.noise_mm)
    trust = alignment.overlap * probes.rigidity * geman_mcclure(alignment.heights_mm, width_mm)
    variance_mm2 = probe_variance_mm2(probes, alignment.noise_mm, _UNEXPLAINED_SHAPE_MM)
    root_weights = np.sqrt(trust * (probes.vertices != OFF_FACE) / variance_mm2).astype(np.float32)

    weights = alignment.estimate.weights.astype(np.float32)
    heights_mm = alignment.heights_mm + alignment.jacobian[:, WEIGHTS] @ weights
    jacobian = np.hstack([alignment.jacobian, _stranger_heights_mm(face.model).take(probes.vertices, axis=0)])
    information, pull = normal_equations(jacobian, heights_mm, root_weights)

    x, a = slice(alignment.jacobian.shape[1]), slice(alignment.jacobian.shape[1], None)  # as named above
    root = np.linalg.cholesky(information[x, x] + _limited_prior(differences, alignment))
    shared = solve_triangular(root, np.column_stack([information[x, a], pull[x]]), lower=True, check_finite=False)
    explained = shared.T @ shared
    gains, pulls = information[a, a] - explained[:-1, :-1], pull[a] - explained[-1, :-1]

    def log_likelihood(share: float) -> float:
        factor = np.linalg.cholesky(np.eye(len(gains)) + share**2 * gains)
        whitened = solve_triangular(factor, share * pulls, lower=True, check_finite=False)
        return float(whitened @ whitened / 2 - np.log(np.diag(factor)).sum())

    lookalike_share = _LOOKALIKE_SHARE * min(face.size, 1) ** _LIKENESS_OF_THE_YOUNG
    return max(map(log_likelihood, _SAME_PERSON_SHARES)) - log_likelihood(lookalike_share)


def _limited_prior(differences: Differences, alignment: Alignment) -> Floats:
    precisions = np.diag(alignment.prior_information)[WEIGHTS]
    added = np.zeros(len(alignment.prior_information))
    for name, columns in differences.families.items():
        least_precision = (_MOST_SPREAD_FACTOR * differences.priors[name].spread_mm) ** -2
        added[WEIGHTS][columns] = np.maximum(least_precision - precisions[columns], 0)
    return alignment.prior_information + np.diag(added)
