"""Co-register digitised points, and say whether the result can be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.normal_equations import point_jacobian
from canthus.geometry.rigid import lengths, move, procrustes, rigid
from canthus.geometry.sampling import farthest_points
from canthus.io.digitisations.digitisation import FEWEST_POINTS, Digitisation
from canthus.registration.bound import radius95_mm
from canthus.registration.meg.head import MriHead
from canthus.registration.meg.identity import same_head_log_odds
from canthus.registration.meg.scalp_fit import ScalpPose, fit_scalp

MID_BRAIN_MM = np.array([0, 10.0, 40.0])
"""In the head frame."""

# Set on generated validation heads.
_MOST_POINTS = 400  # a stylus's errors are shared along its track, so more points say no more
_POSTERIOR_FACTOR = 2.6
_MOST_SHAPE_MM = 0.8
_MOST_NOISE_MM = 2.0
_MOST_UNLIKELINESS = 2.2
_OFF_SCALP_MM, _MOST_OFF_SCALP_SHARE = 6.0, 0.15
_MOST_SCALE_ERROR = 0.03
_MOST_FIDUCIAL_MM = 40.0
_MIRROR_LOG_ODDS = 2.0  # by which the points must beat their mirror image, and by which it must to be named
_LEAST_SAME_HEAD_LOG_ODDS = 3.5
_RIVAL_LOG_ODDS = 4.0  # a pose that is less likely than the best by no more than this widens the bound
_START_TURNS_DEGREES = [(pitch, yaw) for pitch in (-40, -20, 0, 20, 40) for yaw in (-15, 15)]


@dataclass(frozen=True)
class ScalpEvidence:
    points: int
    median_distance_mm: float
    standoff_mm: float
    """The points' median height above the skin."""
    noise_mm: float
    """The sigma of the residual."""
    shape_rms_mm: float
    """The residual that neighbouring points share, which the digitiser's noise is not."""
    unlikeliness: float
    """How unusual a hair, skin level and scale it takes to fit. About 1 is usual."""
    off_scalp_share: float
    scale: float
    mirror_log_odds: float
    same_head_log_odds: float
    farthest_fiducial_mm: float | None


@dataclass(frozen=True, eq=False)
class DigitisedFit:
    poses: list[ScalpPose]
    """The best, and then any that are nearly as good."""
    evidence: ScalpEvidence
    same_person: bool = False

    @property
    def mri_from_head_mm(self) -> Floats:
        return self.poses[0].mri_from_head_mm

    @property
    def objections(self) -> list[str]:
        return list(_objections(self.evidence, same_person=self.same_person))

    @property
    def notes(self) -> list[str]:
        return []

    def to_narrow_the_bound(self) -> str:
        return "Digitise the nose and the brow too."

    def error_bound95_mm(self, target_mm: Floats) -> float:
        jacobian, in_head_mm = point_jacobian(target_mm), move(np.linalg.inv(self.mri_from_head_mm), target_mm)
        by_scale_mm = (self.evidence.scale - 1) * (in_head_mm - MID_BRAIN_MM) @ self.mri_from_head_mm[:3, :3].T
        return max(
            radius95_mm(
                move(pose.mri_from_head_mm, in_head_mm) - target_mm + by_scale_mm,
                _POSTERIOR_FACTOR**2 * jacobian @ pose.covariance @ jacobian.T,
            )
            for pose in self.poses
        )


def _objections(evidence: ScalpEvidence, *, same_person: bool) -> Iterator[str]:
    if evidence.points < FEWEST_POINTS:
        yield f"Only {evidence.points} points were digitised, and a check needs {FEWEST_POINTS}. Digitise more."
        return
    if evidence.shape_rms_mm > _MOST_SHAPE_MM or evidence.unlikeliness > _MOST_UNLIKELINESS:
        yield "The head shapes differ by more than hair explains: a thick cap, or another person's MRI. Check both."
    elif evidence.noise_mm > _MOST_NOISE_MM:
        yield (
            f"The points scatter by {evidence.noise_mm:.1f} mm about the scalp, too much to tell whose head it is. "
            "Check the digitiser, and press its stylus to the skin."
        )
    elif evidence.mirror_log_odds > _MIRROR_LOG_ODDS:
        yield "The points' mirror image fits better. Check the left and right of the MRI and of the fiducials."
    elif evidence.same_head_log_odds < _LEAST_SAME_HEAD_LOG_ODDS and not same_person:
        yield "The points do not tell this head from a look-alike's; check the MRI, or digitise more points."
    elif evidence.mirror_log_odds > -_MIRROR_LOG_ODDS:
        yield "The points' mirror image fits about as well, so left and right cannot be checked; digitise more points."
    if evidence.off_scalp_share > _MOST_OFF_SCALP_SHARE:
        yield (
            f"{evidence.off_scalp_share:.0%} of the points are over {_OFF_SCALP_MM:.0f} mm from the scalp. "
            "Remove any that were taken in the air, or on the neck."
        )
    if abs(evidence.scale - 1) > _MOST_SCALE_ERROR:
        yield f"The two heads differ in size by {abs(evidence.scale - 1):.0%}. Check their units."
    if (evidence.farthest_fiducial_mm or 0) > _MOST_FIDUCIAL_MM:
        yield f"A digitised fiducial lies {evidence.farthest_fiducial_mm:.0f} mm from the MRI's. Check their names."


def _usable_points_mm(digitisation: Digitisation, head: MriHead) -> Floats:
    points_mm = digitisation.scalp_points_mm
    if head.face is None:  # the face has been cut away, or replaced
        nasion_mm = digitisation.fiducials_mm[1]
        is_facial = (points_mm[:, 1] > nasion_mm[1] / 3) & (points_mm[:, 2] < nasion_mm[2] + 25)
        points_mm = points_mm if is_facial.all() else points_mm[~is_facial]
    return points_mm[farthest_points(points_mm, _MOST_POINTS)] if len(points_mm) > _MOST_POINTS else points_mm


def _starts(digitisation: Digitisation, head: MriHead) -> list[Floats]:
    if head.fiducials_mm is not None:
        return [procrustes(digitisation.fiducials_mm, head.fiducials_mm, np.array([1.0, 4.0, 1.0]))]
    turns = Rotation.from_euler("xz", _START_TURNS_DEGREES, degrees=True).as_matrix()
    return [rigid(turn, head.centre_mm - turn @ MID_BRAIN_MM) for turn in turns]


def _best_poses(digitisation: Digitisation, head: MriHead) -> list[ScalpPose]:
    points_mm = _usable_points_mm(digitisation, head)
    poses = [fit_scalp(digitisation, points_mm, head, start) for start in _starts(digitisation, head)]
    poses.sort(key=lambda pose: pose.cost)
    return [pose for pose in poses if pose.cost < poses[0].cost + _RIVAL_LOG_ODDS]


def mirrored(digitisation: Digitisation) -> Digitisation:
    flip = np.array([-1, 1, 1])
    return replace(
        digitisation,
        fiducials_mm=digitisation.fiducials_mm[::-1] * flip,
        head_shape_mm=digitisation.head_shape_mm * flip,
        sensors_mm=digitisation.sensors_mm * flip,
    )


def _shape_rms_mm(points_mm: Floats, residuals_mm: Floats) -> float:
    is_on_scalp = np.abs(residuals_mm) < _OFF_SCALP_MM
    points_mm, residuals_mm = points_mm[is_on_scalp], residuals_mm[is_on_scalp]
    if len(points_mm) < 4:
        return float("inf")
    neighbours = Cloud(points_mm).neighbours(points_mm, 4)[1][:, 1:]
    shared_mm2 = float(np.mean(residuals_mm[neighbours] * residuals_mm[:, None]))
    return float(np.sqrt(max(shared_mm2, 0)))


def fit_digitised(digitisation: Digitisation, head: MriHead) -> DigitisedFit:
    poses = _best_poses(digitisation, head)
    best = poses[0]
    fiducials_mm = move(best.mri_from_head_mm, digitisation.fiducials_mm)
    evidence = ScalpEvidence(
        points=len(best.heights_mm),
        median_distance_mm=float(np.median(np.abs(best.heights_mm))),
        standoff_mm=float(np.median(best.heights_mm)),
        noise_mm=best.noise_mm,
        shape_rms_mm=_shape_rms_mm(_usable_points_mm(digitisation, head), best.residuals_mm),
        unlikeliness=best.unlikeliness,
        off_scalp_share=float(np.mean(np.abs(best.residuals_mm) > _OFF_SCALP_MM)),
        scale=best.scale,
        mirror_log_odds=best.cost - _best_poses(mirrored(digitisation), head)[0].cost,
        same_head_log_odds=same_head_log_odds(best.linearised),
        farthest_fiducial_mm=None
        if head.fiducials_mm is None
        else float(lengths(fiducials_mm - head.fiducials_mm).max()),
    )
    return DigitisedFit(poses, evidence)
