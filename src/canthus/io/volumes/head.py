"""Which voxels are the head: its cavities filled, and what it rests on left out."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from canthus.geometry.arrays import Floats, Indices, Mask

_THINNEST_HEAD_MM = 5.0  # half the thickness of what is opened away: tables, headrests, tubes
_FARTHEST_APPENDAGE_MM = 36.0  # the ears and nose are thin too, but end this near
_WIDEST_OPENING_MM = 6.0  # half the width of what is sealed: nostrils, ear canals, lips
_THICKEST_SHEET_MM = 6.0
_LEAST_SHEET_MM3 = 30_000.0  # an ear is a third of this, and so are the thin bones of the nose
_LEAST_CORE_MM3 = 300_000.0


def _within(mask: Mask, reach_mm: float, spacing_mm: Floats) -> Mask:
    """Dilate by a ball. Squared distances add along the axes, and over so short a reach that beats a full transform."""
    squares_mm2 = np.where(mask, np.float32(0), np.float32(np.inf))
    for axis, voxel_mm in enumerate(spacing_mm):
        before, after = np.moveaxis(squares_mm2.copy(), axis, 0), np.moveaxis(squares_mm2, axis, 0)
        for step in range(1, int(reach_mm / voxel_mm) + 1):
            farther_mm2 = before + np.float32((step * voxel_mm) ** 2)
            np.minimum(after[step:], farther_mm2[:-step], out=after[step:])
            np.minimum(after[:-step], farther_mm2[step:], out=after[:-step])
    return squares_mm2 <= reach_mm**2


def _far_reaching(parts: Indices, core: Mask, spacing_mm: Floats) -> Indices:
    """Return the numbers of those parts that end too far from the core to be an ear or a nose."""
    voxels = np.nonzero(parts)
    rim = KDTree(np.argwhere(core & ~ndimage.binary_erosion(core)) * spacing_mm, balanced_tree=False)
    distances_mm = rim.query(np.transpose(voxels) * spacing_mm, distance_upper_bound=_FARTHEST_APPENDAGE_MM)[0]
    return np.unique(parts[voxels][np.isinf(distances_mm)])


def largest_part(mask: Mask) -> Mask:
    labels = ndimage.label(mask)[0]
    largest: Mask = mask & (labels == np.bincount(labels[mask], minlength=1).argmax())
    return largest


def _outer_air(air: Mask) -> Mask:
    """Air that reaches an edge of the box. An airway that the box cuts through reaches only a side."""
    labels = ndimage.label(air)[0]
    edges = [np.moveaxis(labels, axis, 0)[:, i, j] for axis in range(3) for i in (0, -1) for j in (0, -1)]
    return air & np.isin(labels, np.unique(np.concatenate(edges)))


def thin_sheets(solid: Mask, spacing_mm: Floats) -> Mask:
    """Return, of a CT, the broad thin things that lie about a solid head, such as a thermoplastic mask."""
    core = largest_part(~_within(~solid, _THICKEST_SHEET_MM / 2, spacing_mm))
    if core.sum() * spacing_mm.prod() < _LEAST_CORE_MM3:  # a hollow phantom is itself a sheet
        return np.zeros_like(solid)
    body = _within(core, _THICKEST_SHEET_MM / 2 + spacing_mm.min() / 2, spacing_mm)
    parts = ndimage.label(solid & ~body, np.ones((3, 3, 3)))[0]
    is_broad = np.bincount(parts.ravel()) * spacing_mm.prod() > _LEAST_SHEET_MM3
    sheets: Mask = is_broad[parts] & (parts > 0)
    return sheets


def head_mask(solid: Mask, spacing_mm: Floats) -> Mask:
    # Roll a ball through the air, and beyond the box so that it reaches skin close to a side.
    margin = int(_WIDEST_OPENING_MM / spacing_mm.min()) + 2
    ball_fits = ~_within(np.pad(solid, margin), _WIDEST_OPENING_MM, spacing_mm)
    open_air = _within(ball_fits, _WIDEST_OPENING_MM, spacing_mm)[(slice(margin, -margin),) * 3] & ~solid
    # Let the air back into the eye corners and skin folds that the ball missed, but no deeper.
    outside = ndimage.binary_dilation(_outer_air(open_air), iterations=3, mask=~solid)
    core = largest_part(~_within(outside, _THINNEST_HEAD_MM, spacing_mm))
    body = ~outside & _within(core, _THINNEST_HEAD_MM + 1, spacing_mm)
    thin_parts = ndimage.label(~outside & ~body)[0]
    far_reaching = _far_reaching(thin_parts, core, spacing_mm)
    return largest_part(body | ((thin_parts > 0) & ~np.isin(thin_parts, far_reaching)))
