"""Helpers that several test files share."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from canthus.geometry.rigid import lengths, move, rigid
from canthus.synthetic.scanner import camera_axes, noisy, single_view
from canthus.synthetic.surface import sample_skin

DATA = Path(__file__).parent / "data"

# From the upright frame (left, up, forward) to a patient's (left, posterior, superior).
LPS_FROM_UPRIGHT = rigid(np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]), [5, -80, 20])
RAS_FROM_LPS = np.diag([-1.0, -1, 1, 1])


def positions(face):
    return np.array([mark.position for mark in face.landmarks.values()])


def five_error(face, truth):
    return lengths(positions(face)[:5] - truth[:5]).mean()


def camera_view(head, rng, yaw=20, pitch=0, noise_mm=0.5, surface=None):
    camera = camera_axes(yaw, pitch)
    surface = surface or sample_skin(head, rng, 1.4, 130)
    return noisy(single_view(surface, camera, 1.4), rng, noise_mm, camera).points


def tissue_share(head, upright_from_index, shape):
    """A volume that is 1 inside the head and 0 outside, with partial volumes at the skin."""
    skin = sample_skin(head, np.random.default_rng(0), 1.0)

    def heights_mm(indices, every, count):
        points, normals, centres = skin.points[::every], skin.normals[::every], move(upright_from_index, indices)
        nearest = KDTree(points).query(centres, count)[1]
        return np.einsum("...kd,...kd->...", centres[..., None, :] - points[nearest], normals[nearest]) / count

    rough = heights_mm(np.moveaxis(np.indices(shape)[:, ::3, ::3, ::3], 0, -1) + 1, 60, 4)
    rough = rough[np.ix_(*(np.arange(size) // 3 for size in shape))]
    share, near = (rough < 0).astype(np.float32), np.abs(rough) < 9
    share[near] = np.clip(0.5 - heights_mm(np.argwhere(near), 1, 3) / 3, 0, 1)
    return share
