"""What a depth camera sees of a head that moves before it, with a wall behind and now and then a hand."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from trimesh.creation import icosphere

from canthus.geometry.arrays import Floats
from canthus.geometry.fragments import fragments_of
from canthus.geometry.rigid import from_twist, move, rigid
from canthus.io.scans.camera import Camera
from canthus.landmarks import MID_HEAD_MM
from canthus.synthetic.people.persons import Head

_STEP_MM, _WIDTH, _HEIGHT = 0.25, 640, 480
CAMERA = Camera(fx=600.0, fy=600.0, cx=319.5, cy=239.5, size=(_WIDTH, _HEIGHT), depth_scale_mm=_STEP_MM)
_FACING_THE_CAMERA = rigid(np.diag([1.0, -1, -1]), [0, 0, 560])
_WALL_MM, _NOISE_MM = 1400.0, 0.4
# Of each of three turns, in radians, and three shifts, in millimetres.
_SWAYS, _PERIODS_SECONDS = np.array([0.15, 0.45, 0.1, 30, 15, 30]), np.array([7, 11, 13, 9, 17, 19])
_HAND_RADII_MM = np.array([45, 60, 12])


def swaying_pose(seconds: float) -> Floats:
    """(4, 4), camera from upright: a person who slowly nods, turns and shifts."""
    sway = from_twist(_SWAYS * np.sin(2 * np.pi * seconds / _PERIODS_SECONDS))
    return _FACING_THE_CAMERA @ sway @ rigid(np.eye(3), -MID_HEAD_MM)


@dataclass(frozen=True, eq=False)
class Shot:
    head: Head | None
    camera_from_upright: Floats
    hand_mm: Floats | None = None
    """The middle of its palm, in the head's upright frame."""

    def depth_image(self, rng: Generator) -> NDArray[np.uint16]:
        """Return what the camera sees, in `CAMERA`'s steps."""
        meshes = [(self.head.vertices, self.head.model.triangles)] if self.head else []
        if self.hand_mm is not None:
            ball = icosphere(2)
            meshes.append((ball.vertices * _HAND_RADII_MM + self.hand_mm, np.asarray(ball.faces)))
        nearness = np.full(_HEIGHT * _WIDTH, 1 / _WALL_MM)  # unlike depth, it is linear across a triangle's pixels
        for vertices_mm, triangles in meshes:
            x, y, z = move(self.camera_from_upright, vertices_mm.astype(float)).T
            pixels = np.column_stack([CAMERA.fx * x / z + CAMERA.cx, CAMERA.fy * y / z + CAMERA.cy]) + 0.5
            for fragments in fragments_of(pixels[triangles], _WIDTH, _HEIGHT):
                np.maximum.at(nearness, fragments.pixels, fragments.mixed(1 / z[triangles]))
        depths_mm = 1 / nearness + _NOISE_MM * rng.standard_normal(len(nearness), np.float32)
        return np.asarray(np.round(depths_mm / _STEP_MM), np.uint16).reshape(_HEIGHT, _WIDTH)
