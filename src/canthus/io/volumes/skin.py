"""The outer skin of a CT or MRI, with no inner surfaces, table or cut faces."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage
from skimage import measure

from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.mesh import drop_unused_vertices
from canthus.geometry.pieces import pieces_of
from canthus.geometry.planes import beyond
from canthus.geometry.rigid import move, normalised
from canthus.io.volumes.background import COARSEST_VOXEL_MM, has_bright_noisy_background, tissue_probability
from canthus.io.volumes.dim_scalp import with_dim_scalp
from canthus.io.volumes.field import field_of_view
from canthus.io.volumes.head import head_mask, thin_sheets
from canthus.io.volumes.levels import Levels, find_padding, grey_levels
from canthus.io.volumes.sections import sections_through
from canthus.io.volumes.volume import Volume
from canthus.scan import NoHeadError, Scan, Tracing

_SURFACE_VOXEL_MM = 1.0
_SHAPE_VOXEL_MM = 2.0
_SMOOTHING_MM = 0.6
_MOST_NOISE_SHARE = 0.3  # of the step from air to the skin's level; noisier air would cross it in specks
_NOISY_SMOOTHING_VOXELS = 0.6
_HAZE_SAMPLES, _HAZE_REACH_MM = 3000, 3.0


def skin_of(volume: Volume, path: Path, skin_level: float | None = None) -> Scan:
    """Trace the skin at the given grey value, or else at one found from the volume."""
    shown = volume.without_border().coarsened(_SURFACE_VOXEL_MM)
    np.nan_to_num(shown.values, copy=False, nan=float(np.nanmin(shown.values)))
    fine, levels = _with_levels(shown, path, skin_level)
    coarse = fine.coarsened(_SHAPE_VOXEL_MM)
    contrast = levels.skin - levels.air
    is_noisy = levels.air_noise > _MOST_NOISE_SHARE * contrast
    solid = (
        ndimage.gaussian_filter(coarse.values, _NOISY_SMOOTHING_VOXELS) if is_noisy else coarse.values
    ) > levels.skin
    sheets = thin_sheets(solid, coarse.spacing_mm) if levels.is_ct else np.zeros_like(solid)
    head = head_mask(solid := solid & ~sheets, coarse.spacing_mm)
    if head.all() or not head.any() or contrast <= 0:
        raise _no_head(path, shown, f"the volume shows no head surrounded by air at the grey level {levels.skin:.4g}")
    planes, is_cut = field_of_view(coarse, head)
    if is_cut.any():
        # Padding is not air: through it, the airway and the skull's dark layer would count as outside.
        centres = move(coarse.world_from_index, np.indices(solid.shape, np.float32).reshape(3, -1).T)
        padding = beyond(planes[is_cut], centres, coarse.spacing_mm.max()).reshape(solid.shape)
        head = head_mask(solid | padding, coarse.spacing_mm)

    # Grey values place the skin; the mask only silences every other crossing of the level.
    field = np.clip(fine.values - np.float32(levels.skin), -contrast, contrast)
    if sheets.any():
        field[
            _refined(sheets | (ndimage.binary_dilation(sheets) & ~ndimage.binary_dilation(solid)), coarse, fine)
        ] = -contrast
    field = ndimage.gaussian_filter(field, np.minimum(_SMOOTHING_MM / fine.spacing_mm, 1.0))
    field[~_refined(ndimage.maximum_filter(~head, 3), coarse, fine)] = contrast
    field[~_refined(ndimage.maximum_filter(head, 3), coarse, fine)] = -contrast
    if not field.min() < 0 < field.max():
        raise _no_head(path, shown, "the volume shows no skin")
    marching_cubes: Any = measure.marching_cubes
    indices, triangles, normals, _ = marching_cubes(field, 0.0)
    vertices = move(fine.world_from_index, indices.astype(float))
    on_cut = beyond(planes[is_cut], vertices, 2 * coarse.spacing_mm.max())
    used, triangles = _large_pieces(triangles[~on_cut[triangles].any(axis=1)], len(vertices))
    if not len(used):
        raise _no_head(path, shown, "the volume shows no skin")
    sampled = used[:: len(used) // _HAZE_SAMPLES + 1]
    covering_mm = move(coarse.world_from_index, np.argwhere(sheets).astype(float))
    if len(covering_mm):  # what lies outside the skin there is the mask, and no haze
        sampled = sampled[np.isinf(Cloud(covering_mm).nearest(vertices[sampled], 2 * _HAZE_REACH_MM)[0])]
    haze = (_values_outside(fine, indices[sampled], normals[sampled]) - levels.air) / contrast
    return Scan(
        vertices[used],
        triangles,
        name=str(path),
        mm_per_unit=1.0,
        space=volume.space,
        field_of_view=planes,
        kind="image",
        skin_level=levels.skin if fine.values is shown.values else None,
        sections=sections_through(shown, np.median(vertices[used], axis=0), field > 0, planes[is_cut]),
        tracing=Tracing(vertices[sampled], haze, covering_mm),
    )


def _values_outside(volume: Volume, indices: Floats, normals: Floats) -> Floats:
    """Return the grey values beyond the reach of a partial volume. The normals are those of the grid's own axes."""
    outward = normalised(normals / volume.spacing_mm)
    steps = outward * np.maximum(_HAZE_REACH_MM / volume.spacing_mm, 1)
    values: Floats = ndimage.map_coordinates(volume.values, (indices + steps).T, order=1, mode="nearest")
    return values


def _with_levels(volume: Volume, path: Path, skin_level: float | None) -> tuple[Volume, Levels]:
    """The volume to trace, and its levels. Padding is made darker than air, in place."""
    values, padding = volume.values, find_padding(volume.values)
    imaged_box = np.s_[:, :, :] if padding is None else ndimage.find_objects((~padding).view(np.uint8))[0]
    if skin_level is None and has_bright_noisy_background(values[imaged_box]):
        if (voxel_mm := np.median(volume.spacing_mm)) > COARSEST_VOXEL_MM:
            cause = (
                f"the background is bright noise, and voxels of {voxel_mm:.1f} mm are too coarse to tell the skin from "
                "it; for an MP2RAGE, use the second inversion or the denoised image"
            )
            raise _no_head(path, volume, cause)
        probability = np.zeros_like(values)
        probability[imaged_box] = tissue_probability(values[imaged_box])
        return replace(volume, values=probability), Levels(air=0.0, skin=0.5, air_noise=0.0)
    if padding is not None:
        values[padding] = np.nan
    sample = (coarse := volume.coarsened(_SHAPE_VOXEL_MM)).values.ravel()[::3]
    levels = grey_levels(sample[np.isfinite(sample)])
    levels = levels if levels.air < 0 else with_dim_scalp(levels, coarse)  # an MRI has no negative air
    if padding is not None:
        values[padding] = np.nextafter(np.nanmin(values), -np.inf, dtype=np.float32)
    return volume, levels if skin_level is None else levels._replace(skin=skin_level)


def _no_head(path: Path, volume: Volume, cause: str) -> NoHeadError:
    error = NoHeadError(f"{path}: no face found: {cause}")
    error.sections = sections_through(volume, move(volume.world_from_index, np.divide(volume.values.shape, 2)))
    return error


def _refined(mask: Mask, coarse: Volume, fine: Volume) -> Mask:
    """A mask of the coarse volume, on the fine one's grid."""
    for axis, factor in enumerate(np.round(coarse.spacing_mm / fine.spacing_mm).astype(int)):
        mask = mask.take(np.arange(fine.values.shape[axis]) // factor, axis=axis, mode="clip")
    return mask


def _large_pieces(triangles: Indices, vertex_count: int) -> tuple[Indices, Indices]:
    """The vertices of all but the specks, and the triangles renumbered to them."""
    pieces = pieces_of(triangles, vertex_count)[triangles[:, 0]]
    sizes = np.bincount(pieces, minlength=1)
    return drop_unused_vertices(triangles[sizes[pieces] > 0.1 * sizes.max()])
