"""Find a scalp that is far darker than the brain, as in a T2 or a FLAIR with its fat suppressed.

The histogram then splits the brain from all else. But the volume that a grey level encloses shows the head: it is
steady over the levels between the air's and the scalp's, where a halo of ghosts would shrink all the way.
"""

import numpy as np
from scipy import ndimage

from canthus.geometry.arrays import Mask
from canthus.io.volumes.head import largest_part
from canthus.io.volumes.levels import Levels
from canthus.io.volumes.volume import Volume

_VOXEL_MM = 4.0
_SHARES_TRIED = (0.05, 0.08, 0.12, 0.18, 0.27, 0.4, 0.6)  # of the usual level's height over the air
_LEAST_NOISES = 3.0  # of a level over the air
_LEAST_GROWTH = 1.15  # of the enclosed volume; a scalp and a skull add half as much again as the brain
_MOST_STEADY_GROWTH = 1.06  # from one level to the next
_LEAST_SURROUNDING_SHARE = 0.8
_SKIN_SHARE = 0.4


def with_dim_scalp(levels: Levels, volume: Volume) -> Levels:
    """Return the levels, with the skin's lowered if the usual one passes under the scalp."""
    values, contrast = np.nan_to_num(volume.coarsened(_VOXEL_MM).values, nan=levels.air), levels.skin - levels.air
    tried = [
        levels.air + share * contrast for share in _SHARES_TRIED if share * contrast > _LEAST_NOISES * levels.air_noise
    ]
    usual, lower = _enclosed(values > levels.skin), None
    for level in tried:
        if (enclosed := _enclosed(values > level)).sum() < _LEAST_GROWTH * usual.sum():
            break
        if lower is not None and lower.sum() < _MOST_STEADY_GROWTH * enclosed.sum() and _surrounds(enclosed, usual):
            scalp = float(np.median(values[enclosed & ~usual & (values > level)]))
            return levels._replace(skin=levels.air + _SKIN_SHARE * (scalp - levels.air))
        lower = enclosed
    return levels


def _surrounds(outer: Mask, inner: Mask) -> bool:
    """A cushion is dim and steady too, but lies on one side."""
    return bool(outer[ndimage.binary_dilation(inner) & ~inner].mean() > _LEAST_SURROUNDING_SHARE)


def _enclosed(solid: Mask) -> Mask:
    """Return the voxels that have the largest part on both sides of them, along at least two axes."""
    solid = largest_part(solid)
    is_between = (
        np.logical_or.accumulate(solid, axis) & np.flip(np.logical_or.accumulate(np.flip(solid, axis), axis), axis)
        for axis in range(3)
    )
    enclosed: Mask = np.sum(list(is_between), axis=0) >= 2
    return enclosed
