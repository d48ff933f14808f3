"""The part of a volume that was really imaged, as against the padding around it."""

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import move
from canthus.io.volumes.volume import Volume

_CUT_AREA_MM2 = 1500.0


def field_of_view(volume: Volume, head: Mask) -> tuple[Floats, Mask]:
    """Planes around what was really imaged, and which of them cut the head with padding beyond."""
    values, outside, ends = volume.values, ~head, np.array(head.shape) - 1
    box = np.array([np.zeros(3), ends])
    for axis in range(3):
        areas_mm2 = np.moveaxis(head, axis, 0).sum(axis=(1, 2)) * volume.spacing_mm.prod() / volume.spacing_mm[axis]
        occupied = np.flatnonzero(areas_mm2)
        # A head tapers to nothing, so a broad last slice is a cut.
        for side, (last, inner) in enumerate(((occupied[0], occupied[0] + 1), (occupied[-1], occupied[-1] - 1))):
            broadest = areas_mm2[np.clip(last + 4 * (inner - last), 0, ends[axis])]
            if areas_mm2[np.clip(inner, 0, ends[axis])] > max(_CUT_AREA_MM2, 0.8 * broadest):
                box[side, axis] = last
    corners = np.stack(np.meshgrid(*box.T), axis=-1).reshape(-1, 3)
    is_imaged = values != values.min()
    if is_imaged[outside & ~ndimage.binary_dilation(head, iterations=4)].sum() > 0.05 * outside.sum():
        # The air is noisy, so exactly constant voxels are padding, perhaps oblique after reslicing.
        corners = np.argwhere(is_imaged & ~ndimage.binary_erosion(is_imaged)).astype(float)
    planes = np.unique(ConvexHull(move(volume.world_from_index, corners)).equations.round(4), axis=0)
    rim = move(volume.world_from_index, np.argwhere(head & ndimage.binary_dilation(outside))[::4].astype(float))
    touching = (rim @ planes[:, :3].T + planes[:, 3] > -volume.spacing_mm.max()).sum(axis=0)
    return planes, 4 * touching * volume.spacing_mm.prod() ** (2 / 3) > _CUT_AREA_MM2
