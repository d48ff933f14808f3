"""Things that hide a face or lie beside it. Positions are in the upright frame of a mean adult."""

import numpy as np
from numpy.random import Generator

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import from_twist, lengths, move, normalised, random_pose
from canthus.synthetic.coverings.props import blob, folded_sheet
from canthus.synthetic.fields import log_uniform, ramp, smooth_noise
from canthus.synthetic.surface import Sitter, Surface

_SKULL_CENTRE = np.array([0.0, 50.0, -75.0])


def _tufts(rng: Generator, points: Floats, thickness_mm: float) -> Floats:
    """(N, 1) uneven thickness, in strands that run downward."""
    strands = smooth_noise(rng, points * [1, 0.4, 1], log_uniform(rng, 3, 14), waves=12)
    fuzz = rng.normal(0, rng.uniform(0, 1.2), (len(points), 1))
    tufts: Floats = np.maximum(thickness_mm + strands * rng.uniform(0.1, 0.3) * thickness_mm**0.8 + fuzz, 0)
    return tufts


def hair(surface: Surface, head: Sitter, rng: Generator) -> Surface:
    """Scalp hair, from cropped to a fringe on the brows and locks that cover the ears and neck."""
    x, y, z = (surface.points / head.size).T
    past_hairline = y - rng.uniform(58, 125) + rng.normal(0, 0.2) * x + rng.uniform(0, 0.006) * x**2
    behind_temples = np.minimum(rng.uniform(-110, -35) - z, y - rng.uniform(-130, 40))
    ragged = smooth_noise(rng, surface.points, 12, waves=8)[:, 0] * rng.uniform(0, 7)
    cover = ramp((np.maximum(past_hairline, behind_temples) + ragged) / log_uniform(rng, 3, 30))[:, None]
    outward = normalised(surface.points - _SKULL_CENTRE * head.size)
    haired = surface.covered(outward * cover * _tufts(rng, surface.points, log_uniform(rng, 4, 30)))
    # Many scanners get no return from hair.
    return haired.where(haired.is_skin | (rng.random(len(x)) < rng.choice([0, 0.3, 1, 1, 1])))


def beard(surface: Surface, head: Sitter, rng: Generator) -> Surface:
    x, y, z = (surface.points / head.size).T
    below_cheeks = rng.uniform(-45, -14) + 0.005 * x**2 - y
    off_lips = np.hypot(x / 28, (y + 36) / 9) - 1
    cover = ramp(below_cheeks / 15) * ramp(off_lips) * ramp((y + 115) / 20) * ramp((z + 90) / 20)
    return surface.covered(surface.normals * cover[:, None] * _tufts(rng, surface.points, log_uniform(rng, 1.5, 12)))


def mask(surface: Surface, head: Sitter, rng: Generator) -> Surface:
    """A cloth or a rigid cup over the nose tip, mouth and chin."""
    tip = head.five[2]
    centre = tip + np.array([0, rng.uniform(-32, -12), rng.uniform(-100, -70)]) * head.size
    clearance_mm = rng.uniform(2, 22)
    radii = np.array([rng.uniform(45, 90) * head.size, rng.uniform(55, 105) * head.size, tip[2] - centre[2]])
    radii[2] += clearance_mm
    relative = (surface.points - centre) / radii
    onto_shell = centre + normalised(relative) * radii - surface.points
    if rng.random() < 0.4:
        shell_z = np.sqrt(np.maximum(1 - relative[:, 0] ** 2 - relative[:, 1] ** 2, 0))
        onto_shell = np.outer(np.maximum(shell_z - relative[:, 2], 0) * (shell_z > 0), [0, 0, radii[2]])
    lift = np.where(lengths(relative)[:, None] < 1, onto_shell, 0)
    if rng.random() < 0.5:
        pleats = smooth_noise(rng, surface.points * [0.3, 1, 0.3], rng.uniform(4, 12), waves=8)
        lift += normalised(relative) * (3 + pleats * rng.uniform(0, 1.5))
    x, y, z = ((surface.points - tip) / head.size).T
    below_edge = rng.uniform(4, 28) - rng.uniform(0, 0.3) * np.abs(x) - y
    cover = ramp(below_edge / log_uniform(rng, 0.3, 12)) * ramp((z + rng.uniform(70, 105)) / 8) * ramp((y + 105) / 10)
    return surface.covered(lift * cover[:, None])


def cloth_on_face(surface: Surface, head: Sitter, rng: Generator) -> Surface:
    """A drape or a cap lying over one edge of the face."""
    angle = rng.uniform(0, 2 * np.pi)
    beyond = surface.points[:, :2] @ [np.cos(angle), np.sin(angle)] - rng.uniform(15, 70) * head.size
    folds = smooth_noise(rng, surface.points, log_uniform(rng, 8, 25), waves=8)[:, 0]
    height_mm = np.maximum(log_uniform(rng, 3, 16) * (1 + rng.uniform(0.1, 0.5) * folds), 2.5)
    outward = normalised(surface.points - np.array([0, 0, -75]) * head.size)
    return surface.covered(outward * (ramp(beyond / log_uniform(rng, 1, 10)) * height_mm)[:, None])


def drape(surface: Surface, head: Sitter, rng: Generator) -> Surface:
    """A smooth cloth or cap that bridges the hollows: over the brow, across one side, or all round a window."""
    x, y, _ = (surface.points / head.size).T
    angle = rng.normal(np.pi / 2, 0.3) if rng.random() < 0.4 else rng.uniform(0, 2 * np.pi)
    beyond = x * np.cos(angle) + y * np.sin(angle) - rng.uniform(25, 75)
    if rng.random() < 0.25:
        beyond = 60 * (np.hypot(x / rng.uniform(50, 75), (y - rng.uniform(0, 25)) / rng.uniform(35, 65)) - 1)
    centre, radii = np.array([0, 30, -75]) * head.size, rng.uniform([78, 115, 92], [100, 150, 118]) * head.size
    outward = normalised(surface.points - centre)
    to_shell_mm = 1 / lengths(outward / radii) - lengths(surface.points - centre)
    folds_mm = smooth_noise(rng, surface.points, log_uniform(rng, 8, 30), waves=8)[:, 0] * rng.uniform(0, 3)
    lift_mm = np.maximum(to_shell_mm + folds_mm, rng.uniform(2.5, 6))
    return surface.covered(outward * (ramp(beyond / log_uniform(rng, 0.3, 6)) * lift_mm)[:, None])


def tight_drape(surface: Surface, head: Sitter, rng: Generator) -> Surface:
    """An adhesive drape or a bandage, thin and nearly of the skin's own shape, beyond a line or all round a window."""
    x, y, _ = (surface.points / head.size).T
    angle = rng.uniform(0, 2 * np.pi)
    beyond = x * np.cos(angle) + y * np.sin(angle) - rng.uniform(25, 65)
    if rng.random() < 0.3:
        beyond = 60 * (np.hypot(x / rng.uniform(50, 70), (y - rng.uniform(10, 35)) / rng.uniform(40, 65)) - 1)
    wrinkles = np.abs(smooth_noise(rng, surface.points, log_uniform(rng, 6, 25), waves=10)[:, 0])
    lift_mm = rng.uniform(0.8, 3) + wrinkles * log_uniform(rng, 0.3, 3) + beyond.clip(0) * rng.uniform(0, 0.1)
    outward = normalised(surface.points - np.array([0, 20, -75]) * head.size)
    return surface.covered(outward * (ramp(beyond / log_uniform(rng, 0.5, 8)) * lift_mm)[:, None])


def moulded_mask(surface: Surface, head: Sitter, rng: Generator) -> Surface:
    """A radiotherapy mask, moulded on this face, with a window about the nose. The head may have slid inside it."""
    x, y, _ = (surface.points / head.size).T
    half_height = rng.uniform(32, 60)
    middle = rng.uniform(18 - half_height, half_height - 18)
    is_covered = np.hypot(x / rng.uniform(35, 62), (y - middle) / half_height) > 1
    slide_mm = normalised(rng.normal(0, [1, 1.5, 0.6])) * rng.uniform(0, 6) * (rng.random() < 0.7)
    return surface.covered(is_covered[:, None] * (surface.normals * rng.uniform(1.5, 3.2) + slide_mm))


def cap(surface: Surface, head: Sitter, rng: Generator) -> Surface:
    """Add anything from a swimming cap to a helmet. It may be pulled down to the brows, and over the ears."""
    x, y, z = (surface.points / head.size).T
    above_edge = y - rng.uniform(50, 90) - rng.uniform(0, 0.8) * np.minimum(z, 0) + rng.normal(0, 0.08) * x
    thickness_mm = log_uniform(rng, 2.2, 9) if rng.random() < 0.7 else rng.uniform(9, 35)
    creases = np.exp(smooth_noise(rng, surface.points, log_uniform(rng, 6, 30), waves=8)[:, 0] * rng.uniform(0, 0.2))
    lift_mm = ramp(above_edge / log_uniform(rng, 0.3, thickness_mm)) * np.maximum(thickness_mm * creases, 2.1)
    return surface.covered(normalised(surface.points - _SKULL_CENTRE * head.size) * lift_mm[:, None])


def backdrop(surface: Surface, rng: Generator, spacing_mm: float, reach_mm: float) -> Surface:
    """A drape, pillow or wall around or behind the head."""
    pose = from_twist(np.array([*rng.normal(0, 0.25, 3), 0, 0, rng.uniform(-220, -45)]))
    points = move(pose, folded_sheet(rng, min(reach_mm, 220), spacing_mm))
    outside_head = lengths((points - [0, 25, -75]) / [78, 125, 105]) > 1
    return surface.joined(Surface.foreign(points[outside_head & (lengths(points) < reach_mm)]))


def held_object(surface: Surface, rng: Generator, spacing_mm: float) -> Surface:
    """A hand, tube or instrument close to the face."""
    radii = np.array([rng.uniform(4, 22), rng.uniform(4, 35), rng.uniform(20, 70)])
    points = move(random_pose(rng, 0), blob(rng, radii, spacing_mm))
    near = surface.points[np.argmin(lengths(surface.points - [*rng.uniform(-70, 70, 2), 30]))]
    return surface.joined(Surface.foreign(points + near + [0, 0, rng.uniform(0.5, 1.3) * points[:, 2].max()]))


def tube(surface: Surface, head: Sitter, rng: Generator) -> Surface:
    """A breathing or feeding tube that runs from the nose or mouth across a cheek."""
    start, end = np.array([0, rng.uniform(-35, -10)]), np.array([rng.choice([-90, 90]), rng.uniform(-50, 20)])
    along = np.clip((surface.points[:, :2] / head.size - start) @ (end - start) / lengths(end - start) ** 2, 0, 1)
    aside_mm = lengths(surface.points[:, :2] / head.size - start - np.outer(along, end - start))
    radius_mm = rng.uniform(2, 6)
    is_under = (aside_mm < radius_mm) & (surface.points[:, 2] > -70)
    height_mm = np.where(is_under, radius_mm + np.sqrt(np.abs(radius_mm**2 - aside_mm**2)), 0)
    return surface.covered(surface.normals * height_mm[:, None])


def glasses(surface: Surface, head: Sitter, rng: Generator) -> Surface:
    """Two rims in front of the eyes; scanners seldom return the lenses."""
    count = int(rng.integers(200, 900))
    angle, side = rng.uniform(0, 2 * np.pi, count), rng.choice([-1, 1], count)
    x = side * 33 + rng.uniform(23, 29) * np.cos(angle)
    y = rng.uniform(29, 36) + rng.uniform(13, 22) * np.sin(angle)
    rims = np.column_stack([x, y, rng.uniform(17, 25) - x**2 / 300]) + rng.normal(0, 1.0, (count, 3))
    return surface.joined(Surface.foreign(rims * head.size))
