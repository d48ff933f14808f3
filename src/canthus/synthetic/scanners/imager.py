"""What a CT or MRI makes of a head: it bends space a little, blurs the skin, and leaves its level to be chosen."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial.transform import Rotation

from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import dots, lengths, rigid
from canthus.synthetic.fields import log_uniform
from canthus.synthetic.people.persons import Head
from canthus.synthetic.scanners.voxeliser import tissue_share
from canthus.synthetic.surface import Surface

Warp = Callable[[Floats], Floats]
"""From points to where they appear. A target in the head moves with it."""

_BLUR_NEIGHBOURS = 40
_THIN_SLICE_MM = 1.6  # a thicker slice is the mean of several no thicker than this


def gradient_warp(rng: Generator) -> Warp:
    """Errors of scale along each axis, a little shear, and an MRI's cubic error about its isocentre."""
    isocentre_mm = rng.normal([0, 25, -75], [8, 20, 15])
    linear = np.diag(rng.uniform(-0.01, 0.01, 3)) + rng.normal(0, 0.001, (3, 3))
    cubic = rng.uniform(-0.008, 0.008, 3) + rng.uniform(-0.005, 0.005)

    def warp(points_mm: Floats) -> Floats:
        offsets_mm = points_mm - isocentre_mm
        return points_mm + offsets_mm @ linear + offsets_mm * cubic * (lengths(offsets_mm)[..., None] / 100) ** 2

    return warp


def gantry_tilt(rng: Generator) -> Warp:
    """A CT's tilted slices that were stacked as if they were square: each lies farther forward than the last."""
    slope = np.tan(np.radians(rng.uniform(1.5, 6))) * rng.choice([-1, 1])
    return lambda points_mm: points_mm + points_mm[..., 1:2] * [0, 0, slope]


def blurred_by_voxels(surface: Surface, rng: Generator) -> Surface:
    """Hollows fill and ridges wear down, most across thick slices."""
    widths_mm = np.full(3, rng.uniform(0.8, 1.8))
    widths_mm[rng.choice(3, p=[0.25, 0.65, 0.1])] *= rng.uniform(1, 1.8)
    scaled = Cloud(surface.points / widths_mm)
    distances, nearest = scaled.neighbours(scaled.points, _BLUR_NEIGHBOURS)
    weights = np.exp(-0.5 * distances**2)
    means = np.einsum("nk,nkd->nd", weights / weights.sum(axis=1, keepdims=True), surface.points[nearest])
    return surface.shifted(surface.normals * dots(means - surface.points, surface.normals)[:, None])


def fat_shift_mm(rng: Generator) -> Floats:
    """Return how far an MRI shows fat, and so the skin, from the water of the brain: along one of its axes."""
    shift_mm: Floats = np.eye(3)[rng.choice(3, p=[0.15, 0.5, 0.35])] * rng.choice([-1, 1]) * log_uniform(rng, 0.2, 1.5)
    return shift_mm


def imaged_volume(head: Head, rng: Generator, *, has_thick_slices: bool, is_slab: bool) -> tuple[Floats, Floats]:
    """Return the grey values of a CT or an MRI, and upright from index.

    Its axes are a little oblique. A slab ends between the nose's tip and the eyes, or misses one side of the head.
    """
    spacing_mm, slice_axis = np.full(3, rng.uniform(1.5, 2.0)), rng.choice(3, p=[0.35, 0.55, 0.1])
    if has_thick_slices:
        spacing_mm = np.full(3, rng.uniform(2, 3.2)) if rng.random() < 0.2 else spacing_mm
        spacing_mm[slice_axis] = rng.uniform(2.4, 5)
    turn = Rotation.from_rotvec(rng.normal(0, [8, 3, 3]), degrees=True).as_matrix()
    low_mm, high_mm = (corner_mm * head.size for corner_mm in _imaged_box_mm(rng, is_slab))
    shape = ((high_mm - low_mm) / spacing_mm).astype(int)

    thin_slices = np.where(np.arange(3) == slice_axis, np.ceil(spacing_mm / _THIN_SLICE_MM), 1).astype(int)
    upright_from_index = rigid(turn) @ rigid(np.diag(spacing_mm), low_mm)
    index_from_thin = rigid(np.diag(1 / thin_slices), (1 / thin_slices - 1) / 2)
    thin = tissue_share(head, upright_from_index @ index_from_thin, tuple(shape * thin_slices))
    count = thin_slices[slice_axis]
    share = np.mean([thin.take(range(start, thin.shape[slice_axis], count), slice_axis) for start in range(count)], 0)
    return _grey_values(ndimage.gaussian_filter(share, rng.uniform(0.1, 0.5)), rng), upright_from_index


def _imaged_box_mm(rng: Generator, is_slab: bool) -> tuple[Floats, Floats]:
    """Return the lowest and the highest corner of what is imaged of a mean adult."""
    low_mm, high_mm = np.array([-102, rng.uniform(-90, -15), -215]), np.array([102, 180, 52.0])
    if is_slab:
        low_mm[1] = rng.uniform(-10, 24)
        high_mm[1] = rng.uniform(125, 180)
        if rng.random() < 0.3:
            low_mm[1], edge_mm = rng.uniform(-60, 0), rng.uniform(10, 65)
            low_mm[0], high_mm[0] = (-102, edge_mm) if rng.random() < 0.5 else (-edge_mm, 102)
    return low_mm, high_mm


def _grey_values(share: Floats, rng: Generator) -> Floats:
    """Return Hounsfield units, or an MRI's magnitudes with its coil's uneven signal."""
    if rng.random() < 0.3:
        return np.asarray(1040 * share - 1000 + 10 * rng.standard_normal(share.shape, np.float32))
    slopes = (np.linspace(-1, 1, count, dtype=np.float32) * np.float32(rng.normal(0, 0.15)) for count in share.shape)
    bias = np.exp(sum(np.meshgrid(*slopes, indexing="ij", sparse=True)))
    real, imaginary = np.float32(rng.uniform(4, 16)) * rng.standard_normal((2, *share.shape), np.float32)
    return np.asarray(np.hypot(400 * share * bias + real, imaginary))
