"""Meet the moving side's probes with the fixed side's surface."""

from typing import NamedTuple

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import dots, move, normalised
from canthus.registration.probes import Probes
from canthus.registration.side import Side

LEAST_NOISE_MM = 0.2  # stands for the error of sampling, on flawless scans
_LEAST_NORMAL_COSINE = 0.6  # surfaces that meet at a steeper angle are not the same skin


class Match(NamedTuple):
    """How the probes meet the fixed surface, in the fixed side's frame."""

    points: Floats
    moving_normals: Floats
    fixed_normals: Floats
    normals: Floats
    heights_mm: Floats
    overlap: Floats
    """The probability that the probe is skin and lies over the fixed side's skin."""


def match_probes(probes: Probes, displacements_mm: Floats, fixed: Side, fixed_from_moving: Floats) -> Match:
    points = move(fixed_from_moving, probes.points_mm + displacements_mm)
    contact = fixed.cloud.contact(points)
    moving_normals = normalised(probes.normals @ fixed_from_moving[:3, :3].T)
    fixed_normals = fixed.normals(contact.nearest)
    cosines = dots(moving_normals, fixed_normals)
    fixed_normals = fixed_normals * np.copysign(1, cosines)[:, None]
    # The mean of both normals cancels the error that curvature brings to either. The noisier counts for less.
    moving_share, fixed_share = 1 / (np.square([probes.noise_mm, fixed.noise_mm]) + LEAST_NOISE_MM**2)
    normals = normalised(moving_share * moving_normals + fixed_share * fixed_normals)
    heights_mm, cover = contact.heights(normals)
    overlap = cover * probes.skin * fixed.sure_skin[contact.nearest] * (np.abs(cosines) > _LEAST_NORMAL_COSINE)
    return Match(points, moving_normals, fixed_normals, normals, heights_mm, overlap)
