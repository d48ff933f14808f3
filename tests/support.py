"""Helpers that several test files share."""

import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import KDTree

import canthus
from canthus.geometry.rigid import lengths, move, rigid
from canthus.landmarks import MID_HEAD_MM
from canthus.synthetic.people.growth import ADULT_YEARS
from canthus.synthetic.people.persons import draw_person
from canthus.synthetic.scanners.cameras import camera_axes, noisy, single_view
from canthus.synthetic.surface import sample_skin
from canthus.texture import Texture

DATA = Path(__file__).parent / "data"
LIP_COLOUR = (190, 80, 95)

# From the upright frame (left, up, forward) to a patient's (left, posterior, superior).
LPS_FROM_UPRIGHT = rigid(np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]), [5, -80, 20])
RAS_FROM_LPS = np.diag([-1.0, -1, 1, 1])


def positions(face):
    return np.array([mark.position for mark in face.landmarks.values()])


def five_error(face, truth):
    return lengths(positions(face)[:5] - truth[:5]).mean()


def mid_head_error_mm(result):
    """Of a registration of two scans that were both upright."""
    return lengths(move(result.matrix, MID_HEAD_MM) - MID_HEAD_MM)


def camera_view(head, rng, yaw=20, pitch=0, noise_mm=0.5, surface=None):
    camera = camera_axes(yaw, pitch)
    surface = surface or sample_skin(head, rng, 1.4, 130)
    return noisy(single_view(surface, camera, 1.4), rng, noise_mm, camera).points


def draw_adult(heads, rng):
    return draw_person(heads, rng, ADULT_YEARS)


def landmark_vertices(heads):
    """The nearest vertex to each landmark, by name."""
    nearest = KDTree(heads.neutral).query(heads.landmarks.of(heads.neutral))[1]
    return dict(zip(heads.landmark_names, nearest.tolist(), strict=True))


def painted(head):
    """The head as a mesh with a texture: plain skin, with red lips and dark brows where a camera would see them."""
    side, marks = 1024, dict(zip(head.model.landmark_names, head.landmarks, strict=True))

    def uvs(points_mm):
        x, y, z = np.transpose(points_mm)
        return np.stack([0.5 + np.arctan2(x, z + 85) / (2.2 * np.pi), (0.5 + y / 500).clip(0, 1)], axis=-1)

    def pixels(points_mm):
        return [(side * u, side * (1 - v)) for u, v in uvs(points_mm)]

    image = Image.new("RGB", (side, side), (226, 178, 150))
    pen = ImageDraw.Draw(image)
    lips = ["right_mouth_corner", "right_crista_philtri", "upper_lip", "left_crista_philtri", "left_mouth_corner"]
    below = [marks["lower_lip"] + [x, 1, -2] for x in (11, -11)]
    pen.polygon(pixels([*map(marks.get, lips), below[0], marks["lower_lip"], below[1]]), LIP_COLOUR)
    for each in ("right", "left"):
        brow = [marks[f"{each}_{name}"] + [0, 16, 8] for name in ("inner_canthus", "upper_lid", "outer_canthus")]
        pen.line(pixels(brow), (110, 80, 60), 8, "curve")
    triangles = head.model.triangles[head.model.exposed]
    corner_uvs = uvs(head.vertices)[triangles]
    corner_uvs[np.ptp(corner_uvs[:, :, 0], axis=1) > 0.5] = 0  # across the seam, at the back
    texture = Texture((np.asarray(image),), np.zeros(len(triangles), int), corner_uvs)
    return canthus.Scan(head.vertices.astype(float), triangles, texture=texture)


def finite_differences(function, unknowns, step=1e-5):
    """Return the (outputs, unknowns) Jacobian at 0, by central differences."""
    return np.column_stack([(function(step * axis) - function(-step * axis)) / (2 * step) for axis in np.eye(unknowns)])


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)
