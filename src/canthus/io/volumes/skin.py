"""The outer skin of a CT or MRI, with no threshold given: no inner surfaces, table or cut faces."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from skimage import filters, measure

from canthus.errors import NoFaceError
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.mesh import drop_unused_vertices
from canthus.geometry.planes import beyond
from canthus.geometry.rigid import move
from canthus.io.volumes.field import field_of_view
from canthus.io.volumes.head import head_mask
from canthus.io.volumes.volume import Volume
from canthus.scan import Scan

_SURFACE_VOXEL_MM = 1.0
_SHAPE_VOXEL_MM = 2.0
_HOUNSFIELD_AIR = -1000.0


def skin_of(volume: Volume, path: Path) -> Scan:
    fine = volume.coarsened(_SURFACE_VOXEL_MM)
    values = np.nan_to_num(fine.values, copy=False, nan=float(np.nanmin(fine.values)))
    coarse = fine.coarsened(_SHAPE_VOXEL_MM)
    level, contrast = _skin_level(coarse.values)
    solid = coarse.values > level
    head = head_mask(solid, coarse.spacing_mm)
    if head.all() or not head.any():
        raise NoFaceError(f"{path}: no face found: the volume shows no head surrounded by air")
    planes, is_cut = field_of_view(coarse, head)
    if is_cut.any():
        # Padding is not air: through it, the airway and the skull's dark layer would count as outside.
        centres = move(coarse.world_from_index, np.indices(solid.shape, np.float32).reshape(3, -1).T)
        padding = beyond(planes[is_cut], centres, coarse.spacing_mm.max()).reshape(solid.shape)
        head = head_mask(solid | padding, coarse.spacing_mm)

    # Grey values place the skin; the mask only silences every other crossing of the level.
    field = np.clip(values - np.float32(level), -contrast, contrast)
    field = ndimage.gaussian_filter(field, np.minimum(0.6 / fine.spacing_mm, 1.0))
    field[~_refined(ndimage.maximum_filter(~head, 3), coarse, fine)] = contrast
    field[~_refined(ndimage.maximum_filter(head, 3), coarse, fine)] = -contrast
    marching_cubes: Any = measure.marching_cubes
    indices, triangles = marching_cubes(field, 0.0)[:2]
    vertices = move(fine.world_from_index, indices.astype(float))
    on_cut = beyond(planes[is_cut], vertices, 2 * coarse.spacing_mm.max())
    used, triangles = _large_pieces(triangles[~on_cut[triangles].any(axis=1)], len(vertices))
    if not len(used):
        raise NoFaceError(f"{path}: no face found: the volume shows no skin")
    return Scan(vertices[used], triangles, None, str(path), 1.0, volume.space, planes)


def _skin_level(values: Floats) -> tuple[float, float]:
    """The grey value of the skin's surface, and how far above that of air it lies."""
    sample = values.ravel()[::3]
    is_ct = np.mean(sample < _HOUNSFIELD_AIR * 0.8) > 0.02
    # Scanners pad CT with values far below air, and bone or fat can be far brighter than skin.
    sample = np.clip(sample, *((_HOUNSFIELD_AIR, 100) if is_ct else (None, np.quantile(sample, 0.98))))
    threshold_otsu: Any = filters.threshold_otsu
    is_tissue = sample > threshold_otsu(sample)
    if not is_tissue.any():
        return float(sample.max()), 0.0
    air, tissue = np.median(sample[~is_tissue]), np.median(sample[is_tissue])
    # In MRI the skin is dimmer than the tissue under it, and dimmer still far from the coil.
    contrast = float(tissue - air) * (0.5 if is_ct else 0.3)
    return float(air) + contrast, contrast


def _refined(mask: Mask, coarse: Volume, fine: Volume) -> Mask:
    """A mask of the coarse volume, on the fine one's grid."""
    for axis, factor in enumerate(np.round(coarse.spacing_mm / fine.spacing_mm).astype(int)):
        mask = mask.take(np.arange(fine.values.shape[axis]) // factor, axis=axis, mode="clip")
    return mask


def _large_pieces(triangles: Indices, vertex_count: int) -> tuple[Indices, Indices]:
    """The vertices of all but the specks, and the triangles renumbered to them."""
    links = csr_array(
        (np.ones(2 * len(triangles), bool), (triangles[:, 0].repeat(2), triangles[:, 1:].ravel())), (vertex_count,) * 2
    )
    pieces = connected_components(links, directed=False)[1][triangles[:, 0]]
    sizes = np.bincount(pieces, minlength=1)
    return drop_unused_vertices(triangles[sizes[pieces] > 0.1 * sizes.max()])
