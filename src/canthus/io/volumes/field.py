"""The part of a volume that was really imaged, as against the padding around it."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import move
from canthus.io.volumes.volume import Volume

# Set by trial on generated volumes. The voxels are about 2 mm.
_CUT_AREA_MM2 = 1500.0  # a flat end of the head that is larger than this was cut; a nose tip or an ear is smaller
_TAPER_SLICES = 4
_LEAST_CUT_SHARE = 0.8  # of the section that many slices in, which an end that tapers falls short of
_BLUR_VOXELS = 4  # beyond this from the head, a value is the air's and no partial volume
_LEAST_NOISY_SHARE = 0.05  # of the air
_RIM_STRIDE = 4


class FieldOfView(NamedTuple):
    planes: Floats
    """(P, 4) in the world, with n . x + d <= 0 inside."""
    is_cut: Mask
    """(P,): whether the plane passes through the head."""


def field_of_view(volume: Volume, head: Mask) -> FieldOfView:
    """The convex hull of what was imaged."""
    is_above_padding = volume.values != volume.values.min()
    clear_air = ~ndimage.binary_dilation(head, iterations=_BLUR_VOXELS)
    if np.count_nonzero(is_above_padding & clear_air) > _LEAST_NOISY_SHARE * np.count_nonzero(~head):
        # The air is noisy, so exactly constant voxels are padding, which after reslicing may be oblique.
        corners = np.argwhere(is_above_padding & ~ndimage.binary_erosion(is_above_padding)).astype(float)
    else:
        corners = _corners_of_box(volume, head)
    planes = np.unique(ConvexHull(move(volume.world_from_index, corners)).equations.round(4), axis=0)
    return FieldOfView(planes, _contact_areas_mm2(volume, head, planes) > _CUT_AREA_MM2)


def _corners_of_box(volume: Volume, head: Mask) -> Floats:
    """(8, 3) indices. Air as flat as padding hides the field's edge, except where that cuts the head."""
    ranges = []
    for axis, size in enumerate(head.shape):
        voxel_face_mm2 = volume.spacing_mm.prod() / volume.spacing_mm[axis]
        sections_mm2 = np.moveaxis(head, axis, 0).sum(axis=(1, 2)) * voxel_face_mm2
        first, last = np.flatnonzero(sections_mm2)[[0, -1]]
        start = first if _begins_with_cut(sections_mm2[first:]) else 0
        end = last if _begins_with_cut(sections_mm2[last::-1]) else size - 1
        ranges.append([start, end])
    return np.stack(np.meshgrid(*np.array(ranges, float)), axis=-1).reshape(-1, 3)


def _begins_with_cut(sections_mm2: Floats) -> bool:
    """A head tapers to nothing, so a broad start is a cut. The very first slice may be partial, and is passed over."""
    near_end_mm2, further_in_mm2 = sections_mm2.take([1, _TAPER_SLICES], mode="clip")
    return bool(near_end_mm2 > max(_CUT_AREA_MM2, _LEAST_CUT_SHARE * further_in_mm2))


def _contact_areas_mm2(volume: Volume, head: Mask, planes: Floats) -> Floats:
    """How much of the head's surface lies within a voxel of each plane."""
    rim = np.argwhere(head & ndimage.binary_dilation(~head))[::_RIM_STRIDE].astype(float)
    heights_mm = move(volume.world_from_index, rim) @ planes[:, :3].T + planes[:, 3]
    voxel_face_mm2 = volume.spacing_mm.prod() ** (2 / 3)
    areas_mm2: Floats = (heights_mm > -volume.spacing_mm.max()).sum(axis=0) * _RIM_STRIDE * voxel_face_mm2
    return areas_mm2
