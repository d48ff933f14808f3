"""Which voxels are the head: its cavities filled, and what it rests on left out."""

import numpy as np
from scipy import ndimage

from canthus.geometry.arrays import Floats, Mask

_THINNEST_HEAD_MM = 5.0  # half the thickness of what is opened away: tables, headrests, tubes
_FARTHEST_APPENDAGE_MM = 36.0  # the ears and nose are thin too, but end this near
_WIDEST_OPENING_MM = 6.0  # half the width of what is sealed: nostrils, ear canals, lips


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


def head_mask(solid: Mask, spacing_mm: Floats) -> Mask:
    # Roll a ball through the air, and beyond the box so that it reaches skin close to a side.
    margin = int(_WIDEST_OPENING_MM / spacing_mm.min()) + 2
    ball_fits = ~_within(np.pad(solid, margin), _WIDEST_OPENING_MM, spacing_mm)
    open_air = _within(ball_fits, _WIDEST_OPENING_MM, spacing_mm)[(slice(margin, -margin),) * 3] & ~solid
    # Let the air back into the eye corners and skin folds that the ball missed, but no deeper.
    outside = ndimage.binary_dilation(_outer_air(open_air), iterations=3, mask=~solid)
    core = _largest(~_within(outside, _THINNEST_HEAD_MM, spacing_mm))
    from_core_mm = np.asarray(ndimage.distance_transform_edt(~core, spacing_mm))
    body = ~outside & (from_core_mm <= _THINNEST_HEAD_MM + 1) & core.any()
    thin_parts = ndimage.label(~outside & ~body)[0]
    far_reaching = np.unique(thin_parts[from_core_mm > _FARTHEST_APPENDAGE_MM])
    return _largest(body | ((thin_parts > 0) & ~np.isin(thin_parts, far_reaching)))
