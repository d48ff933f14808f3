"""A head as an EEG or MEG laboratory digitises it with a stylus."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move, normalised
from canthus.io.digitisations.digitisation import FIDUCIALS, Digitisation, head_from_own
from canthus.landmarks import MID_HEAD_MM, NAMES
from canthus.synthetic.people.persons import Head
from canthus.synthetic.surface import sample_skin

_LEFT_NASION_RIGHT = [NAMES.index(name) for name in FIDUCIALS]
_STRAY_SHARE, _STRAY_MM = 0.02, 15.0  # points taken while the stylus was in the air


class Digitised(NamedTuple):
    digitisation: Digitisation
    head_from_upright: Floats


def _laboratory_fiducials_mm(head: Head, rng: Generator) -> Floats:
    """Ear points up to about 26 mm from ours, mostly below. One laboratory in eight has a coil above the nasion."""
    ears_mm = np.array([0, rng.uniform(-22, 8), rng.uniform(-14, 4)])
    nasion_mm = np.array([0, rng.uniform(8, 20) if rng.random() < 1 / 8 else 0, 0])
    slips_mm = rng.normal(0, [[2.5], [1.5], [2.5]], (3, 3))
    fiducials_mm: Floats = head.landmarks[_LEFT_NASION_RIGHT] + np.array([ears_mm, nasion_mm, ears_mm]) + slips_mm
    return fiducials_mm


def digitise(head: Head, rng: Generator, count: int | None = None) -> Digitised:
    """Digitise from 70 to 400 points, over hair, with the nose and brow three times in four."""
    count = count or round(np.exp(rng.uniform(np.log(70), np.log(400))))
    skin_mm = sample_skin(head, rng, 3).points
    x, y, z = (skin_mm / head.size).T
    under_hair = np.clip((y - np.interp(z, [-130, -110, -60, -15], [0, 55, 60, 90])) / 15, 0, 1)
    on_face = (y > -5) & (z > -8) & (np.abs(x) < 15 + 35 * (y > 48)) & (rng.random() < 0.75)
    chances = (under_hair > 0) + 1.0 * ((y > 60) & (z > -60)) + 3.0 * on_face
    chosen = rng.choice(len(skin_mm), count, replace=False, p=chances / chances.sum())

    points_mm, outward = skin_mm[chosen], normalised(skin_mm[chosen] - MID_HEAD_MM)
    waves = np.sin(points_mm @ rng.normal(0, 1 / 45, (3, 4)) + rng.uniform(0, 2 * np.pi, 4)).mean(axis=1)
    hair_mm = rng.uniform(0, 2.5) * under_hair[chosen] * (1 + 1.5 * waves).clip(0)
    strays_mm = (rng.random(count) < _STRAY_SHARE) * rng.uniform(0, _STRAY_MM, count)
    points_mm = points_mm + outward * (hair_mm + strays_mm + rng.normal(0, 0.6))[:, None]
    points_mm = MID_HEAD_MM + (points_mm - MID_HEAD_MM) * rng.normal(1, 0.005, 3)
    points_mm += rng.normal(0, rng.uniform(0.5, 1.5), points_mm.shape)

    fiducials_mm = _laboratory_fiducials_mm(head, rng)
    to_head = head_from_own(fiducials_mm)
    return Digitised(
        Digitisation("points", move(to_head, fiducials_mm), move(to_head, points_mm), np.zeros((0, 3))), to_head
    )
