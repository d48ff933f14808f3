"""Find the head in an MRI whose background is bright noise, as in the uniform image of an MP2RAGE."""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from canthus.geometry.arrays import Floats, Indices, Mask

COARSEST_VOXEL_MM = 1.4
"""A window of three voxels must fit within the scalp, which is about 4 mm thick at its thinnest."""

# Set by trial on generated volumes.
_EDGE_VOXELS = 4  # the bars along a volume's twelve edges, this thick, are taken for background
_LEAST_RELATIVE_NOISE = 0.35  # of the whole volume's standard deviation
_LEAST_BRIGHTNESS = 0.3  # the share of the voxels that are darker than the background's mean
_WINDOW = 3
_LEAST_WINDOW_LOG_ODDS = 7.0  # which noise passes in one window of a thousand
_BAND_VOXELS = 3
_HISTOGRAM_BINS = 48
_MOST_VOXEL_LOG_ODDS = 3.0
_NEIGHBOUR_LOG_ODDS = 6.0  # that a voxel is as all its neighbours are
_ROUNDS = 5


def _edge_values(values: Floats) -> Floats:
    ends = np.r_[:_EDGE_VOXELS, -_EDGE_VOXELS:0]
    bars = [np.moveaxis(values, axis, 0)[:, ends][:, :, ends] for axis in range(3)]
    return np.concatenate([bar.ravel() for bar in bars])


def has_bright_noisy_background(values: Floats) -> bool:
    edges, sample = _edge_values(values), values.ravel()[::7]
    noise = np.median(np.abs(np.diff(edges))) / 0.954  # the median step between independent Gaussian values
    return bool(noise > _LEAST_RELATIVE_NOISE * sample.std() and np.mean(sample < np.median(edges)) > _LEAST_BRIGHTNESS)


def tissue_probability(values: Floats) -> Floats:
    """Return how likely each voxel is tissue: too smooth, too dark or too bright to be the background's noise."""
    noise = _edge_values(values)
    standard = (values - noise.mean()) / noise.std()
    means = ndimage.uniform_filter(standard, _WINDOW)
    variances = np.clip(ndimage.uniform_filter(standard**2, _WINDOW) - means**2, 1e-3, None)
    log_odds = _WINDOW**3 / 2 * (means**2 + variances - 1 - np.log(variances))
    head = _solid(ndimage.binary_opening(log_odds > _LEAST_WINDOW_LOG_ODDS))

    # A window reaches past the skin, so near the outline each voxel is judged by its own value and its neighbours.
    inside = ndimage.binary_erosion(head, iterations=_BAND_VOXELS, border_value=1)
    outside = ~ndimage.binary_dilation(head)
    bins = np.digitize(values, np.linspace(values.min(), values.max(), _HISTOGRAM_BINS))
    probability = ndimage.binary_erosion(head, border_value=1).astype(np.float32)
    for _ in range(_ROUNDS):
        is_tissue = probability > 0.5
        skin = is_tissue & ~ndimage.binary_erosion(is_tissue, border_value=1)
        by_value = np.log(_shares(bins[skin]) / _shares(bins[outside])).clip(
            -_MOST_VOXEL_LOG_ODDS, _MOST_VOXEL_LOG_ODDS
        )
        by_neighbours = _NEIGHBOUR_LOG_ODDS * (2 * ndimage.uniform_filter(probability, _WINDOW) - 1)
        probability = np.where(inside | outside, inside, expit(by_value[bins] + by_neighbours)).astype(np.float32)
    return probability


def _shares(bins: Indices) -> Floats:
    counts = np.bincount(bins, minlength=_HISTOGRAM_BINS + 1) + 1.0
    shares: Floats = counts / counts.sum()
    return shares


def _solid(mask: Mask) -> Mask:
    """Its largest piece, with the holes filled that any section closes: bone and sinuses are noise too."""
    labels = ndimage.label(mask)[0]
    solid: Mask = mask & (labels == np.bincount(labels[mask], minlength=1).argmax())
    for axis in range(3):
        in_plane = np.expand_dims(ndimage.generate_binary_structure(2, 1), axis)
        solid |= ndimage.binary_fill_holes(solid, in_plane)
    return solid
