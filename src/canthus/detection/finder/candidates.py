"""Choose where in a cloud to collect votes: sparsely over a large scene, and closely where a face may be."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from canthus.detection.bundle.loading import Bundle
from canthus.detection.finder.consensus import NEGLIGIBLE_SUPPORT, Candidate, consensus
from canthus.detection.finder.votes import collect_votes
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move
from canthus.geometry.sampling import grid_cells, voxel_means, voxel_representatives


class _Search(NamedTuple):
    seed_spacing_mm: float
    turn_step: int
    """In sectors. The network is trained to accept a turn that is one sector off, so 2 misses nothing."""


# Set by trial on generated scenes, for speed at no loss of faces.
_SCOUTING = _Search(seed_spacing_mm=46.0, turn_step=2)
_USUAL = _Search(seed_spacing_mm=17.0, turn_step=2)
_CAREFUL = _Search(seed_spacing_mm=12.0, turn_step=1)
_MOST_SEEDS_WITHOUT_SCOUTING = 260
_DOUBTFUL_SUPPORT = 45.0  # a best candidate with less is searched for again, carefully
_SURE_SUPPORT = 100.0  # a scouted candidate with more needs no closer look
_FEWEST_SCOUTED_VOXELS = 20  # in a scout's cell; a sparser part of a room is too far away to show a face
_SURE_HEAD_RADIUS_MM = 150.0
_PROMISING_DOUBT_MM = 12.0
_PROMISING_RADIUS_MM = 45.0
_FEWEST_PROMISING, _MOST_PROMISING = 6, 40


def find_candidates(points_mm: Floats, bundle: Bundle) -> list[Candidate]:
    """Poses that might be faces, the best supported first."""
    voxels = voxel_means(points_mm, bundle.manifest.patches.voxel_mm)
    cloud = KDTree(voxels, leafsize=32, balanced_tree=False, compact_nodes=False)
    sure: list[Candidate] = []
    if grid_cells(voxels, _USUAL.seed_spacing_mm).max() > _MOST_SEEDS_WITHOUT_SCOUTING:
        sure, voxels = _scout(cloud, bundle)
    others = _search_among(voxels, cloud, bundle, _USUAL)
    best_support = max((candidate.support for candidate in sure + others), default=0)
    if NEGLIGIBLE_SUPPORT < best_support < _DOUBTFUL_SUPPORT:
        others = _search_among(voxels, cloud, bundle, _CAREFUL)
    return sorted(sure + others, key=lambda candidate: -candidate.support)


def _search_among(voxels: Floats, cloud: KDTree, bundle: Bundle, search: _Search) -> list[Candidate]:
    if not len(voxels):
        return []
    seeds = voxels[voxel_representatives(voxels, search.seed_spacing_mm)]
    return consensus(collect_votes(cloud, seeds, bundle, search.turn_step), search.seed_spacing_mm)


def _scout(cloud: KDTree, bundle: Bundle) -> tuple[list[Candidate], Floats]:
    """A sparse first pass over a large scene: the faces that it is sure of, and the voxels worth a closer look."""
    voxels, spacing_mm = cloud.data, _SCOUTING.seed_spacing_mm
    is_dense = np.bincount(grid_cells(voxels, spacing_mm)) >= _FEWEST_SCOUTED_VOXELS
    seeds = voxels[voxel_representatives(voxels, spacing_mm)[is_dense]]
    votes = collect_votes(cloud, seeds, bundle, _SCOUTING.turn_step)
    sure = [candidate for candidate in consensus(votes, spacing_mm) if candidate.support > _SURE_SUPPORT]

    doubts_mm = votes.doubt_mm
    for candidate in sure:
        doubts_mm[lengths(move(candidate.upright_from_cloud, votes.seeds)) < _SURE_HEAD_RADIUS_MM] = np.inf
    count = np.clip(np.sum(doubts_mm < _PROMISING_DOUBT_MM), 0 if sure else _FEWEST_PROMISING, _MOST_PROMISING)
    promising = KDTree(votes.seeds[np.argsort(doubts_mm)[:count]])
    is_near_promising = np.isfinite(promising.query(voxels, distance_upper_bound=_PROMISING_RADIUS_MM)[0])
    return sure, voxels[is_near_promising]
