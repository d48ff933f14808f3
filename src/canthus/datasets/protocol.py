"""The paper's test conditions (section 2.2) on generated heads."""

from numpy.random import Generator

from canthus.datasets.people import Head
from canthus.datasets.scanner import FACE_RADIUS_MM, spherical_hole
from canthus.datasets.surface import Surface, sample_skin
from canthus.geometry.rigid import lengths

LOSSES = (0.0, 0.3, 0.5)
POINTS = 16_384


def face_with_loss(head: Head, rng: Generator, loss: float) -> Surface:
    """16,384 noiseless points of the face alone, less a ball that holds the share `loss` of them."""
    skin = sample_skin(head, rng, 0.9 * head.size, FACE_RADIUS_MM * head.size + 10)
    skin = skin.where(lengths(skin.points) < FACE_RADIUS_MM * head.size)
    return spherical_hole(skin.where(rng.permutation(len(skin)) < POINTS), rng, loss)
