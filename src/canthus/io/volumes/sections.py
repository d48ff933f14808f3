"""Three sections through a volume, to show where its skin was traced."""

import numpy as np
from scipy import ndimage

from canthus.frames import lps_flip
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.planes import beyond
from canthus.geometry.rigid import move, rigid
from canthus.io.volumes.volume import Volume
from canthus.scan import Section

_PIXELS, _PIXEL_MM = 300, 1.0
# In LPS, the directions to the picture's right and down, as radiologists show them.
_VIEWS = {"axial": ([1, 0, 0], [0, 1, 0]), "coronal": ([1, 0, 0], [0, 0, -1]), "sagittal": ([0, 1, 0], [0, 0, -1])}
_NO_CUTS, _CUT_MARGIN_MM = np.zeros((0, 4)), 4.0


def sections_through(
    volume: Volume, centre_mm: Floats, is_inside: Mask | None = None, cuts: Floats = _NO_CUTS
) -> tuple[Section, ...]:
    """Cut three planes. `is_inside` is on the volume's grid, and `cuts` are where the head ends with no skin."""
    index_from_world, world_from_lps = np.linalg.inv(volume.world_from_index), lps_flip(volume.space)[:3, :3]
    down_mm, right_mm = (np.indices((_PIXELS, _PIXELS)) - _PIXELS / 2) * _PIXEL_MM
    darkest, brightest = np.quantile(volume.values[::4, ::4, ::4], [0.02, 0.995])
    sections = []
    for name, (right, down) in _VIEWS.items():
        offsets_mm = (right_mm[..., None] * right + down_mm[..., None] * down) @ world_from_lps
        indices = np.moveaxis(move(index_from_world, centre_mm + offsets_mm), -1, 0)
        values = ndimage.map_coordinates(volume.values, indices, order=1, cval=float(darkest))
        grey = np.interp(values, (darkest, brightest), (0, 255)) if brightest > darkest else 0 * values
        outline = np.zeros(grey.shape, bool)
        if is_inside is not None:
            inside = ndimage.map_coordinates(is_inside.view(np.uint8), indices, np.float32, order=1, cval=np.nan)
            outline = (inside >= 0.5) & ndimage.binary_dilation(inside < 0.5)
            outline[outline] = ~beyond(cuts, centre_mm + offsets_mm[outline], _CUT_MARGIN_MM)
        axes = np.array([right, down, np.cross(right, down)]) @ world_from_lps / _PIXEL_MM
        pixels_from_scan = rigid(axes, [_PIXELS / 2, _PIXELS / 2, 0] - axes @ centre_mm)
        sections.append(Section(name, grey.astype(np.uint8), outline, pixels_from_scan))
    return tuple(sections)
