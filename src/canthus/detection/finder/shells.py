"""Set aside a helmet, a coil or a wall beside a face. The finder's patches are wide, and would take it for skin."""

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.pieces import pieces_of
from canthus.geometry.rigid import dots
from canthus.geometry.sampling import grid_cells, group_means

_VOXEL_MM = 5.0
_NEIGHBOURS = 9
_LEAST_COSINE = np.cos(np.radians(7))  # between neighbours' normals, as on a ball of about 60 mm radius or more
_LEAST_SHELL_VOXELS = 1500  # some 250 cm2, which no smooth part of a face reaches
_RIM_MM = 8.0
_FEWEST_LEFT_VOXELS = 150


def without_shells(points_mm: Floats) -> Floats | None:
    """The points that are not on a large, smooth surface. None if there is no such surface, or nothing else."""
    cells = grid_cells(points_mm, _VOXEL_MM)
    voxels = Cloud(group_means(cells, points_mm))
    if len(voxels.points) < _LEAST_SHELL_VOXELS:
        return None
    normals, neighbours = voxels.normals_at(voxels.points), voxels.neighbours(voxels.points, _NEIGHBOURS)[1]
    is_smooth = (np.abs(dots(normals[neighbours], normals[:, None])) > _LEAST_COSINE).all(axis=1)
    pieces = pieces_of(neighbours[is_smooth], len(normals))
    is_shell = np.bincount(pieces)[pieces] >= _LEAST_SHELL_VOXELS
    if not is_shell.any():
        return None
    is_left = Cloud(voxels.points[is_shell]).nearest(voxels.points)[0] > _RIM_MM
    return points_mm[is_left[cells]] if is_left.sum() >= _FEWEST_LEFT_VOXELS else None
