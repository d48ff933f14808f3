"""Whole simulated scans: the mix of coverings and scanner faults that the networks learn from."""

import numpy as np
from numpy.random import Generator

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move, normalised, random_pose
from canthus.synthetic.coverings import props, worn
from canthus.synthetic.fields import log_uniform
from canthus.synthetic.people.growth import ADULT_YEARS
from canthus.synthetic.people.head_model import HeadModel
from canthus.synthetic.people.persons import Head, draw_person
from canthus.synthetic.scanners import cameras
from canthus.synthetic.surface import Sitter, Surface, sample_skin

_FEWEST_FACE_POINTS = 400
_BEARDED_SIZE = 0.9


def _groomed(head: Sitter, rng: Generator, spacing_mm: float, reach_mm: float) -> Surface:
    """A head with its hair, cropped now and then as face scanners do."""
    surface = sample_skin(head, rng, spacing_mm, reach_mm, inner=rng.random() < 0.1)
    if rng.random() < 0.4:
        surface = surface.where(lengths(surface.points) < rng.uniform(85, 130) * head.size)
    if rng.random() < 0.5:
        surface = worn.hair(surface, head, rng)
    if rng.random() < 0.12 and head.size > _BEARDED_SIZE:
        surface = worn.beard(surface, head, rng)
    return surface


def _measured(surface: Surface, rng: Generator, camera: Floats | None) -> Surface:
    if camera is not None and rng.random() < 0.4:
        surface = cameras.blurred(surface, camera, rng.uniform(1.5, 4))
    if rng.random() < 0.75:
        surface = cameras.noisy(surface, rng, log_uniform(rng, 0.1, 0.8 if camera is None else 1.8), camera)
    return cameras.thinned(surface, rng, log_uniform(rng, 0.12, 1)) if rng.random() < 0.3 else surface


def complete_scan(head: Sitter, rng: Generator, spacing_mm: float, reach_mm: float = np.inf) -> Surface:
    """A scan that shows the whole face."""
    return _measured(_groomed(head, rng, spacing_mm, reach_mm), rng, None)


def damaged_scan(
    head: Sitter, rng: Generator, spacing_mm: float, reach_mm: float = np.inf, *, draped: bool = False
) -> Surface:
    """A scan with any mix of coverings, a single view and lost surface, which still shows some of the face."""
    while True:
        surface = _groomed(head, rng, spacing_mm, reach_mm)
        surface = worn.drape(surface, head, rng) if draped else _covered(surface, head, rng, spacing_mm, reach_mm)
        camera = None
        if rng.random() < 0.45:
            yaw_deg = rng.uniform(-95, 95) if rng.random() < 0.45 else rng.normal(0, 25)
            camera = cameras.camera_axes(yaw_deg, rng.normal(0, 22))
            surface = cameras.single_view(surface, camera, spacing_mm, rng.uniform(0.02, 0.35))
        if rng.random() < 0.7:
            losses = (cameras.spherical_hole, cameras.irregular_holes, cameras.cut_field_of_view)
            surface = losses[rng.choice(3, p=[0.6, 0.15, 0.25])](surface, rng, rng.uniform(0.05, 0.6))
        surface = _measured(surface, rng, camera)
        if np.count_nonzero(surface.is_skin & (lengths(surface.points) < 85 * head.size)) >= _FEWEST_FACE_POINTS:
            return surface


def _covered(surface: Surface, head: Sitter, rng: Generator, spacing_mm: float, reach_mm: float) -> Surface:
    kind = rng.random()
    if kind < 0.14:
        surface = worn.mask(surface, head, rng)
    elif kind < 0.21:
        surface = worn.cloth_on_face(surface, head, rng)
    elif kind < 0.27:
        surface = worn.held_object(surface, rng, spacing_mm)
    elif kind < 0.31:
        surface = worn.glasses(surface, head, rng)
    elif kind < 0.41:
        surface = worn.cap(surface, head, rng)
    elif kind < 0.46:
        surface = worn.drape(surface, head, rng)
    return worn.backdrop(surface, rng, 1.5 * spacing_mm, reach_mm) if rng.random() < 0.2 else surface


def defaced_scan(head: Head, rng: Generator, spacing_mm: float) -> Surface:
    """A head whose eyes, nose and mouth were cut from its image, by a notch or by a slanting plane."""
    surface = sample_skin(head, rng, spacing_mm)
    _, y, z = (surface.points / head.size).T
    top, back = rng.uniform(45, 62), rng.uniform(-50, -25)
    if rng.random() < 0.6:
        upward, backward = (top - y).clip(0)[:, None], (z - back).clip(0)[:, None]
        cut = np.where(upward < 8, upward * (backward > 0) * [0, 1, 0], backward * [0, 0, -1])
    else:
        outward = normalised(np.array([0, -rng.uniform(0.3, 1), 1]))
        cut = -np.outer(((surface.points / head.size - [0, top, 10]) @ outward).clip(0), outward)
    return _measured(surface.shifted(cut * head.size), rng, None)


def faceless_scan(model: HeadModel, rng: Generator, spacing_mm: float) -> Surface:
    """Cloth, lumps, boxes, noise, the back of a head, or a head in the wrong unit."""
    kind = rng.choice(["sheet", "blob", "heap", "noise", "back", "misscaled"], p=[0.25, 0.2, 0.15, 0.03, 0.17, 0.2])
    if kind == "sheet":
        surface = Surface.foreign(props.folded_sheet(rng, 150, spacing_mm))
    elif kind == "blob":
        surface = Surface.foreign(props.blob(rng, rng.uniform(35, 125, 3), spacing_mm))
    elif kind == "heap":
        shapes = [(props.blob, props.box)[index](rng, rng.uniform(8, 70, 3), spacing_mm) for index in (0, 0, 0, 1, 1)]
        surface = Surface.foreign(np.vstack([move(random_pose(rng, 70), shape) for shape in shapes]))
    elif kind == "noise":
        surface = Surface.foreign(rng.uniform(-80, 80, (int(log_uniform(rng, 1000, 10_000)), 3)))
    elif kind == "back":
        head = draw_person(model, rng)
        has_hair = rng.random() < 0.5
        surface = sample_skin(head, rng, spacing_mm)
        surface = worn.hair(surface, head, rng) if has_hair else surface
        surface = surface.where(surface.points[:, 2] < rng.uniform(-125, -100) * head.size)
    else:
        scale = log_uniform(rng, 0.25, 0.42) if rng.random() < 0.5 else log_uniform(rng, 1.9, 3)
        skin = sample_skin(draw_person(model, rng, ADULT_YEARS), rng, spacing_mm / scale, 200 / scale)
        surface = Surface(skin.points * scale, skin.normals, skin.is_skin)
    surface, camera = Surface(surface.points, surface.normals, np.zeros(len(surface), bool)), None
    if rng.random() < 0.5:
        camera = random_pose(rng)[:3, :3]
        surface = cameras.single_view(surface, camera, spacing_mm)
    if len(surface) < _FEWEST_FACE_POINTS:
        return faceless_scan(model, rng, spacing_mm)
    if rng.random() < 0.4:
        surface = cameras.irregular_holes(surface, rng, rng.uniform(0.05, 0.5))
    return _measured(surface, rng, camera)
