"""Signs of whether two aligned scans are of one person. The calibration weighs them."""

from functools import lru_cache

import numpy as np
from scipy.linalg import solve_triangular

from canthus.detection.face import Face
from canthus.geometry.arrays import Floats
from canthus.geometry.mesh import vertex_normals
from canthus.model.calibration import Signs
from canthus.model.face_model import FaceModel
from canthus.registration.differences import scalp_bumps
from canthus.registration.fitted import Fitted
from canthus.registration.icp import surface_term
from canthus.registration.residuals import CONFLICT_MM

_MODES = 200
_STRANGERS_SCALP_MM = 4.0  # how far two people's scalps differ, where the face model does not reach
_SAME_PERSON_SHARES = (0.0, 0.05, 0.1)  # of a stranger's difference, that a scanner's faults can mimic
_LOOKALIKE_SHARE = 0.45  # of a typical stranger's difference
_LIKENESS_OF_THE_YOUNG = 1.5  # a power of the size: infants are smaller than adults, and more alike for their size
_KERNEL_WIDTH_MM, _UNEXPLAINED_SHAPE_MM = 2.5, 0.22
_PLAIN_LOG_FACTOR = 5.0  # beyond about this, a Bayes factor says more of the model's faults than of the person


def identity_signs(fitted: Fitted) -> Signs | None:
    """Return None if neither side shows a face."""
    if (face := fitted.probes.face) is None:
        return None
    beyond_size_mm = np.minimum(np.abs(fitted.whole_heights_mm - fitted.heights_of_mm("scale", "offset")), CONFLICT_MM)
    measures_mm = fitted.seen_mm | {
        "whole difference": np.sqrt(np.average(beyond_size_mm**2, weights=fitted.weights)),
        "unexplained shape": min(fitted.shape_rms_mm, CONFLICT_MM),
        "landmark excess": fitted.landmark_excess,
    }
    return {name: float(np.log(measure + 0.1)) for name, measure in measures_mm.items()} | {
        "fine shape": float(np.arcsinh(_log_bayes_factor(fitted, face) / _PLAIN_LOG_FACTOR)),
        "size": float(np.log(face.size)),
        "overlap": float(np.log(fitted.overlap_mm2 / 10_000 + 0.01)),
        "with scalp": float(fitted.probes.has_scalp),
        "covered share": fitted.covered_share,
    }


@lru_cache(maxsize=2)
def _stranger_heights_mm(model: FaceModel) -> Floats:
    """Return (V, K): how two people's faces and ears differ along the normals, for weights of unit variance."""
    normals = vertex_normals(model.mean.astype(np.float32), model.triangles)
    modes = model.identity[np.flatnonzero(model.is_personal)[:_MODES]]
    heights_mm: Floats = np.einsum("kvd,vd->vk", modes.astype(np.float32), normals)
    return np.float32(np.sqrt(2)) * heights_mm


def _log_bayes_factor(fitted: Fitted, face: Face) -> float:
    """Return the evidence for one person against a look-alike. With little to go on, it is near 0.

    The heights y between the scans are J x + s I a + noise. Here x is the pose and the differences, I holds the ways
    in which people differ, a is N(0, 1), and s is the share of a stranger's difference. With x integrated out, the
    heights give a the information G and the right-hand side b. With M = 1 + s^2 G, the logarithm of the marginal
    likelihood is (s^2 b^T M^-1 b - log det M) / 2.
    """
    probes, alignment = fitted.probes, fitted.alignment
    columns = [alignment.jacobian, _stranger_heights_mm(face.model)[probes.vertices] * fitted.on_face[:, None]]
    if probes.has_scalp:
        columns.append(np.float32(_STRANGERS_SCALP_MM) * scalp_bumps(probes))
    rigidity = probes.rigidity * (fitted.on_face | probes.has_scalp)
    root_weights = fitted.lenient_root_weights(_KERNEL_WIDTH_MM, _UNEXPLAINED_SHAPE_MM, rigidity)
    equations = surface_term(np.hstack(columns), fitted.whole_heights_mm, root_weights)
    information, rhs = equations.information, equations.rhs

    x, a = slice(alignment.jacobian.shape[1]), slice(alignment.jacobian.shape[1], None)  # as named above
    root = np.linalg.cholesky(information[x, x] + alignment.prior_information)
    shared = solve_triangular(root, np.column_stack([information[x, a], rhs[x]]), lower=True, check_finite=False)
    explained = shared.T @ shared
    gains, own_rhs = information[a, a] - explained[:-1, :-1], rhs[a] - explained[-1, :-1]

    def log_likelihood(share: float) -> float:
        factor = np.linalg.cholesky(np.eye(len(gains)) + share**2 * gains)
        whitened = solve_triangular(factor, share * own_rhs, lower=True, check_finite=False)
        return float(whitened @ whitened / 2 - np.log(np.diag(factor)).sum())

    lookalike_share = _LOOKALIKE_SHARE * min(face.size, 1) ** _LIKENESS_OF_THE_YOUNG
    return max(map(log_likelihood, _SAME_PERSON_SHARES)) - log_likelihood(lookalike_share)
