"""A grid of grey values placed in the world."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from canthus.frames import Space
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, rigid

FEWEST_SLICES = 8
MOST_VOXELS = 2**30
_FIELD_WIDTHS_MM = (3.0, 5000.0)  # beyond these, the mistake is of a whole unit, and no skin can be traced
_LEAST_IMAGED_SHARE = 0.5  # of a slice, for it to be the edge of what was imaged
NO_ORIENTATION = "it states no orientation, so left and right are unknown"


def check_size(shape: Sequence[int]) -> None:
    """Refuse a header's shape that is over the limit, before any data are loaded."""
    if math.prod(map(int, shape)) > MOST_VOXELS:
        raise ValueError(
            f"its {' x '.join(map(str, shape))} voxels are over the limit of {MOST_VOXELS:,}; downsample it"
        )


@dataclass(frozen=True, eq=False)
class Volume:
    values: NDArray[Any]
    world_from_index: Floats
    """(4, 4), to millimetres. It may shear."""
    space: Space

    def __post_init__(self) -> None:
        if self.values.ndim != 3 or min(self.values.shape) < FEWEST_SLICES or self.values.dtype.kind not in "biuf":
            raise ValueError(f"it is not a volume of grey values with {FEWEST_SLICES} or more slices")
        if not abs(np.linalg.det(self.world_from_index)) > 0:
            raise ValueError("its voxels have no size")
        if not _FIELD_WIDTHS_MM[0] < (width_mm := max(self.spacing_mm * self.values.shape)) < _FIELD_WIDTHS_MM[1]:
            raise ValueError(f"its header makes it {width_mm:.3g} mm across, so its voxel size or their unit is wrong")

    @property
    def spacing_mm(self) -> Floats:
        return lengths(self.world_from_index[:3, :3].T)

    def without_border(self) -> "Volume":
        """Return it less any constant slices that were added around it, so that those change nothing.

        A background that was set to a constant up to the skin stays: the head then fills little of its first slice.
        """
        values, ends = self.values, (np.moveaxis(self.values, axis, 0)[end] for axis in range(3) for end in (0, -1))
        if (border := next((end[0, 0] for end in ends if (end == end[0, 0]).all()), None)) is None:
            return self
        if not (boxes := ndimage.find_objects((is_imaged := values != border).view(np.uint8))):
            return self
        box, kept = boxes[0], []
        for axis, extent in enumerate(box):
            is_first, is_last = np.moveaxis(is_imaged[box], axis, 0)[[0, -1]].mean(axis=(1, 2)) > _LEAST_IMAGED_SHARE
            kept.append(slice(extent.start if is_first else 0, extent.stop if is_last else None))
        if min(values[tuple(kept)].shape) < FEWEST_SLICES:
            return self
        world_from_kept = self.world_from_index @ rigid(np.eye(3), [extent.start for extent in kept])
        return Volume(values[tuple(kept)], world_from_kept, self.space)

    def coarsened(self, spacing_mm: float) -> "Volume":
        """Float32 means of whole blocks of voxels, each block as near to `spacing_mm` as it can be."""
        factors = np.clip(np.round(spacing_mm / self.spacing_mm), 1, np.array(self.values.shape) // FEWEST_SLICES)
        values = self.values
        for axis, factor in enumerate(factors.astype(int)):
            along = np.moveaxis(values, axis, 0)
            end = len(along) // factor * factor
            total = along[:end:factor].astype(np.float32)
            for start in range(1, factor):
                total += along[start:end:factor]
            total /= factor
            values = np.moveaxis(total, 0, axis)
        world_from_block = self.world_from_index @ rigid(np.diag(factors), (factors - 1) / 2)
        return Volume(np.ascontiguousarray(values), world_from_block, self.space)
