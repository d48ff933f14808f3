"""Find where faces are and which way they look: patches vote for a pose, and agreeing votes make a candidate."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from canthus.detection.bundle.loading import Bundle
from canthus.detection.finder.patches import describe, turned_axes, turned_maps
from canthus.errors import UsageError
from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.rigid import lengths, move, normalised, procrustes, rigid
from canthus.geometry.sampling import grid_cells, voxel_means, voxel_representatives

_SEED_SPACING_MM = 17.0
_SUPPORT_PATCH_MM = 14.0  # support counts patches of this size, however the seeds are spaced
_TURN_STEP = 2  # the network is trained to accept a turn that is up to a sector off
_WEAK_SUPPORT = 45.0  # a doubtful face gets a second look, with closer seeds and every turn
_CAREFUL_SPACING_MM = 12.0
_SEEDS_AT_ONCE = 128
_FEW_SEEDS = 260  # with more, scouts first pick the places worth a close look
_SCOUT_SPACING_MM = 46.0
_FEWEST_SCOUT_VOXELS = 20
_SURE_SUPPORT = 100.0
_ONE_HEAD_MM = 150.0
_FEWEST_PROMISING, _MOST_PROMISING = 6, 40
_PROMISING_SPREAD_MM = 12.0  # a scout's own estimate of its error, over its confidence
_PROMISING_REACH_MM = 45.0
_FLAT_HEIGHT = 0.08
_DOMED_HEIGHT = 0.3
_FEWEST_CELLS = 12
_LEAST_CONFIDENCE = 0.1
_HYPOTHESES = 48
_CANDIDATES = 8
_NEGLIGIBLE_SUPPORT = 10.0


class Candidate(NamedTuple):
    upright_from_cloud: Floats
    support: float
    """About the number of patches that agree on this pose. A whole face has over 100."""


class Votes(NamedTuple):
    seeds: Floats
    confidence: Floats
    positions_mm: Floats
    """Where each seed claims to lie in the upright frame."""
    spread_mm: Floats
    rotations: Floats
    """(S, 3, 3): upright from cloud."""

    def agreement(self, upright_from_cloud: Floats, slack_mm: float) -> Floats:
        """Each vote's confidence, discounted as its position and direction stray from each (..., 4, 4) pose."""
        turns, shifts = upright_from_cloud[..., :3, :3], upright_from_cloud[..., None, :3, 3]
        misses = lengths(self.seeds @ turns.swapaxes(-1, -2) + shifts - self.positions_mm) / (
            slack_mm + self.spread_mm / 2
        )
        cosines = (turns.reshape(*turns.shape[:-2], 9) @ self.rotations.reshape(-1, 9).T - 1) / 2
        agreement: Floats = self.confidence * np.exp(-0.5 * misses**2 + 6 * (cosines - 1))
        return agreement


def find_candidates(points_mm: Floats, bundle: Bundle) -> list[Candidate]:
    """Poses that might be faces, the best supported first."""
    voxels = voxel_means(points_mm, bundle.manifest.patches.voxel_mm)
    cloud = KDTree(voxels, leafsize=32, balanced_tree=False, compact_nodes=False)
    candidates: list[Candidate] = []
    if grid_cells(voxels, _SEED_SPACING_MM).max() > _FEW_SEEDS:
        candidates, voxels = _scout(cloud, bundle)
    looked = _look(cloud, voxels, bundle, _SEED_SPACING_MM, _TURN_STEP)
    if _NEGLIGIBLE_SUPPORT < max((candidate.support for candidate in candidates + looked), default=0) < _WEAK_SUPPORT:
        looked = _look(cloud, voxels, bundle, _CAREFUL_SPACING_MM, 1)
    return sorted(candidates + looked, key=lambda candidate: -candidate.support)


def _look(cloud: KDTree, voxels: Floats, bundle: Bundle, spacing_mm: float, turn_step: int) -> list[Candidate]:
    seeds = voxels[voxel_representatives(voxels, spacing_mm)] if len(voxels) else voxels
    return consensus(_vote(cloud, seeds, bundle, turn_step), spacing_mm)


def _scout(cloud: KDTree, bundle: Bundle) -> tuple[list[Candidate], Floats]:
    """A sparse first pass over a large scene: the faces that it is sure of, and the points worth a closer look."""
    voxels = cloud.data
    # Most of a room is too far, and so too sparse, to show a face.
    is_dense = np.bincount(grid_cells(voxels, _SCOUT_SPACING_MM)) >= _FEWEST_SCOUT_VOXELS
    scouts = _vote(cloud, voxels[voxel_representatives(voxels, _SCOUT_SPACING_MM)[is_dense]], bundle)
    sure = [candidate for candidate in consensus(scouts, _SCOUT_SPACING_MM) if candidate.support > _SURE_SUPPORT]
    doubts_mm = scouts.spread_mm / scouts.confidence
    for candidate in sure:
        doubts_mm[lengths(move(candidate.upright_from_cloud, scouts.seeds)) < _ONE_HEAD_MM] = np.inf
    count = np.clip(np.sum(doubts_mm < _PROMISING_SPREAD_MM), 0 if sure else _FEWEST_PROMISING, _MOST_PROMISING)
    promising = KDTree(scouts.seeds[np.argsort(doubts_mm)[:count]])
    return sure, voxels[np.isfinite(promising.query(voxels, distance_upper_bound=_PROMISING_REACH_MM)[0])]


def _sides_to_try(maps: Floats) -> tuple[Indices, Indices]:
    """Pairs of a patch and a side of it (0 or 1) that might be the outside of a face.

    A flat or nearly empty patch has none. A head bulges outward, so a clearly domed patch has only one.
    """
    heights, cells, inner_rings = maps[:, 0], maps[:, 1], maps.shape[2] // 2
    count = cells.sum(axis=(1, 2))
    is_shaped = (count >= _FEWEST_CELLS) & (np.square(heights).sum(axis=(1, 2)) > _FLAT_HEIGHT**2 * count)
    inner, outer = (
        heights[:, rings].sum(axis=(1, 2)) / np.maximum(cells[:, rings].sum(axis=(1, 2)), 1)
        for rings in (slice(inner_rings), slice(inner_rings, None))
    )
    patches, sides = np.nonzero(is_shaped[:, None] & (np.outer(inner - outer, [1, -1]) > -_DOMED_HEIGHT))
    return patches, sides


def _vote(cloud: KDTree, seeds: Floats, bundle: Bundle, turn_step: int = _TURN_STEP) -> Votes:
    """The confident votes among these seeds, each from its patch's most face-like turn."""
    settings = bundle.manifest.patches
    batches = [Votes(np.empty((0, 3)), np.empty(0), np.empty((0, 3)), np.empty(0), np.empty((0, 3, 3)))]
    for start in range(0, len(seeds), _SEEDS_AT_ONCE):
        patches = describe(cloud, seeds[start : start + _SEEDS_AT_ONCE], settings)
        shaped, sides = _sides_to_try(patches.maps)
        if not len(shaped):
            continue
        turns = sides[:, None] * settings.sectors + np.arange(0, settings.sectors, turn_step)
        logits, *outputs = bundle.finder(turned_maps(patches.maps[shaped], turns).reshape(turns.size, -1))
        order = np.lexsort([-logits, shaped.repeat(turns.shape[1])])
        shaped, firsts = np.unique(shaped.repeat(turns.shape[1])[order], return_index=True)
        rows = order[firsts]
        best_turns = turns.ravel()[rows]
        positions_mm, spread_mm, directions = (output[rows] for output in outputs)
        up, forward = (directions @ turned_axes(patches.axes[shaped], best_turns, settings.sectors)).swapaxes(0, 1)
        left, forward = normalised(np.cross(up, forward)), normalised(forward)
        rotations = np.stack([left, np.cross(forward, left), forward], axis=1)
        votes = Votes(patches.seeds[shaped], expit(logits[rows]), positions_mm, spread_mm, rotations)
        batches.append(Votes(*(array[votes.confidence > _LEAST_CONFIDENCE] for array in votes)))
    return Votes(*map(np.concatenate, zip(*batches, strict=True)))


def consensus(votes: Votes, spacing_mm: float) -> list[Candidate]:
    """Take the pose that most votes agree with, refine it, set those votes aside, and repeat."""
    support_per_vote = (spacing_mm / _SUPPORT_PATCH_MM) ** 2
    candidates: list[Candidate] = []
    while support_per_vote * votes.confidence.sum() >= _NEGLIGIBLE_SUPPORT and len(candidates) < _CANDIDATES:
        surest = np.argsort(votes.spread_mm / votes.confidence)[:_HYPOTHESES]
        poses = [rigid(votes.rotations[i], votes.positions_mm[i] - votes.rotations[i] @ votes.seeds[i]) for i in surest]
        pose = poses[votes.agreement(np.array(poses), 14.0).sum(axis=1).argmax()]
        try:
            for slack_mm in (14.0, 9.0, 7.0):
                pose = procrustes(votes.seeds, votes.positions_mm, votes.agreement(pose, slack_mm) / votes.spread_mm**2)
        except UsageError:
            break
        candidates.append(Candidate(pose, support_per_vote * float(votes.agreement(pose, 7.0).sum())))
        unexplained = votes.agreement(pose, 14.0) < 0.1 * votes.confidence
        if unexplained.all() or candidates[-1].support < _NEGLIGIBLE_SUPPORT:
            break
        votes = Votes(*(array[unexplained] for array in votes))
    return candidates
