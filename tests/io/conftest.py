import numpy as np
import pytest
from scipy import ndimage
from volumes import SHAPE, UPRIGHT, UPRIGHT_FROM_INDEX

from canthus.geometry.rigid import lengths
from canthus.synthetic.scanners.voxeliser import tissue_share


@pytest.fixture(scope="module")
def tissue(head):
    return tissue_share(head, UPRIGHT_FROM_INDEX, SHAPE)


@pytest.fixture(scope="module")
def ct(tissue):
    """With a skull, an airway that the scan cuts through, a headrest that touches, and padding."""
    x, y, z = np.moveaxis(UPRIGHT, -1, 0)
    values = 1040 * tissue - 1000
    values[ndimage.binary_erosion(tissue > 0.9, iterations=3) & ~ndimage.binary_erosion(tissue > 0.9, iterations=6)] = (
        1200
    )
    values[(np.hypot(x, z + 95) < 12) & (y < 0)] = -1000
    values[np.abs(z - z[tissue > 0.5].min() + 1) < 3] = 300
    values += np.random.default_rng(0).normal(0, 10, SHAPE)
    values[np.hypot(x, z + 80) > 150] = -3024
    return values.astype(np.int16)


@pytest.fixture(scope="module")
def mri(tissue):
    """With a dark skull, a bias field, and Rician noise."""
    skull = ndimage.binary_erosion(tissue > 0.9, iterations=3) & ~ndimage.binary_erosion(tissue > 0.9, iterations=6)
    signal = 400 * tissue * ~skull * (1 + UPRIGHT[..., 0] / 500)
    noise = np.random.default_rng(0).normal(0, 10, (2, *SHAPE))
    return np.hypot(signal + noise[0], noise[1]).astype(np.float32)


@pytest.fixture(scope="module")
def ball():
    """A small, lopsided volume that reads quickly."""
    return np.where(lengths(np.moveaxis(np.indices((30, 28, 26)), 0, -1) - [17, 13, 11]) < 9, 40, -1000).astype(
        np.int16
    )
