"""The large-pose stress test of section 2.6, with the paper's unweighted Procrustes and plain ICP."""

from collections.abc import Collection, Mapping

import numpy as np
from scipy.spatial.transform import Rotation

from canthus.api.register import register
from canthus.datasets.corpus import Split
from canthus.errors import NoFaceError
from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import invert, lengths, move, procrustes, rigid
from canthus.study.cache import Arrays
from canthus.study.conditions import FLIP, Condition, Views
from canthus.study.settings import TestingSettings
from canthus.synthetic.seeds import Stream

CONDITION = Condition(0.3)
SUCCESS_DEG, SUCCESS_MM = 3.0, 3.0
DIRECT, PIPELINE = "direct", "pipeline"
_SHIFT_MM = np.array([80.0, 80.0, 120.0])
_PERTURBATION_MM = 10.0
_ICP_ITERATIONS = 500  # from a poor start it slides for hundreds, and a lower limit would fail it unfairly
_ICP_SETTLED_MM = 1e-6


def plain_icp(moving_mm: Floats, fixed: Cloud, fixed_from_moving: Floats) -> Floats:
    """Besl and McKay's point-to-point iteration, with no weights and no rejection."""
    previous_mm = np.inf
    for _ in range(_ICP_ITERATIONS):
        distances_mm, nearest = fixed.nearest(move(fixed_from_moving, moving_mm))
        if previous_mm - (rmse_mm := np.sqrt(np.mean(distances_mm**2))) < _ICP_SETTLED_MM:
            break
        fixed_from_moving, previous_mm = procrustes(moving_mm, fixed.points[nearest]), rmse_mm
    return fixed_from_moving


def trial_poses(seed: int, index: int, trials: int) -> list[Floats]:
    """A sample's moves into the difficult pose. Every method meets the same ones."""
    shifts_mm = _SHIFT_MM + Stream.STRESS_TEST.rng(seed, index).uniform(-1, 1, (trials, 3)) * _PERTURBATION_MM
    return [rigid(FLIP[:3, :3], shift_mm) for shift_mm in shifts_mm]


def pose_errors(estimated: Floats, true: Floats) -> tuple[float, float]:
    """The angle between two moves in degrees, and the distance between their translations."""
    turn = Rotation.from_matrix(estimated[:3, :3] @ true[:3, :3].T)
    return float(np.degrees(turn.magnitude())), float(lengths(estimated[:3, 3] - true[:3, 3]))


def stress_sample(
    views: Views, settings: TestingSettings, found_mm: Mapping[str, Floats], names: Collection[str], index: int
) -> dict[str, Arrays]:
    """For each named start, its "errors" (trials, 2, 3): before and after ICP, of rotation, translation and surface.

    `found_mm` holds the (samples, 5, 3) landmarks of each start but `DIRECT` and `PIPELINE`, in the frame from before
    the flip. Procrustes and ICP move with their input, so one run there stands for all of a sample's trials.
    """
    view, reference = views.of(Split.TEST, index, CONDITION), views.reference(Split.TEST, index)
    fixed, poses = Cloud(reference.points_mm), trial_poses(views.seed, index, settings.trials)
    moving_mm = Stream.STRESS_TEST.rng(views.seed, index, 1).permutation(view.points_mm)[: settings.icp_points]

    def scores(fixed_from_unposed: Floats, pose: Floats) -> tuple[float, float, float]:
        if np.isnan(fixed_from_unposed).any():
            return np.nan, np.nan, np.nan
        rmse_mm = np.sqrt(np.mean(fixed.nearest(move(fixed_from_unposed, moving_mm))[0] ** 2))
        return *pose_errors(fixed_from_unposed @ invert(pose), invert(pose)), rmse_mm

    def errors(trials: list[tuple[Floats, Floats]]) -> Arrays:
        rows = [[scores(stage, pose) for stage in both] for both, pose in zip(trials, poses, strict=True)]
        return {"errors": np.array(rows)}

    def started_by(name: str) -> Arrays:
        if name == DIRECT:
            return errors([(pose, plain_icp(moving_mm, fixed, pose)) for pose in poses])
        if name == PIPELINE:
            final, is_trusted = _by_pipeline(move(poses[0], view.points_mm), reference.points_mm)
            return errors([(np.full((4, 4), np.nan), final @ poses[0])] * len(poses)) | {
                "trusted": np.array(is_trusted)
            }
        coarse = procrustes(found_mm[name][index], reference.five_mm)
        return errors([(coarse, plain_icp(moving_mm, fixed, coarse))] * len(poses))

    return {name: started_by(name) for name in names}


def _by_pipeline(moving_mm: Floats, fixed_mm: Floats) -> tuple[Floats, bool]:
    try:
        result = register(moving_mm, fixed_mm, "mm")
    except NoFaceError:
        return np.full((4, 4), np.nan), False
    return result.matrix, result.trusted
