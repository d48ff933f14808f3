"""Helpers that several test files share."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from canthus.datasets.scanner import camera_axes, noisy, single_view
from canthus.datasets.surface import sample_skin
from canthus.geometry.rigid import lengths, move, rigid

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
    """A volume that is 1 inside the head and 0 outside, with partial volumes at the skin. It must cut the neck."""
    skin = sample_skin(head, np.random.default_rng(0), 1.0)
    indices = move(np.linalg.inv(upright_from_index), skin.points).round().astype(int)
    shell = np.zeros(shape, bool)
    shell[tuple(indices[((indices >= 0) & (indices < shape)).all(axis=1)].T)] = True
    band = ndimage.binary_dilation(shell, iterations=2)
    regions = ndimage.label(~band)[0]
    middle = move(np.linalg.inv(upright_from_index), np.array([0, 40, -75])).round().astype(int)
    share = (regions == regions[tuple(middle)]).astype(np.float32)
    centres = move(upright_from_index, np.argwhere(band))
    nearest = KDTree(skin.points).query(centres, 3)[1]
    heights_mm = np.einsum("nkd,nkd->n", centres[:, None] - skin.points[nearest], skin.normals[nearest]) / 3
    share[band] = np.clip(0.5 - heights_mm / 3, 0, 1)
    return share
