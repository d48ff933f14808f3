"""What a CT or MRI makes of a head: it bends space a little, blurs the skin, and leaves its level to be chosen."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import dots, lengths, move, rigid
from canthus.synthetic.fields import log_uniform, smooth_noise
from canthus.synthetic.people import Head
from canthus.synthetic.surface import Surface, sample_skin

Warp = Callable[[Floats], Floats]
"""From points to where they appear. A target in the head moves with it."""

_BLUR_NEIGHBOURS = 40
_COARSE_STEP = 3  # in voxels, for deciding which are far from the skin
_NEAR_SKIN_MM = 9.0


def gradient_warp(rng: Generator) -> Warp:
    """Errors of scale along each axis, a little shear, and an MRI's cubic error about its isocentre."""
    isocentre_mm = rng.normal([0, 25, -75], [8, 20, 15])
    linear = np.diag(rng.uniform(-0.01, 0.01, 3)) + rng.normal(0, 0.001, (3, 3))
    cubic = rng.uniform(-0.008, 0.008, 3) + rng.uniform(-0.005, 0.005)

    def warp(points_mm: Floats) -> Floats:
        offsets_mm = points_mm - isocentre_mm
        return points_mm + offsets_mm @ linear + offsets_mm * cubic * (lengths(offsets_mm)[..., None] / 100) ** 2

    return warp


def at_wrong_level(surface: Surface, rng: Generator) -> Surface:
    """The skin's grey level is never exactly right, and a coil's uneven signal makes it differ from place to place."""
    bias = smooth_noise(rng, surface.points, log_uniform(rng, 50, 120)) * rng.uniform(0, 0.3)
    return surface.shifted(surface.normals * (rng.uniform(-1.4, 1.4) + bias))


def blurred_by_voxels(surface: Surface, rng: Generator) -> Surface:
    """Hollows fill and ridges wear down, most across thick slices."""
    widths_mm = np.full(3, rng.uniform(0.8, 1.8))
    widths_mm[rng.choice(3, p=[0.25, 0.65, 0.1])] *= rng.uniform(1, 1.8)
    scaled = Cloud(surface.points / widths_mm)
    distances, nearest = scaled.neighbours(scaled.points, _BLUR_NEIGHBOURS)
    weights = np.exp(-0.5 * distances**2)
    means = np.einsum("nk,nkd->nd", weights / weights.sum(axis=1, keepdims=True), surface.points[nearest])
    return surface.shifted(surface.normals * dots(means - surface.points, surface.normals)[:, None])


def tissue_share(head: Head, upright_from_index: Floats, shape: tuple[int, ...]) -> Floats:
    """A volume that is 1 inside the head and 0 outside, with partial volumes at the skin."""
    skin = sample_skin(head, np.random.default_rng(0), 1.0)

    def heights_mm(indices: Floats, every: int, count: int) -> Floats:
        """Above the tangent planes of the nearest `count` of every so many points of the skin."""
        cloud, normals, centres = Cloud(skin.points[::every]), skin.normals[::every], move(upright_from_index, indices)
        nearest = cloud.neighbours(centres, count)[1]
        heights: Floats = dots(centres[..., None, :] - cloud.points[nearest], normals[nearest]).mean(axis=-1)
        return heights

    coarse_indices = np.moveaxis(np.indices(shape)[:, ::_COARSE_STEP, ::_COARSE_STEP, ::_COARSE_STEP], 0, -1) + 1.0
    rough_mm = heights_mm(coarse_indices, 60, 4)[np.ix_(*(np.arange(size) // _COARSE_STEP for size in shape))]
    share, is_near = (rough_mm < 0).astype(np.float32), np.abs(rough_mm) < _NEAR_SKIN_MM
    share[is_near] = np.clip(0.5 - heights_mm(np.argwhere(is_near).astype(float), 1, 3) / 3, 0, 1)
    return share


def imaged_volume(head: Head, rng: Generator) -> tuple[Floats, Floats]:
    """The grey values of a CT or an MRI, and upright from index. It may have thick slices, and end at the nose."""
    spacing_mm = np.full(3, rng.uniform(1.5, 2.0))
    spacing_mm[rng.choice(3, p=[0.25, 0.65, 0.1])] = rng.uniform(1.5, 4.0)
    bottom_mm = rng.uniform(-20, 5) if rng.random() < 0.4 else -85
    low_mm, high_mm = np.array([-112, bottom_mm, -215]) * head.size, np.array([112, 185, 55]) * head.size
    upright_from_index = rigid(np.diag(spacing_mm), low_mm)
    shape = tuple(((high_mm - low_mm) / spacing_mm).astype(int).tolist())
    share = ndimage.gaussian_filter(tissue_share(head, upright_from_index, shape), rng.uniform(0.2, 0.6))
    if rng.random() < 0.4:
        return 1040 * share - 1000 + rng.normal(0, 10, shape), upright_from_index
    bias = np.exp(sum(np.meshgrid(*(np.linspace(-1, 1, n) * rng.normal(0, 0.15) for n in shape), indexing="ij")))
    real, imaginary = rng.normal(0, rng.uniform(4, 16), (2, *shape))
    return np.hypot(400 * share * bias + real, imaginary), upright_from_index
