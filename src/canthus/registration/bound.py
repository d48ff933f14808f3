"""How wrong a rigid result may be at a target: the radius that holds its error 95 % of the time.

The fit has a radius of its own. That covers the pose's error, with every difference integrated out, and how far the
scans' difference of scale and their gradients move the target, which a rigid result leaves in place. But a robust fit
is too sure of itself, and a change of the skin has a rigid part that no surface reveals. Both faults grow with signs
that the fit does show, so

    bound^2 = own radius^2 * sum of a_k sign_k^2  +  sum of b_k sign_k^2

where the calibration gives a and b.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, expit

from canthus.geometry.arrays import Floats
from canthus.geometry.normal_equations import TWIST, WEIGHTS, point_jacobian
from canthus.geometry.rigid import lengths, move
from canthus.model.calibration import BoundModel, Signs
from canthus.registration.differences import space_fields
from canthus.registration.fitted import Fitted
from canthus.registration.icp import Alignment
from canthus.registration.residuals import CONFLICT_MM

_USUAL_OFFSET_MM = 1.0  # beyond this, a camera's scan that lies outside the other may be of a covering alone


def widening_signs(fitted: Fitted, of_identity: Signs | None, image_count: int) -> Signs:
    """Return the signs of an error beyond the fit's own estimate. Each is 0 at best, and about 1 when it is plain.

    A fine shape that fails to show one person means that what no difference explains has pulled on the pose. A shear
    is taken about the middle of the head, but the face would serve as well, so the pose is in doubt by all of it.
    """
    weights, differences = fitted.alignment.estimate.weights, fitted.differences
    offset_mm = fitted.mean_weight_mm("offset")
    outside_mm = (abs(offset_mm), offset_mm if fitted.probes.is_imaged else -offset_mm, 0.0)[image_count]
    return {
        "always": 1.0,
        "unlike shape": float(np.sqrt(expit(-of_identity["fine shape"] if of_identity else 0))),
        "unexplained shape": min(fitted.shape_rms_mm, CONFLICT_MM) ** 2,  # a little is found in every real pair
        "leaning": _leaning_mm(fitted, weights),
        "leaning on an expression": _leaning_mm(fitted, weights * (np.arange(len(weights)) < differences.expressions)),
        "leaning on a swelling": _leaning_mm(fitted, differences.only(weights, "swelling")),
        "leaning on the scale": _leaning_mm(fitted, differences.only(weights, "scale")),
        "leaning on a warp": _leaning_mm(fitted, differences.only(weights, "warp")),
        "images": float(np.sqrt(image_count)),
        "moved nose": float(lengths(differences.only(weights, "nose"))),
        "shear": float(lengths(differences.only(weights, "shear"))),
        "bowl": fitted.seen_mm["bowl"],
        "covering": float(np.sqrt(fitted.covered_share)),
        "outer layer": max(outside_mm - _USUAL_OFFSET_MM, 0),
        "landmark excess": fitted.landmark_excess,
    }


def _leaning_mm(fitted: Fitted, weights: Floats) -> float:
    """Return how far the priors on these weights have moved the middle of the head, to first order.

    Where a difference can pass for a motion, only its prior decides between the two. If the difference is really
    larger than usual, the pose is out in proportion.
    """
    alignment = fitted.alignment
    twist = alignment.covariance[TWIST, WEIGHTS] @ (np.diag(alignment.prior_information)[WEIGHTS] * weights)
    return float(lengths(point_jacobian(fitted.mid_head_mm) @ twist))


def own_radius95_mm(fitted: Fitted, target_mm: Floats, following: Alignment | None = None) -> float:
    """Return the fit's own radius at a target in its fixed side's local frame. A followed frame's fit adds to it."""
    jacobian = target_jacobian(fitted, target_mm)
    covariance_mm2 = jacobian @ fitted.alignment.covariance @ jacobian.T
    if following:
        covariance_mm2 += jacobian[:, TWIST] @ following.covariance[TWIST, TWIST] @ jacobian[:, TWIST].T
    return radius95_mm(jacobian[:, WEIGHTS] @ fitted.alignment.estimate.weights, covariance_mm2)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    fitted: Fitted
    signs: Signs
    model: BoundModel

    def parts_mm2(self, own_radius_mm: float) -> dict[str, float]:
        """Return what each sign adds to the square of the bound."""
        of_own, added = self.model.of_own_radius, self.model.added_mm2
        return {
            name: (of_own.get(name, 0) * own_radius_mm**2 + added.get(name, 0)) * sign**2
            for name, sign in self.signs.items()
        }

    def bound95_mm(self, own_radius_mm: float) -> float:
        return float(np.sqrt(sum(self.parts_mm2(own_radius_mm).values())))


def target_jacobian(fitted: Fitted, target_mm: Floats) -> Floats:
    """Return (3, unknowns): how a target in the fixed side's local frame moves with each."""
    pose, jacobian = fitted.alignment.fixed_from_moving, np.zeros((3, TWIST.stop + fitted.differences.count))
    jacobian[:, TWIST] = point_jacobian(target_mm)
    for name, field in space_fields(fitted.probes, move(np.linalg.inv(pose), target_mm)[None]).items():
        jacobian[:, WEIGHTS][:, fitted.differences.families[name]] = pose[:3, :3] @ field[0]
    return jacobian


def radius95_mm(mean_mm: Floats, covariance_mm2: Floats) -> float:
    """The radius that holds 95 % of a Gaussian error.

    Its square is a weighted sum of three non-central chi-squares. That is taken for one scaled chi-square with the
    same mean and variance (Patnaik's approximation).
    """
    expected_mm2 = np.trace(covariance_mm2) + mean_mm @ mean_mm
    half_variance_mm4 = np.trace(covariance_mm2 @ covariance_mm2) + 2 * mean_mm @ covariance_mm2 @ mean_mm
    scale_mm2 = half_variance_mm4 / expected_mm2
    return float(np.sqrt(scale_mm2 * chdtri(expected_mm2 / scale_mm2, 0.05)))
