"""Ask the finder network about patches of a cloud. Each confident answer is a vote for the pose of a face."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from canthus.detection.finder.patches import Patches, describe, turned_axes, turned_maps
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.rigid import lengths, normalised
from canthus.model.loading import Bundle
from canthus.system.cores import in_halves

# Set by trial on generated scenes. Heights are in the unit of the patches' maps, which is 12 mm.
_SEEDS_AT_ONCE = 28  # keeps a batch's maps in the processor's cache, and shares the work evenly between two cores
_FEWEST_CELLS = 12  # of a map's 128; a patch with fewer is not shown to the network
_FLAT_RMS_HEIGHT = 0.08  # flatter than this is a wall or a table
_DOMED_HEIGHT = 0.3  # of a patch's middle over its rim; past this, the convex side must be the outside
_LEAST_CONFIDENCE = 0.1
_TURN_CONCENTRATION = 6.0  # a vote's agreement with a pose halves when their rotations are 28 degrees apart


class Votes(NamedTuple):
    seeds: Floats
    """(S, 3): the centres of the patches, in the cloud."""
    confidence: Floats
    """(S,): the probability that the patch is part of a face."""
    positions_mm: Floats
    """(S, 3): where the network places each seed in the face's upright frame."""
    sigma_mm: Floats
    """(S,): the network's estimate of that position's error."""
    rotations: Floats
    """(S, 3, 3): upright from cloud."""

    @property
    def doubt_mm(self) -> Floats:
        """Lowest for the most useful votes."""
        return self.sigma_mm / self.confidence

    def where(self, keep: Mask) -> "Votes":
        return Votes(*(array[keep] for array in self))

    def poses(self, indices: Indices) -> Floats:
        """(N, 4, 4): the upright from cloud that each of these votes implies."""
        poses = np.tile(np.eye(4), (len(indices), 1, 1))
        poses[:, :3, :3] = rotations = self.rotations[indices]
        poses[:, :3, 3] = self.positions_mm[indices] - np.einsum("nij,nj->ni", rotations, self.seeds[indices])
        return poses

    def agreement(self, upright_from_cloud: Floats, slack_mm: float) -> Floats:
        """(..., S): each vote's confidence, discounted by how far it lies from each (..., 4, 4) pose.

        The discount is a Gaussian of the distance, widened by `slack_mm`, times a von Mises function of the angle.
        """
        rotations, shifts = upright_from_cloud[..., :3, :3], upright_from_cloud[..., None, :3, 3]
        misses_mm = lengths(self.seeds @ rotations.swapaxes(-1, -2) + shifts - self.positions_mm)
        misses = misses_mm / (slack_mm + self.sigma_mm / 2)
        # The angle between rotations A and B has the cosine (trace(A B^T) - 1) / 2.
        traces = rotations.reshape(*rotations.shape[:-2], 9) @ self.rotations.reshape(-1, 9).T
        cosines = (traces - 1) / 2
        agreement: Floats = self.confidence * np.exp(-0.5 * misses**2 + _TURN_CONCENTRATION * (cosines - 1))
        return agreement


_NO_VOTES = Votes(
    seeds=np.empty((0, 3)),
    confidence=np.empty(0),
    positions_mm=np.empty((0, 3)),
    sigma_mm=np.empty(0),
    rotations=np.empty((0, 3, 3)),
)


def collect_votes(cloud: KDTree, seeds: Floats, bundle: Bundle, turn_step: int) -> Votes:
    """The confident votes of the patches at these seeds. Each patch is tried at every `turn_step`-th sector."""
    if len(seeds) > _SEEDS_AT_ONCE:
        halves = in_halves(lambda rows: collect_votes(cloud, seeds[rows], bundle, turn_step), len(seeds))
        return Votes(*map(np.concatenate, zip(*halves, strict=True)))
    if not len(seeds):
        return _NO_VOTES
    votes = _vote_with_best_turns(describe(cloud, seeds, bundle.manifest.patches), bundle, turn_step)
    return votes.where(votes.confidence > _LEAST_CONFIDENCE)


def _vote_with_best_turns(patches: Patches, bundle: Bundle, turn_step: int) -> Votes:
    """One vote for each patch that is worth trying, from the side and turn in which it looks most like a face."""
    sectors = bundle.manifest.patches.sectors
    tried_patches, tried_sides = _sides_to_try(patches)
    if not len(tried_patches):
        return _NO_VOTES
    turns = tried_sides[:, None] * sectors + np.arange(0, sectors, turn_step)
    maps = turned_maps(patches.maps[tried_patches], turns).reshape(turns.size, -1)
    logits, positions_mm, sigma_mm, directions = bundle.finder(maps)

    patch_of_row = tried_patches.repeat(turns.shape[1])
    by_patch_then_logit = np.lexsort([-logits, patch_of_row])
    voters, first_rows = np.unique(patch_of_row[by_patch_then_logit], return_index=True)
    best = by_patch_then_logit[first_rows]

    # The network gives the face's up and forward in the turned patch's axes.
    axes = turned_axes(patches.axes[voters], turns.ravel()[best], sectors)
    up, forward = (directions[best] @ axes).swapaxes(0, 1)
    left, forward = normalised(np.cross(up, forward)), normalised(forward)
    return Votes(
        seeds=patches.seeds[voters],
        confidence=expit(logits[best]),
        positions_mm=positions_mm[best],
        sigma_mm=sigma_mm[best],
        rotations=np.stack([left, np.cross(forward, left), forward], axis=1),
    )


def _sides_to_try(patches: Patches) -> tuple[Indices, Indices]:
    """Pairs of a patch and a side of it (0 or 1) that might be the outside of a face.

    A flat or nearly empty patch has none. A head bulges outward, so a clearly domed patch has only one.
    """
    heights, is_filled = patches.maps.swapaxes(0, 1)

    def mean_height(rings: slice) -> Floats:
        mean: Floats = heights[:, rings].sum(axis=(1, 2)) / np.maximum(is_filled[:, rings].sum(axis=(1, 2)), 1)
        return mean

    cells = is_filled.sum(axis=(1, 2))
    is_shaped = (cells >= _FEWEST_CELLS) & (np.square(heights).sum(axis=(1, 2)) > _FLAT_RMS_HEIGHT**2 * cells)
    middle_ring = heights.shape[1] // 2
    bulge = mean_height(slice(middle_ring)) - mean_height(slice(middle_ring, None))
    bulge_by_side = np.column_stack([bulge, -bulge])
    tried_patches, tried_sides = np.nonzero(is_shaped[:, None] & (bulge_by_side > -_DOMED_HEIGHT))
    return tried_patches, tried_sides
