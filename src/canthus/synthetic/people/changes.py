"""How one person's face differs between two occasions. A `Change` gives (V, 3) offsets of a head's vertices.

Places are on the mean head, in the upright frame. The skull does not move, so neither does any target in it.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, normalised
from canthus.synthetic.fields import log_uniform, ramp, smooth_noise
from canthus.synthetic.people.persons import Head, with_bridged_creases

Change = Callable[[Head, Generator], Floats]

_SIDES = (np.array([1.0, 1, 1]), np.array([-1.0, 1, 1]))


def _bump(head: Head, centre_mm: Floats, widths_mm: Floats | float) -> Floats:
    """(V, 1): a Gaussian that is 1 at the vertex nearest to the centre."""
    mean = head.model.neutral
    peak = mean[lengths(mean - centre_mm).argmin()]
    return np.asarray(np.exp(-0.5 * lengths((mean - peak) / widths_mm) ** 2))[:, None]


def sagging(head: Head, rng: Generator) -> Floats:
    """Lying down: the cheeks and jowls slide back, up and out, a little unequally, and the jaw may drop back."""
    offsets, strength_mm = np.zeros_like(head.vertices), rng.uniform(0.8, 5)
    direction = normalised(rng.uniform([0.1, 0.1, -1], [0.8, 0.8, -0.4]))
    for centre_mm in (rng.uniform([38, -32, -25], [56, -2, -5]), rng.uniform([35, -65, -45], [55, -42, -20])):
        widths_mm = rng.uniform(13, 26, 3)
        for side in _SIDES:
            offsets += _bump(head, centre_mm * side, widths_mm) * direction * side * strength_mm * rng.uniform(0.5, 1)
    return offsets + _bump(head, np.array([0, -62, 0]), 26.0) * [0, 0, -rng.uniform(0, 0.5) * strength_mm]


def pads(head: Head, rng: Generator) -> Floats:
    """Cushions or headphones dent the temples and fold the ears in. A strap may cross the forehead."""
    offsets, (x, y, _) = np.zeros_like(head.vertices), head.model.neutral.T
    centre_mm, depth_mm = rng.uniform([66, 15, -75], [74, 65, -35]), rng.uniform(1.5, 7)
    for side in _SIDES:
        dent = _bump(head, centre_mm * side + rng.normal(0, 6, 3), rng.uniform(11, 24, 3))
        offsets -= head.model.normals * dent * depth_mm * rng.uniform(0.5, 1)
    offsets[:, 0] -= np.sign(x) * np.maximum(np.abs(x) - 77, 0) * (y > -20) * rng.uniform(0, 0.7)
    if rng.random() < 0.25:
        band = np.exp(-0.5 * ((y - rng.uniform(68, 95)) / rng.uniform(6, 12)) ** 2)
        offsets -= head.model.normals * band[:, None] * rng.uniform(0.3, 1.2)
    return offsets


def hanging_aside(head: Head, rng: Generator) -> Floats:
    """Lying on one side: the loose skin falls that way, and the pillow presses the lower cheek and temple."""
    side = rng.choice([-1, 1])
    pressed = _bump(head, rng.uniform([62, -15, -85], [74, 55, -45]) * [side, 1, 1], rng.uniform(18, 35, 3))
    falling = normalised(np.array([side, 0, 0]) + rng.normal(0, 0.25, 3)) * rng.uniform(1, 4.5)
    offsets: Floats = _looseness(head, rng) * falling - head.model.normals * pressed * rng.uniform(0, 5)
    return offsets


def hanging_forward(head: Head, rng: Generator) -> Floats:
    """Lying face down: the cheeks fall forward, and the rest under the forehead flattens it and drags its skin."""
    falling = normalised(np.array([0, 0, 1]) + rng.normal(0, 0.25, 3)) * rng.uniform(2, 7)
    rest = _bump(head, rng.uniform([-15, 55, 15], [15, 95, 15]), rng.uniform([25, 15, 40], [50, 30, 40]))
    dragged = rest * [rng.normal(0, 1), rng.normal(0, 2.5), -rng.uniform(0.5, 2.5)]
    pressed_nose = _bump(head, np.array([0, -2, 30]), 12.0) * rng.normal([0, 0, -1], 1) * (rng.random() < 0.4)
    offsets: Floats = _looseness(head, rng) * falling + dragged + pressed_nose
    return offsets


def _looseness(head: Head, rng: Generator) -> Floats:
    """Return (V, 1) shares of the cheeks' fall under gravity. Even the scalp and the nose give a little."""
    parts = (
        (rng.uniform([34, -32, -20], [52, -8, -5]), rng.uniform(15, 25, 3), 1.0),
        (rng.uniform([35, -65, -45], [55, -42, -20]), rng.uniform(15, 25, 3), rng.uniform(0.4, 1)),
        (np.array([8, -36, 8]), 15.0, rng.uniform(0.1, 0.4)),
        (rng.uniform([25, 25, 0], [45, 48, 0]), 14.0, rng.uniform(0, 0.25)),
    )
    loose = sum(share * _bump(head, at_mm * side, width_mm) for at_mm, width_mm, share in parts for side in _SIDES)
    return np.asarray(np.minimum(loose, 1.2) + rng.uniform(0, 0.12))


def headphones(head: Head, rng: Generator) -> Floats:
    """A deep ring round each ear, which pushes up the skin beside it and crumples the ear."""
    offsets, mean = np.zeros_like(head.vertices), head.model.neutral
    for side in (1, -1):
        from_centre_mm = lengths((mean[:, 1:] - rng.normal([22, -92], 7)) / [rng.uniform(1, 1.3), 1])
        beyond_ring_mm, width_mm = from_centre_mm - rng.uniform(28, 42), rng.uniform(6, 11)
        bulge, dent = (np.exp(-0.5 * (beyond_ring_mm / width_mm - widths) ** 2) for widths in (2.5, 0))
        on_this_side = ramp((side * mean[:, 0] - 35) / 20)
        offsets += head.model.normals * (on_this_side * (0.3 * bulge - dent) * rng.uniform(1.5, 6))[:, None]
        on_ear = on_this_side * (beyond_ring_mm < 0) * ramp((np.abs(mean[:, 0]) - 74) / 8)
        offsets += on_ear[:, None] * (smooth_noise(rng, mean, 15, 3) * 1.5 - [side * rng.uniform(0, 5), 0, 0])
    return offsets


def pillow(head: Head, rng: Generator) -> Floats:
    """The head's weight flattens the back of the scalp, and hair and folds leave it lumpy."""
    mean = head.model.neutral
    behind = ramp((-90 - mean[:, 2:]) / 50)
    lumps_mm = smooth_noise(rng, mean, log_uniform(rng, 8, 20)) * rng.uniform(0.2, 1.1)
    flattened_mm = _bump(head, rng.normal([0, 55, -200], 15), rng.uniform(20, 40)) * rng.uniform(0, 3)
    offsets: Floats = head.model.normals * (behind * lumps_mm - flattened_mm)
    return offsets


def moved_brows(head: Head, rng: Generator) -> Floats:
    """A frown, tiredness or the years: the brows' skin slides up or down, and thins or gathers."""
    centre_mm, widths_mm = rng.uniform([10, 46, 12], [35, 58, 12]), rng.uniform([18, 8, 30], [32, 16, 30])
    move_mm = rng.normal(0, [0.6, 1.8, 0.7])
    return np.asarray(sum(_bump(head, centre_mm * side, widths_mm) * move_mm * side for side in _SIDES))


def imaged_eyes(head: Head, rng: Generator) -> Floats:
    """Thin lids and the eye's water are dark in one sequence and bright in the next, so the skin moves there."""
    mean, widths_mm = head.model.neutral, rng.uniform([11, 5, 15], [18, 11, 15])
    centre_mm = rng.uniform([26, 28, 3], [36, 42, 3])
    on_eyes = sum(_bump(head, centre_mm * side, widths_mm) for side in _SIDES)
    mirrored = np.column_stack([np.abs(mean[:, 0]), mean[:, 1:]])
    depth_mm = rng.normal(0, 1.3) + smooth_noise(rng, mirrored, log_uniform(rng, 4, 10)) * rng.uniform(0.2, 1.2)
    return np.asarray(on_eyes * depth_mm * [0, 0, 1])


def skin_level(head: Head, rng: Generator) -> Floats:
    """The skin's grey level is never exactly right. It varies with the coil's signal, and with the fat under it."""
    mean = head.model.neutral
    by_coil_mm = smooth_noise(rng, mean, log_uniform(rng, 40, 120)) * rng.uniform(0, 0.35)
    by_fat_mm = smooth_noise(rng, mean, log_uniform(rng, 10, 30)) * log_uniform(rng, 0.03, 0.3)
    offsets: Floats = head.model.normals * (rng.uniform(-1.2, 1.2) + by_coil_mm + by_fat_mm)
    return offsets


def shut_eyes(head: Head, rng: Generator) -> Floats:
    closed: Floats = rng.uniform(0.8, 1) * head.size * head.model.blink
    return closed


def bridged_creases(head: Head, rng: Generator) -> Floats:
    """No two scanners close the eyes', nostrils' and lips' creases alike."""
    return with_bridged_creases(head, rng).vertices - head.vertices


def tape(head: Head, rng: Generator) -> Floats:
    """Strips over the eyelids, the cheeks or the bridge of the nose, too thin to be told from skin."""
    offsets = np.zeros_like(head.vertices)
    for _ in range(rng.integers(2, 6)):
        centre_mm = rng.uniform([-50, -35, 0], [50, 45, 25])
        widths_mm = np.append(rng.permutation([rng.uniform(10, 22), rng.uniform(4, 8)]), 15)
        strip = ramp(3 * _bump(head, centre_mm, widths_mm) - 1)
        offsets += head.model.normals * strip * rng.uniform(0.3, 2)
    return offsets


def swelling(head: Head, rng: Generator) -> Floats:
    """Oedema: a thin, uneven layer over some or all of the face, most in the lids and cheeks; or one puffy place."""
    mean = head.model.neutral
    if rng.random() < 0.4:
        centre_mm = rng.uniform([-60, -55, -20], [60, 40, 0])
        return head.model.normals * _bump(head, centre_mm, rng.uniform(10, 25)) * rng.uniform(1, 5)
    unevenness = np.exp(0.4 * smooth_noise(rng, mean, log_uniform(rng, 20, 60)))
    loose = sum(
        _bump(head, np.array([32, 28, 0]) * side, 16) + _bump(head, np.array([48, -18, -12]) * side, 24)
        for side in _SIDES
    )
    thickness_mm: Floats = unevenness * (rng.uniform(0, 0.7) + rng.uniform(0.5, 2) * loose)
    return head.model.normals * thickness_mm


def stitching_drift(head: Head, rng: Generator) -> Floats:
    """A sweep of a handheld scanner, or a sitter who moved: the two ends of the face are turned against each other."""
    along = head.model.neutral @ normalised(np.array([*rng.normal(size=2), 0])) - rng.uniform(-25, 25)
    share = ramp(0.5 + along / rng.uniform(15, 100))[:, None] - 0.5
    turn = Rotation.from_rotvec(rng.normal(0, 0.6, 3), degrees=True).as_matrix()
    offsets: Floats = share * (head.vertices @ turn.T - head.vertices + rng.normal(0, 0.5, 3))
    return offsets


def with_chin_moved(head: Head, move_mm: Floats) -> Head:
    """Move the chin whole, as an operation on the jaw does, and the lower lip and the cheeks by less and less."""
    _, y, z = head.model.neutral.T
    shares = ramp((-25 - y) / 22) * ramp((z + 95) / 55) * ramp((y + 125) / 35)
    return replace(head, vertices=head.vertices + np.outer(shares, move_mm).astype(np.float32))
