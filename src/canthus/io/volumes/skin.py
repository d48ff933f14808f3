"""The outer skin of a CT or MRI, with no threshold given: no inner surfaces, table or cut faces."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull
from skimage import filters, measure

from canthus.arrays import Floats, Indices, Mask
from canthus.errors import NoFaceError
from canthus.geometry.rigid import move
from canthus.io.volumes.volume import Volume
from canthus.scan import Scan

DEFACED_HINT = "the volume may have been defaced or skull-stripped"

_SURFACE_VOXEL_MM = 1.0
_SHAPE_VOXEL_MM = 2.0
_HOUNSFIELD_AIR = -1000.0
_THINNEST_HEAD_MM = 5.0  # half the thickness of what is opened away: tables, headrests, tubes
_FARTHEST_APPENDAGE_MM = 36.0  # the ears and nose are thin too, but end this near
_WIDEST_OPENING_MM = 6.0  # half the width of what is sealed: nostrils, ear canals, lips
_CUT_AREA_MM2 = 1500.0


def skin_of(volume: Volume, path: Path) -> Scan:
    fine = volume.coarsened(_SURFACE_VOXEL_MM)
    values = np.nan_to_num(fine.values, copy=False, nan=float(np.nanmin(fine.values)))
    coarse = fine.coarsened(_SHAPE_VOXEL_MM)
    level, contrast = _skin_level(coarse.values)
    head, outside = _head_and_outside(coarse.values > level, coarse.spacing_mm)
    if not head.any() or not outside.any():
        raise NoFaceError(f"{path}: no face found: the volume shows no head surrounded by air")

    # Grey values place the skin; the masks only silence every other crossing of the level.
    field = np.clip(values - np.float32(level), -contrast, contrast)
    field = ndimage.gaussian_filter(field, np.minimum(0.6 / fine.spacing_mm, 1.0))
    near_outside = ndimage.binary_dilation(outside, np.ones((3, 3, 3)), border_value=0)
    near_head = ndimage.binary_dilation(head, np.ones((3, 3, 3)))
    field[~_refined(near_outside, coarse, fine)] = contrast
    field[~_refined(near_head | ~near_outside, coarse, fine)] = -contrast
    marching_cubes: Any = measure.marching_cubes
    indices, triangles = marching_cubes(field, 0.0)[:2]
    vertices = move(fine.world_from_index, indices.astype(float))

    planes, is_padding = _field_of_view(coarse, head, outside)
    on_cut = (vertices @ planes[is_padding, :3].T + planes[is_padding, 3] > -1.5 * coarse.spacing_mm.max()).any(axis=1)
    used, triangles = _large_pieces(triangles[~on_cut[triangles].any(axis=1)], len(vertices))
    if not len(used):
        raise NoFaceError(f"{path}: no face found: the volume shows no skin; {DEFACED_HINT}")
    return Scan(vertices[used], triangles, None, str(path), 1.0, volume.space, planes, no_face_hint=DEFACED_HINT)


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


def _within(mask: Mask, reach_mm: float, spacing_mm: Floats) -> Mask:
    near: Mask = np.asarray(ndimage.distance_transform_edt(~mask, spacing_mm)) <= reach_mm
    return near & mask.any()


def _largest(mask: Mask) -> Mask:
    labels = ndimage.label(mask)[0]
    largest: Mask = mask & (labels == np.bincount(labels[mask], minlength=1).argmax())
    return largest


def _outer_air(air: Mask) -> Mask:
    """Air that reaches an edge of the box. An airway that the box cuts through reaches only a side."""
    labels = ndimage.label(air)[0]
    edges = [np.moveaxis(labels, axis, 0)[:, i, j] for axis in range(3) for i in (0, -1) for j in (0, -1)]
    return air & np.isin(labels, np.unique(np.concatenate(edges)))


def _head_and_outside(solid: Mask, spacing_mm: Floats) -> tuple[Mask, Mask]:
    sealed = ~_within(_outer_air(~_within(solid, _WIDEST_OPENING_MM, spacing_mm)), _WIDEST_OPENING_MM, spacing_mm)
    # Let the air back into the eye corners and skin folds that sealing filled, but no deeper.
    outside = ndimage.binary_dilation(~sealed & ~solid, iterations=3, mask=~solid)
    core = _largest(~_within(outside, _THINNEST_HEAD_MM, spacing_mm))
    from_core_mm = np.asarray(ndimage.distance_transform_edt(~core, spacing_mm))
    body = ~outside & (from_core_mm <= _THINNEST_HEAD_MM + 1) & core.any()
    thin_parts = ndimage.label(~outside & ~body)[0]
    far_reaching = np.unique(thin_parts[from_core_mm > _FARTHEST_APPENDAGE_MM])
    head = _largest(body | ((thin_parts > 0) & ~np.isin(thin_parts, far_reaching)))
    return head, ~head


def _refined(mask: Mask, coarse: Volume, fine: Volume) -> Mask:
    """A mask of the coarse volume, on the fine one's grid."""
    for axis, factor in enumerate(np.round(coarse.spacing_mm / fine.spacing_mm).astype(int)):
        mask = mask.take(np.arange(fine.values.shape[axis]) // factor, axis=axis, mode="clip")
    return mask


def _field_of_view(volume: Volume, head: Mask, outside: Mask) -> tuple[Floats, Mask]:
    """Planes around what was really imaged, and which of them cut the head with padding beyond."""
    values, ends = volume.values, np.array(head.shape) - 1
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


def _large_pieces(triangles: Indices, vertex_count: int) -> tuple[Indices, Indices]:
    """The vertices of all but the specks, and the triangles renumbered to them."""
    links = csr_array(
        (np.ones(2 * len(triangles), bool), (triangles[:, 0].repeat(2), triangles[:, 1:].ravel())), (vertex_count,) * 2
    )
    pieces = connected_components(links, directed=False)[1][triangles[:, 0]]
    sizes = np.bincount(pieces, minlength=1)
    used, renumbered = np.unique(triangles[sizes[pieces] > 0.1 * sizes.max()], return_inverse=True)
    return used, renumbered.reshape(-1, 3)
