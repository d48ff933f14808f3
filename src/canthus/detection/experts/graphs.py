"""The experts' input (section 2.3): points, SurF triangles, and the local and sparse global graphs."""

from typing import NamedTuple

import numpy as np

from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import cross, normalised
from canthus.geometry.sampling import in_ball, voxel_means, voxel_representatives
from canthus.landmarks import INSIDE_HEAD_MM
from canthus.model.settings import GraphSettings
from canthus.system.cores import side_by_side

FEWEST_POINTS = 64
UMBRELLA_TRIANGLES = 8
NEIGHBOUR_GROUPS = 6


class FaceGraph(NamedTuple):
    points: Floats
    """(N, 3) in the upright frame, in normalised units."""
    umbrellas: Floats
    """(N, 8, 10), from which the network makes the SurF descriptor."""
    neighbours: Indices
    """(N, 6, K / 4): the local graph, as `directed_groups` arranges it."""
    anchors: Indices
    """(A,): points spread evenly over the face."""
    anchor_links: Indices
    """(N, G): the sparse global graph, as each point's nearest entries of `anchors`."""


def face_graph(upright_mm: Floats, settings: GraphSettings) -> FaceGraph | None:
    """Crop, resample and link a cloud that is in the upright frame. None if too little of it is there."""
    return link_face(resample_face(upright_mm, settings), settings)


def resample_face(upright_mm: Floats, settings: GraphSettings) -> Floats:
    return voxel_means(in_ball(upright_mm, 0, settings.crop_radius_mm), settings.voxel_mm).astype(np.float32)


def link_face(points: Floats, settings: GraphSettings) -> FaceGraph | None:
    """The graph of exactly these upright points, which are in millimetres and about a voxel apart."""
    if len(points) < FEWEST_POINTS:
        return None
    anchors = voxel_representatives(points, settings.anchor_spacing_mm)
    if len(anchors) < settings.global_neighbours:
        return None
    neighbours = Cloud(points).neighbours(points, settings.local_neighbours)[1]
    spokes = (points.take(neighbours, axis=0) - points[:, None]) / settings.voxel_mm
    outward = normalised(points - INSIDE_HEAD_MM)
    bearings = bearings_of(spokes, outward)
    in_units, nearest = points / settings.unit_mm, np.s_[:, 1 : UMBRELLA_TRIANGLES + 1]
    triangles, anchor_links = side_by_side(
        lambda: umbrellas(in_units, spokes[nearest], bearings[nearest], outward),
        lambda: Cloud(points[anchors]).neighbours(points, settings.global_neighbours)[1],
    )
    return FaceGraph(in_units, triangles, directed_groups(neighbours, bearings), anchors, anchor_links)


def bearings_of(spokes: Floats, outward: Floats) -> Floats:
    """How far each of the (N, K, 3) spokes leads to the left and up, as seen from the (N, 3) outward directions."""
    left = normalised(np.cross(np.array([0, 1, 0], np.float32), outward))
    bearings: Floats = spokes @ np.stack([left, np.cross(outward, left)], axis=2)
    return bearings


def directed_groups(neighbours: Indices, bearings: Floats) -> Indices:
    """Group each point's K neighbours: the quarters farthest right, left, down and up, the nearest, and itself.

    A plain mean over all K cannot tell in which direction a feature lies, and learns several times more slowly.
    """
    size = neighbours.shape[1] // 4
    by_left, by_up = (np.take_along_axis(neighbours, bearings[..., axis].argsort(axis=1), 1) for axis in (0, 1))
    ends = [by_left[:, :size], by_left[:, -size:], by_up[:, :size], by_up[:, -size:]]
    return np.stack([*ends, neighbours[:, :size], neighbours[:, :1].repeat(size, axis=1)], axis=1)


def umbrellas(points: Floats, spokes: Floats, bearings: Floats, outward: Floats) -> Floats:
    """SurF's geometry: each point's (N, K, 3) spokes, sorted by the azimuth of their bearings, span K triangles.

    A triangle gives its centroid relative to the point (3), the same in spherical form (3), its outward
    normal (3), and its plane's distance from the origin (1). Taken from the point, that last would be zero.
    """
    order = np.argsort(np.arctan2(bearings[..., 1], bearings[..., 0]), axis=1)
    order += np.arange(len(order))[:, None] * order.shape[1]
    spokes, following = (spokes.reshape(-1, 3).take(each, axis=0) for each in (order, np.roll(order, -1, axis=1)))
    x, y, z = np.moveaxis((spokes + following) / 3, -1, 0)
    normals = normalised(cross(spokes, following))
    normals *= np.copysign(1, normals @ outward[:, :, None])
    flat_squared = x * x + y * y
    spherical = [np.sqrt(flat_squared + z * z), np.arctan2(z, np.sqrt(flat_squared)), np.arctan2(y, x) / np.pi]
    plane_offsets = (normals @ points[:, :, None])[..., 0]
    return np.stack([x, y, z, *spherical, *np.moveaxis(normals, -1, 0), plane_offsets], axis=-1, dtype=np.float32)
