"""Set aside a helmet, a coil or a wall beside a face. The finder's patches are wide, and would take it for skin."""

import numpy as np

from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.cloud import Cloud, is_near_any
from canthus.geometry.pieces import pieces_of
from canthus.geometry.rigid import dots
from canthus.geometry.sampling import grid_cells, group_means

_VOXEL_MM = 5.0
_NEIGHBOURS = 9
_LEAST_COSINE = np.cos(np.radians(7))  # between neighbours' normals, as on a ball of about 60 mm radius or more
_LEAST_SHELL_VOXELS = 1500  # some 250 cm2, which no smooth part of a face reaches
_RIM_MM = 8.0
_FEWEST_LEFT_VOXELS = 150
_ROOM_VOXELS = 20_000  # a head, shoulders and helmet have fewer
_BLOCK_MM = 50.0
_LEAST_POINTS_PER_VOXEL = 2.0  # about 3 mm apart


def _worth_examining(voxels_mm: Floats, point_counts: Indices) -> Floats:
    """Keep only the closely scanned part of a room. Its far walls would take most of the time."""
    if len(voxels_mm) < _ROOM_VOXELS:
        return voxels_mm
    blocks = grid_cells(voxels_mm, _BLOCK_MM)
    is_close = np.bincount(blocks, point_counts) >= _LEAST_POINTS_PER_VOXEL * np.bincount(blocks)
    return voxels_mm[is_close[blocks]]


def without_shells(points_mm: Floats, most_voxels: float = np.inf) -> Floats | None:
    """The points that are not on a large, smooth surface. None if there is no such surface, or nothing else.

    None too if that would take examining over `most_voxels`.
    """
    cells = grid_cells(points_mm, _VOXEL_MM)
    voxels_mm = group_means(cells, points_mm)
    examined_mm = _worth_examining(voxels_mm, np.bincount(cells))
    if not _LEAST_SHELL_VOXELS <= len(examined_mm) <= most_voxels:
        return None
    voxels = Cloud(examined_mm)
    normals, neighbours = voxels.normals_at(voxels.points), voxels.neighbours(voxels.points, _NEIGHBOURS)[1]
    is_smooth = (np.abs(dots(normals[neighbours], normals[:, None])) > _LEAST_COSINE).all(axis=1)
    pieces = pieces_of(neighbours[is_smooth], len(normals))
    is_shell = np.bincount(pieces)[pieces] >= _LEAST_SHELL_VOXELS
    if not is_shell.any():
        return None
    is_left = ~is_near_any(voxels_mm, voxels.points[is_shell], _RIM_MM)
    return points_mm[is_left[cells]] if is_left.sum() >= _FEWEST_LEFT_VOXELS else None
