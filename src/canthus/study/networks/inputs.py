"""What each kind of network in the study is given. Training and evaluation both come through here."""

from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from canthus.detection.experts.graphs import bearings_of, directed_groups, link_face, resample_face
from canthus.errors import InputError
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import lengths, normalised
from canthus.geometry.sampling import farthest_points
from canthus.landmarks import INSIDE_HEAD_MM, outward_normals
from canthus.study.networks.recipe import StudyRecipe

STRATIFIED_NEIGHBOURS = 32
STRATIFIED_ANCHORS = 68
GROUP_SIZE = 16
_THINNING = 4  # from one level of PointNet++ to the next
_BALL_RADIUS = 2.5  # in spacings of the level that is grouped
_FEWEST_POINTS = 3 * _THINNING**3


class StratifiedGraph(NamedTuple):
    """2S-SGCN's input."""

    points: Floats
    """(N, 3) in normalised units."""
    normals: Floats
    neighbours: Indices
    """(N, 6, 8): the 32 nearest, in the directed groups that speed up the experts' learning."""
    is_anchor: Mask


class Hierarchy(NamedTuple):
    """PointNet++'s input: the points, and three ever coarser levels.

    A level's groups (M, 16) index the level below, each beginning with its centre. Its parents and weights, (N, 3)
    each, interpolate it back onto that level.
    """

    points: Floats
    normals: Floats
    groups_1: Indices
    parents_1: Indices
    weights_1: Floats
    groups_2: Indices
    parents_2: Indices
    weights_2: Floats
    groups_3: Indices
    parents_3: Indices
    weights_3: Floats


Inputs = tuple[NDArray[Any], ...]
InputMaker = Callable[[Floats, StudyRecipe], Inputs]


def _network_points(upright_mm: Floats, recipe: StudyRecipe) -> Floats:
    points_mm = resample_face(upright_mm, recipe.graphs) if recipe.average_voxels else upright_mm.astype(np.float32)
    if len(points_mm) < _FEWEST_POINTS:
        raise InputError(f"only {len(points_mm)} points of a face reach the networks, which need {_FEWEST_POINTS}")
    return points_mm


def expert_inputs(upright_mm: Floats, recipe: StudyRecipe) -> Inputs:
    if (graph := link_face(_network_points(upright_mm, recipe), recipe.graphs)) is None:
        raise InputError("a face is too small for the experts' global graph")
    return graph


def _positions_and_normals(cloud: Cloud, recipe: StudyRecipe) -> tuple[Floats, Floats]:
    normals = outward_normals(cloud.points, cloud.normals_at(cloud.points))
    return cloud.points / recipe.graphs.unit_mm, normals.astype(np.float32)


def stratified_inputs(upright_mm: Floats, recipe: StudyRecipe) -> Inputs:
    cloud = Cloud(_network_points(upright_mm, recipe))
    is_anchor = np.zeros(len(cloud.points), bool)
    is_anchor[farthest_points(cloud.points, STRATIFIED_ANCHORS)] = True
    neighbours = cloud.neighbours(cloud.points, STRATIFIED_NEIGHBOURS)[1]
    bearings = bearings_of(cloud.points[neighbours] - cloud.points[:, None], normalised(cloud.points - INSIDE_HEAD_MM))
    return StratifiedGraph(*_positions_and_normals(cloud, recipe), directed_groups(neighbours, bearings), is_anchor)


def _level(finer: Floats, centres: Floats, radius_mm: float) -> tuple[Indices, Indices, Floats]:
    distances_mm, members = Cloud(finer).within(centres, GROUP_SIZE, radius_mm)
    # A ball with too few points repeats its centre, which the maximum over the group ignores.
    groups = np.where(np.isfinite(distances_mm), members, members[:, :1])
    parents = Cloud(centres).neighbours(finer, 3)[1]
    weights = 1 / (lengths(centres[parents] - finer[:, None]) ** 2 + 1e-4)
    return groups, parents, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def hierarchy_inputs(upright_mm: Floats, recipe: StudyRecipe) -> Inputs:
    cloud = Cloud(_network_points(upright_mm, recipe))
    sigma = cloud.points[farthest_points(cloud.points, len(cloud.points) // _THINNING)]
    # Every prefix of a farthest-point order is itself evenly spread.
    levels = [cloud.points, *(sigma[: len(sigma) // _THINNING**depth] for depth in range(3))]
    radius_mm = _BALL_RADIUS * recipe.graphs.voxel_mm
    links = (_level(levels[depth], levels[depth + 1], radius_mm * 2**depth) for depth in range(3))
    return Hierarchy._make(chain(_positions_and_normals(cloud, recipe), *links))
