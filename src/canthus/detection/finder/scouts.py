"""Choose the seeds of a sparse first pass over a scene."""

import numpy as np

from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.sampling import grid_cells, group_means, voxel_representatives

_FEWEST_VOXELS = 20  # in a scout's cell; a sparser part of a room is too far away to show a face
_FACE_RELIEF_MM = 3.0  # a cell of a face departs from its plane by about this much


def choose_scouts(voxels: Floats, point_counts: Indices, spacing_mm: float, most: int | None) -> Floats:
    """One voxel of each well-filled cell of a grid. If there are over `most`, those that show the most detail."""
    cells = grid_cells(voxels, spacing_mm)
    is_filled = np.bincount(cells) >= _FEWEST_VOXELS
    seeds = voxels[voxel_representatives(voxels, spacing_mm)[is_filled]]
    if most is None or len(seeds) <= most:
        return seeds
    points_per_voxel = np.bincount(cells, point_counts) / np.bincount(cells)
    detail = points_per_voxel[is_filled] * np.minimum(_reliefs_mm(voxels, cells, is_filled), _FACE_RELIEF_MM)
    return seeds[np.sort(np.argsort(-detail)[:most])]


def _reliefs_mm(voxels: Floats, cells: Indices, chosen: Mask) -> Floats:
    """The root-mean-square distance of each chosen cell's voxels from their plane."""
    offsets = voxels - group_means(cells, voxels).take(cells, axis=0)
    scatters = np.stack([group_means(cells, offsets * column[:, None])[chosen] for column in offsets.T], axis=1)
    reliefs_mm: Floats = np.sqrt(np.abs(np.linalg.eigvalsh(scatters)[:, 0]))
    return reliefs_mm
