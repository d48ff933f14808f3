"""The paper's conditions (section 2.2): an upright, cropped face of 16,384 points, with part of it lost."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from canthus.datasets.corruptions import corrupt
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import from_twist, lengths, move
from canthus.landmarks import upright_from_five
from canthus.synthetic.scanners.cameras import FACE_RADIUS_MM, spherical_hole
from canthus.synthetic.surface import Sitter, Surface, sample_skin

LOSSES = (0.0, 0.3, 0.5)
POINTS = 16_384
VISIBLE_WITHIN = 0.09  # in normalised units
_POSE_JITTER = np.array([*np.radians([3.5, 3.5, 3.0]), 2.5, 2.5, 2.5])  # the finder's error, in radians and mm


class PosedView(NamedTuple):
    """What a method is shown of a face, and the truth, both nearly upright."""

    points_mm: Floats
    five_mm: Floats

    def visible(self, unit_mm: float) -> Mask:
        """The paper's label for each landmark."""
        return np.array([lengths(self.points_mm - mark).min() < VISIBLE_WITHIN * unit_mm for mark in self.five_mm])


def nearly_upright(sitter: Sitter, rng: Generator) -> Floats:
    """The move into the sitter's upright frame, as wrong as the finder's tends to be."""
    return from_twist(rng.normal(0, _POSE_JITTER) * rng.uniform(0.4, 1.7)) @ upright_from_five(sitter.five)


def whole_face(sitter: Sitter, rng: Generator, points: int = POINTS) -> Surface:
    """Return so many points of the face alone, with no noise added. A cloud that has fewer gives all it has."""
    radius_mm = FACE_RADIUS_MM * sitter.size
    skin = sample_skin(sitter, rng, 0.9 * sitter.size * np.sqrt(POINTS / points), radius_mm + 10)
    skin = skin.where(lengths(skin.points) < radius_mm)
    return skin.where(rng.permutation(len(skin)) < points)


def face_with_loss(sitter: Sitter, rng: Generator, loss: float) -> Surface:
    """The whole face, less a ball that holds the share `loss` of its points."""
    return spherical_hole(whole_face(sitter, rng), rng, loss)


def posed_view(sitter: Sitter, rng: Generator, points: int) -> PosedView:
    """The whole face, nearly upright. The pose is drawn first, so that it is the same at every density."""
    pose = nearly_upright(sitter, rng)
    return PosedView(move(pose, whole_face(sitter, rng, points).points), move(pose, sitter.five))


def corrupted(view: PosedView, pattern: str, share: float, rng: Generator) -> PosedView:
    return PosedView(corrupt(*view, pattern, share, rng).points_mm, view.five_mm)
