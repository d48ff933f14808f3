"""Scans of one person on different occasions and by different devices, each with the true place of some targets."""

from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move, random_pose, scaling
from canthus.landmarks import MID_HEAD_MM
from canthus.scan import Scan
from canthus.synthetic.coverings import worn
from canthus.synthetic.fields import log_uniform
from canthus.synthetic.people import changes
from canthus.synthetic.people.persons import Head, with_expression
from canthus.synthetic.scanners import cameras, imager
from canthus.synthetic.scenes import damaged_scan
from canthus.synthetic.surface import Sitter, Surface, sample_skin

Device = Literal["image", "image's skin", "depth frame", "camera's cloud", "head scan"]
"""An image and a depth frame say what they are. The other three come as bare clouds."""

TARGETS_MM = MID_HEAD_MM + np.array([[0, 0, 0], [0, 35, 55], [45, 70, -20], [-40, 10, -70]])
"""The middle of the head, and a place in the frontal lobe, in the parietal lobe and in the cerebellum."""

_OF_IMAGES = {
    "skin level": 0.8,
    "gradients": 0.6,
    "tilted gantry": 0.03,
    "fat shift": 0.35,
    "slab": 0.35,
    "sagging": 0.7,
    "lying on one side": 0.08,
    "face down": 0.06,
    "pads": 0.35,
    "headphones": 0.35,
    "pillow": 0.7,
    "shut eyes": 0.6,
    "imaged eyes": 0.6,
    "moved brows": 0.35,
    "bridged creases": 0.6,
}
_OF_SITTERS = {
    "expression": 0.3,
    "moved brows": 0.15,
    "bridged creases": 0.6,
    "swelling": 0.12,
    "smooth warp": 0.15,
    "camera scale": 0.2,
}
_OF_CAMERAS = _OF_SITTERS | {
    "sagging": 0.15,
    "lying on one side": 0.04,
    "tape and tubes": 0.12,
    "tight drape": 0.1,
    "moulded mask": 0.07,
    "hair": 0.45,
    "camera bowl": 0.25,
    "damaged view": 0.15,
}
FAMILIES: dict[Device, dict[str, float]] = {
    "image": _OF_IMAGES | {"thick slices": 0.5},
    "image's skin": _OF_IMAGES | {"blur": 0.5},
    "depth frame": _OF_CAMERAS | {"time of flight": 0.3},
    "camera's cloud": _OF_CAMERAS | {"time of flight": 0.12},
    "head scan": _OF_SITTERS | {"hair": 0.35, "cap": 0.3},
}
"""The ways in which each device's scan can differ from the person, and the chance of each."""
HELD_OUT_FAMILY = "stitching drift"
"""Nothing is calibrated on this one, so it shows how the bound does on a difference that was not foreseen."""
WRONG_GEOMETRY = "tilted gantry"
"""A fault of a file's header. On a face alone it is the same as a nod, so no bound can be fitted to hold it."""

_PLAIN_SHARE, _PLAIN_CHANCE_FACTOR = 0.3, 0.3  # so many scans have each family so much less often
_CHANGES: dict[str, changes.Change] = {
    "sagging": changes.sagging,
    "lying on one side": changes.hanging_aside,
    "face down": changes.hanging_forward,
    "pads": changes.pads,
    "headphones": changes.headphones,
    "pillow": changes.pillow,
    "moved brows": changes.moved_brows,
    "shut eyes": changes.shut_eyes,
    "tape and tubes": changes.tape,
    "swelling": changes.swelling,
    HELD_OUT_FAMILY: changes.stitching_drift,
    "bridged creases": changes.bridged_creases,
    "imaged eyes": changes.imaged_eyes,
    "skin level": changes.skin_level,
}
_COVERINGS: dict[str, Callable[[Surface, Sitter, Generator], Surface]] = {
    "moulded mask": worn.moulded_mask,
    "tight drape": worn.tight_drape,
    "tape and tubes": worn.tube,
    "cap": worn.cap,
    "hair": worn.hair,
}
_VIEW_SPACING_MM, _DEPTH_SPACING_MM, _HEAD_SPACING_MM = 1.5, 1.0, 1.8


class Capture(NamedTuple):
    """One scan, in a random pose."""

    scan: Scan
    targets: Floats
    """(T, 3): where `TARGETS_MM` lie in it."""
    five: Floats
    """Where the paper's five landmarks do, as near as a person could click them."""

    def errors_mm(self, fixed_from_own: Floats, fixed: "Capture") -> Floats:
        """Return how far a registration of this scan to another leaves each target from its true place."""
        return lengths(move(fixed_from_own, self.targets) - fixed.targets)


def draw_families(device: Device, rng: Generator) -> set[str]:
    factor = _PLAIN_CHANCE_FACTOR if rng.random() < _PLAIN_SHARE else 1
    families = {name for name, chance in FAMILIES[device].items() if rng.random() < factor * chance}
    return families - {"sagging"} if families & {"lying on one side", "face down"} else families


def capture(person: Head, device: Device, families: Collection[str], rng: Generator) -> Capture:
    """Scan the person with these differences. An image needs the `volumes` extra."""
    head, targets_mm = with_expression(person, rng) if "expression" in families else person, TARGETS_MM
    for name, change in _CHANGES.items():
        if name in families:
            head = replace(head, vertices=head.vertices + change(head, rng))
    if "fat shift" in families:
        head = replace(head, vertices=head.vertices + imager.fat_shift_mm(rng))
    for name, draw_warp in (("gradients", imager.gradient_warp), ("tilted gantry", imager.gantry_tilt)):
        if name in families:
            warp = draw_warp(rng)
            head, targets_mm = replace(head, vertices=warp(head.vertices)), warp(targets_mm)

    scan, pose = _SCANNERS[device](head, families, rng), random_pose(rng)
    if "camera scale" in FAMILIES[device]:  # a pose is in the camera's own millimetres, so the targets go with the skin
        pose = pose @ scaling(rng.normal(1, 0.004) + ("camera scale" in families) * rng.uniform(-0.022, 0.022))
    planes = None if scan.field_of_view is None else scan.field_of_view @ np.linalg.inv(pose)
    posed = replace(scan, points=move(pose, scan.points), field_of_view=planes, name=device, sections=(), tracing=None)
    return Capture(posed, move(pose, targets_mm), move(pose, head.five + rng.normal(0, 1.5, (5, 3))))


def _image(head: Head, families: Collection[str], rng: Generator) -> Scan:
    from canthus.io.volumes.skin import skin_of
    from canthus.io.volumes.volume import Volume

    volume = imager.imaged_volume(head, rng, has_thick_slices="thick slices" in families, is_slab="slab" in families)
    return skin_of(Volume(*volume, "LPS"), Path("image"))


def _images_skin(head: Head, families: Collection[str], rng: Generator) -> Scan:
    """Return an image's skin as another program exports it."""
    surface = sample_skin(head, rng, _HEAD_SPACING_MM, 230)
    if "slab" in families:
        surface = surface.where(surface.points[:, 1] > head.five[2, 1] + rng.uniform(-15, 12))
    if "blur" in families:
        surface = imager.blurred_by_voxels(surface, rng)
    return Scan(cameras.noisy(surface, rng, log_uniform(rng, 0.05, 0.3)).points.astype(float))


def _head_scan(head: Head, families: Collection[str], rng: Generator) -> Scan:
    """A handheld scanner's or a photographic rig's: the whole head, or the face from ear to ear."""
    reach_mm = 230 if rng.random() < 0.6 else rng.uniform(100, 135) * head.size
    surface = _covered(sample_skin(head, rng, _VIEW_SPACING_MM, reach_mm), head, families, rng)
    surface = cameras.noisy(_warped(surface, families, rng), rng, log_uniform(rng, 0.03, 0.5))
    return Scan(surface.points.astype(float))


def _cameras_cloud(head: Head, families: Collection[str], rng: Generator) -> Scan:
    return Scan(_camera_view(head, families, rng, pixel_mm=None))


def _depth_frame(head: Head, families: Collection[str], rng: Generator) -> Scan:
    return Scan(_camera_view(head, families, rng, log_uniform(rng, 1.1, 2.8)), mm_per_unit=1.0, kind="depth")


def _camera_view(head: Head, families: Collection[str], rng: Generator, pixel_mm: float | None) -> Floats:
    """Return a noisy view from up to 45 degrees aside. A "damaged view" has any of the training scans' faults."""
    camera = cameras.camera_axes(rng.uniform(-45, 45), rng.uniform(-20, 20))
    if "damaged view" in families:
        return _warped(damaged_scan(head, rng, _VIEW_SPACING_MM, 180), families, rng).points.astype(float)
    spacing_mm = _DEPTH_SPACING_MM if pixel_mm else _VIEW_SPACING_MM
    surface = _covered(sample_skin(head, rng, spacing_mm, rng.uniform(90, 150) * head.size), head, families, rng)
    surface = cameras.single_view(surface, camera, _VIEW_SPACING_MM, grazing=rng.uniform(0.05, 0.3))
    if "time of flight" in families:
        surface = cameras.with_time_of_flight_bias(surface, rng, camera)
    if "camera bowl" in families:
        surface = cameras.bowled(surface, rng, camera)
    if pixel_mm:
        surface = cameras.in_pixels(surface, camera, pixel_mm)
    if rng.random() < 0.3:
        surface = cameras.blurred(surface, camera, rng.uniform(1.5, 3.5))
    surface = cameras.noisy(_warped(surface, families, rng), rng, log_uniform(rng, 0.2, 1.5), camera)
    return surface.points.astype(float)


def _covered(surface: Surface, head: Head, families: Collection[str], rng: Generator) -> Surface:
    for name, covering in _COVERINGS.items():
        if name in families:
            surface = covering(surface, head, rng)
    return surface


def _warped(surface: Surface, families: Collection[str], rng: Generator) -> Surface:
    return cameras.warped(surface, rng) if "smooth warp" in families else surface


_SCANNERS: dict[Device, Callable[[Head, Collection[str], Generator], Scan]] = {
    "image": _image,
    "image's skin": _images_skin,
    "depth frame": _depth_frame,
    "camera's cloud": _cameras_cloud,
    "head scan": _head_scan,
}
