"""The demo's two scans, made from the small head model that ships in the package."""

import numpy as np
from numpy.random import Generator

from canthus.geometry.rigid import move, random_pose
from canthus.scan import Scan
from canthus.synthetic.captures import TARGETS_MM, Capture
from canthus.synthetic.coverings import worn
from canthus.synthetic.people.growth import ADULT_YEARS
from canthus.synthetic.people.head_model import SMALL_HEAD_MODEL, read_npz
from canthus.synthetic.people.persons import Head, draw_person, with_expression
from canthus.synthetic.scanners import cameras
from canthus.synthetic.surface import sample_skin

_SPACING_MM = 1.3


def _person(rng: Generator) -> Head:
    return draw_person(read_npz(SMALL_HEAD_MODEL), rng, ADULT_YEARS)


def demo_person(seed: int) -> Head:
    """The one whose head `demo_scans` gives."""
    return _person(np.random.default_rng(seed))


def demo_scans(seed: int) -> tuple[Capture, Capture]:
    """A damaged camera view in a random pose, and the whole head as a mesh."""
    rng = np.random.default_rng(seed)
    person = _person(rng)
    camera = cameras.camera_axes(rng.uniform(-30, 30), rng.uniform(-15, 15))
    surface = worn.backdrop(sample_skin(with_expression(person, rng), rng, _SPACING_MM, 130), rng, 2.0, 190)
    surface = cameras.spherical_hole(cameras.single_view(surface, camera, _SPACING_MM), rng, 0.3)
    view_from_head = random_pose(rng)
    view = Scan(move(view_from_head, cameras.noisy(surface, rng, 0.5, camera).points), name="view.ply")
    head = Scan(person.vertices.astype(float), person.model.triangles, name="head.ply")
    return Capture(view, *(move(view_from_head, at) for at in (TARGETS_MM, person.five))), Capture(
        head, TARGETS_MM, person.five
    )
