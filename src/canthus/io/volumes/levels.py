"""The grey values of a volume's air and skin, whatever its scale, its padding and its noise."""

from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull
from skimage import filters

from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.robust import robust_sigma

# Set by trial on generated volumes.
_HOUNSFIELD_AIR, _HOUNSFIELD_SOFT_TISSUE = -1000.0, 100.0
_LEAST_HOUNSFIELD_AIR_SHARE = 0.02
_CT_SHARE, _MRI_SHARE = 0.5, 0.3  # of the way from air to tissue; in MRI, skin is dimmer than what lies under it
_MOST_CT_TISSUE_SIGMA = 0.05  # of the step from air: in CT all soft tissue is nearly one value, and in MRI it is not
_LEAST_PADDING_SHARE = 0.005
_LEAST_CONVEXITY = 0.96  # a box or a cylinder fills its hull, and a head fills about 0.9 of its own
_LEAST_DARK_RIM_SHARE = 0.5
_SAMPLED_VOXELS = 400_000

_otsu: Any = filters.threshold_otsu


class Levels(NamedTuple):
    air: float
    skin: float
    """The value at the skin's surface."""
    air_noise: float
    is_ct: bool = False


def find_padding(values: Floats) -> Mask | None:
    """The constant voxels around what was imaged, as against a background that was set to a constant up to the skin."""
    corners, counts = np.unique(
        values[:: values.shape[0] - 1, :: values.shape[1] - 1, :: values.shape[2] - 1], return_counts=True
    )
    is_constant = values == corners[counts.argmax()]
    step = max(round((values.size / _SAMPLED_VOXELS) ** (1 / 3)), 1)
    sample, is_imaged = values[::step, ::step, ::step], ~is_constant[::step, ::step, ::step]
    is_imaged = ndimage.binary_fill_holes(ndimage.binary_closing(np.pad(is_imaged, 1)))[1:-1, 1:-1, 1:-1]
    inner = ndimage.binary_erosion(is_imaged, border_value=1)
    if 1 - is_imaged.mean() < _LEAST_PADDING_SHARE or not inner.any():
        return None
    rim = inner & ~ndimage.binary_erosion(inner, border_value=1)
    is_air_at_rim = np.mean(sample[rim] <= _tissue_threshold(sample[inner])) > _LEAST_DARK_RIM_SHARE
    if not (is_air_at_rim and _convexity(is_imaged) > _LEAST_CONVEXITY):
        return None
    near_outside = ndimage.binary_dilation(~is_imaged)[np.ix_(*(np.arange(size) // step for size in values.shape))]
    padding: Mask = is_constant & near_outside
    return padding


def _convexity(mask: Mask) -> float:
    outline = np.argwhere(mask & ~ndimage.binary_erosion(mask))
    if np.linalg.matrix_rank(outline - outline[0]) < 3:
        return 0.0
    hull = ConvexHull(outline)
    # The hull runs through the centres of the outermost voxels, so it misses half a voxel all over.
    return float(mask.sum() / (hull.volume + hull.area / 2))


def _tissue_threshold(sample: Floats) -> float:
    """Bone and fat can be far brighter than skin, so the brightest values are cut down first."""
    return float(_otsu(np.minimum(sample, np.quantile(sample, 0.98))))


def grey_levels(sample: Floats) -> Levels:
    """Find the levels from a sample of the imaged voxels' values."""
    is_hounsfield = np.mean(sample < 0.8 * _HOUNSFIELD_AIR) > _LEAST_HOUNSFIELD_AIR_SHARE
    if is_hounsfield:
        sample = np.clip(sample, _HOUNSFIELD_AIR, _HOUNSFIELD_SOFT_TISSUE)
    is_tissue = sample > _tissue_threshold(sample)
    if not is_tissue.any():
        return Levels(air=float(sample.max()), skin=float(sample.max()), air_noise=0.0)
    air, air_noise = _median_and_sigma(sample[~is_tissue])
    tissue, tissue_sigma = _median_and_sigma(sample[is_tissue])
    is_ct = is_hounsfield or tissue_sigma < _MOST_CT_TISSUE_SIGMA * (tissue - air)
    return Levels(
        air=air,
        skin=air + (tissue - air) * (_CT_SHARE if is_ct else _MRI_SHARE),
        air_noise=air_noise,
        is_ct=bool(is_ct),
    )


def _median_and_sigma(values: Floats) -> tuple[float, float]:
    median = float(np.median(values))
    return median, robust_sigma(values - median, np.ones(len(values)))
