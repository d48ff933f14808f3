"""Find where faces are and which way they look: patches vote for a pose, and agreeing votes make a candidate."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from canthus.arrays import Floats
from canthus.detection.bundle import Bundle
from canthus.detection.patches import describe, turned_axes, turned_maps
from canthus.errors import UsageError
from canthus.geometry.rigid import lengths, move, normalised, procrustes, rigid
from canthus.geometry.sampling import voxel_means, voxel_representatives

_SEEDS_AT_ONCE = 128
_FEW_SEEDS = 400  # with more, a sparser pass first picks the places worth a close look
_SPARSE_SPACING_FACTOR = 2.4
_PROMISING_PLACES = 40
_PROMISING_REACH_MM = 70.0
_FLAT_HEIGHT = 0.08
_FEWEST_CELLS = 12
_LEAST_CONFIDENCE = 0.1
_HYPOTHESES = 64
_CANDIDATES = 8
_NEGLIGIBLE_SUPPORT = 8.0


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
        """Each vote's confidence, discounted as its position and its direction stray from the pose."""
        misses = lengths(move(upright_from_cloud, self.seeds) - self.positions_mm) / (slack_mm + 0.5 * self.spread_mm)
        cosines = (self.rotations.reshape(-1, 9) @ upright_from_cloud[:3, :3].ravel() - 1) / 2
        agreement: Floats = self.confidence * np.exp(-0.5 * misses**2 + 6 * (cosines - 1))
        return agreement


def find_candidates(points_mm: Floats, bundle: Bundle) -> list[Candidate]:
    """Poses that might be faces, the best supported first."""
    settings = bundle.manifest.patches
    cloud = KDTree(voxel_means(points_mm, settings.voxel_mm), balanced_tree=False)
    seeds = cloud.data[voxel_representatives(cloud.data, settings.seed_spacing_mm)]
    if len(seeds) > _FEW_SEEDS:
        scouts = _vote(
            cloud, seeds[voxel_representatives(seeds, _SPARSE_SPACING_FACTOR * settings.seed_spacing_mm)], bundle
        )
        promising = scouts.seeds[np.argsort(scouts.spread_mm / scouts.confidence)[:_PROMISING_PLACES]]
        seeds = seeds[KDTree(promising).query(seeds)[0] < _PROMISING_REACH_MM]
    return consensus(_vote(cloud, seeds, bundle))


def _vote(cloud: KDTree, seeds: Floats, bundle: Bundle) -> Votes:
    """The confident votes among these seeds, each from its patch's most face-like turn."""
    settings = bundle.manifest.patches
    batches = [Votes(np.empty((0, 3)), np.empty(0), np.empty((0, 3)), np.empty(0), np.empty((0, 3, 3)))]
    for start in range(0, len(seeds), _SEEDS_AT_ONCE):
        patches = describe(cloud, seeds[start : start + _SEEDS_AT_ONCE], settings)
        cells = patches.maps[:, 1].sum(axis=(1, 2))
        relief = np.sqrt(np.square(patches.maps[:, 0]).sum(axis=(1, 2)) / cells)
        shaped = np.flatnonzero((cells >= _FEWEST_CELLS) & (relief > _FLAT_HEIGHT))
        if not len(shaped):
            continue
        turns = np.tile(np.arange(2 * settings.sectors), (len(shaped), 1))
        logits, *outputs = bundle.finder(turned_maps(patches.maps[shaped], turns).reshape(turns.size, -1))
        best_turns = logits.reshape(turns.shape).argmax(axis=1)
        rows = np.arange(len(shaped)) * turns.shape[1] + best_turns
        positions_mm, spread_mm, directions = (output[rows] for output in outputs)
        up, forward = (directions @ turned_axes(patches.axes[shaped], best_turns, settings.sectors)).swapaxes(0, 1)
        left, forward = normalised(np.cross(up, forward)), normalised(forward)
        rotations = np.stack([left, np.cross(forward, left), forward], axis=1)
        votes = Votes(patches.seeds[shaped], expit(logits[rows]), positions_mm, spread_mm, rotations)
        batches.append(Votes(*(array[votes.confidence > _LEAST_CONFIDENCE] for array in votes)))
    return Votes(*map(np.concatenate, zip(*batches, strict=True)))


def consensus(votes: Votes) -> list[Candidate]:
    """Take the pose that most votes agree with, refine it, set those votes aside, and repeat."""
    candidates: list[Candidate] = []
    while votes.confidence.sum() >= _NEGLIGIBLE_SUPPORT and len(candidates) < _CANDIDATES:
        surest = np.argsort(votes.spread_mm / votes.confidence)[:_HYPOTHESES]
        poses = [rigid(votes.rotations[i], votes.positions_mm[i] - votes.rotations[i] @ votes.seeds[i]) for i in surest]
        pose = max(poses, key=lambda pose: float(votes.agreement(pose, 14.0).sum()))
        try:
            for slack_mm in (14.0, 10.0, 7.0, 7.0):
                pose = procrustes(votes.seeds, votes.positions_mm, votes.agreement(pose, slack_mm) / votes.spread_mm**2)
        except UsageError:
            break
        candidates.append(Candidate(pose, float(votes.agreement(pose, 7.0).sum())))
        unexplained = votes.agreement(pose, 14.0) < 0.1 * votes.confidence
        if unexplained.all() or candidates[-1].support < _NEGLIGIBLE_SUPPORT:
            break
        votes = Votes(*(array[unexplained] for array in votes))
    return sorted(candidates, key=lambda candidate: -candidate.support)
