"""Pairs of scans to register, with the true answer."""

from typing import NamedTuple

from numpy.random import Generator

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import invert, lengths, move, random_pose
from canthus.landmarks import MID_HEAD_MM
from canthus.synthetic.fields import smooth_noise
from canthus.synthetic.people import Head, with_expression
from canthus.synthetic.scanner import cut_field_of_view
from canthus.synthetic.scenes import complete_scan, damaged_scan


class Pair(NamedTuple):
    moving: Floats
    fixed: Floats
    fixed_from_moving: Floats
    target: Floats
    """The middle of the head, in the fixed scan."""

    def target_error_mm(self, fixed_from_moving: Floats) -> float:
        return float(lengths(move(fixed_from_moving @ invert(self.fixed_from_moving), self.target) - self.target))


def draw_pair(patient: Head, imaged: Head, rng: Generator) -> Pair:
    """A damaged, slightly distorted scan of `patient` making a face, and a whole or cut scan of `imaged` at rest."""
    moving = damaged_scan(with_expression(patient, rng), rng, 1.5, 180).points
    moving = moving + smooth_noise(rng, moving, rng.uniform(15, 60), 3) * rng.uniform(0, 0.3)
    fixed = complete_scan(imaged, rng, 1.8, 200)
    if rng.random() < 0.25:
        fixed = cut_field_of_view(fixed, rng, rng.uniform(0.1, 0.45))
    moving_pose, fixed_pose = random_pose(rng), random_pose(rng)
    truth = fixed_pose @ invert(moving_pose)
    return Pair(move(moving_pose, moving), move(fixed_pose, fixed.points), truth, move(fixed_pose, MID_HEAD_MM))
