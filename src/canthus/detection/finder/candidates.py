"""Choose where in a cloud to collect votes: sparsely at first, and closely where a face may be."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from canthus.detection.finder.consensus import Candidate, consensus
from canthus.detection.finder.scouts import choose_scouts
from canthus.detection.finder.votes import collect_votes
from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import is_near_any
from canthus.geometry.rigid import lengths, move
from canthus.geometry.sampling import grid_cells, group_means, voxel_representatives
from canthus.model.loading import Bundle
from canthus.system.cores import side_by_side


class _Search(NamedTuple):
    seed_spacing_mm: float
    turn_step: int
    """In sectors. The network is trained to accept a turn that is one sector off, so 2 misses nothing."""


# Set by trial on generated scenes, for speed at no loss of faces.
_SCOUTING = _Search(seed_spacing_mm=46.0, turn_step=2)
_GLANCE = _Search(seed_spacing_mm=31.0, turn_step=2)
_USUAL = _Search(seed_spacing_mm=17.0, turn_step=2)
_CAREFUL = _Search(seed_spacing_mm=12.0, turn_step=1)
_MOST_SEEDS_OF_SMALL_SCENE = 260
_SURE_HEAD_RADIUS_MM = 150.0
_PROMISING_DOUBT_MM = 12.0
_PROMISING_RADIUS_MM = 45.0
_FEWEST_PROMISING, _MOST_PROMISING = 6, 10


class Thoroughness(NamedTuple):
    enough_support: float = 100.0
    """A face that the sparse first pass gives this much is posed well enough, and is not looked at more closely."""
    closer_spacing_mm: float = _USUAL.seed_spacing_mm
    """The spacing of the second pass's seeds."""
    looks_again: bool = True
    """Whether a doubtful best candidate is searched for again, carefully."""
    most_scouts: int | None = None
    """A limit on the first pass, and so on the time that a large scene takes."""


THOROUGH = Thoroughness()


def find_candidates(points_mm: Floats, bundle: Bundle, thoroughness: Thoroughness = THOROUGH) -> list[Candidate]:
    """Poses that might be faces, the best supported first."""
    cells = grid_cells(points_mm, bundle.manifest.patches.voxel_mm)
    voxels = group_means(cells, points_mm)
    is_large = grid_cells(voxels, _USUAL.seed_spacing_mm).max() > _MOST_SEEDS_OF_SMALL_SCENE
    search = _SCOUTING if is_large else _GLANCE
    cloud, scouts = side_by_side(
        lambda: KDTree(voxels, leafsize=64, balanced_tree=False, compact_nodes=False),
        lambda: choose_scouts(voxels, np.bincount(cells), search.seed_spacing_mm, thoroughness.most_scouts),
    )
    sure, promising = _scout(cloud, scouts, bundle, search, thoroughness.enough_support)
    if sure or is_large:
        voxels = promising
    others = _search_among(voxels, cloud, bundle, _USUAL._replace(seed_spacing_mm=thoroughness.closer_spacing_mm))
    best_support = max((candidate.support for candidate in sure + others), default=0)
    limits = bundle.calibration.acceptance
    if thoroughness.looks_again and limits.negligible_support < best_support < limits.convincing_support:
        others = _search_among(voxels, cloud, bundle, _CAREFUL)
    return sorted(sure + others, key=lambda candidate: -candidate.support)


def _search_among(voxels: Floats, cloud: KDTree, bundle: Bundle, search: _Search) -> list[Candidate]:
    if not len(voxels):
        return []
    seeds = voxels[voxel_representatives(voxels, search.seed_spacing_mm)]
    votes = collect_votes(cloud, seeds, bundle, search.turn_step)
    return consensus(votes, search.seed_spacing_mm, bundle.calibration.acceptance.negligible_support)


def _scout(
    cloud: KDTree, seeds: Floats, bundle: Bundle, search: _Search, enough_support: float
) -> tuple[list[Candidate], Floats]:
    """A sparse first pass: the faces that it is sure of, and the voxels worth a closer look."""
    voxels, spacing_mm = cloud.data, search.seed_spacing_mm
    votes = collect_votes(cloud, seeds, bundle, search.turn_step)
    candidates = consensus(votes, spacing_mm, bundle.calibration.acceptance.negligible_support)
    sure = [candidate for candidate in candidates if candidate.support > enough_support]

    doubts_mm = votes.doubt_mm
    for candidate in sure:
        doubts_mm[lengths(move(candidate.upright_from_cloud, votes.seeds)) < _SURE_HEAD_RADIUS_MM] = np.inf
    count = np.clip(np.sum(doubts_mm < _PROMISING_DOUBT_MM), 0 if sure else _FEWEST_PROMISING, _MOST_PROMISING)
    return sure, voxels[is_near_any(voxels, votes.seeds[np.argsort(doubts_mm)[:count]], _PROMISING_RADIUS_MM)]
