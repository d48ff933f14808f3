"""Group the votes that agree on a pose into candidate faces."""

from typing import NamedTuple

import numpy as np

from canthus.detection.finder.votes import Votes
from canthus.errors import UsageError
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import procrustes

# Set by trial on generated scenes.
_SUPPORT_PATCH_MM = 14.0  # support counts patches of this size, however the seeds are spaced
_STARTING_POSES = 48  # the surest votes, each tried as the pose
_MOST_CANDIDATES = 8
_LOOSE_MM, _MIDDLE_MM, _TIGHT_MM = 14.0, 9.0, 7.0  # how far a vote may miss, as the pose is refined
_EXPLAINED_SHARE = 0.1  # of its confidence: a vote that agrees this much with a candidate is spent


class Candidate(NamedTuple):
    upright_from_cloud: Floats
    support: float
    """About the number of patches that agree on this pose. A whole face has over 100."""


def consensus(votes: Votes, spacing_mm: float, negligible_support: float) -> list[Candidate]:
    """Take the pose that most votes agree with, set those votes aside, and repeat. The seeds are `spacing_mm` apart."""
    support_per_vote = (spacing_mm / _SUPPORT_PATCH_MM) ** 2
    candidates: list[Candidate] = []
    while support_per_vote * votes.confidence.sum() >= negligible_support and len(candidates) < _MOST_CANDIDATES:
        if (pose := _most_agreed_pose(votes)) is None:
            break
        support = support_per_vote * float(votes.agreement(pose, _TIGHT_MM).sum())
        candidates.append(Candidate(pose, support))
        is_unexplained = votes.agreement(pose, _LOOSE_MM) < _EXPLAINED_SHARE * votes.confidence
        if is_unexplained.all() or support < negligible_support:
            break
        votes = votes.where(is_unexplained)
    return candidates


def _most_agreed_pose(votes: Votes) -> Floats | None:
    """The best single vote's pose, refined by reweighted Procrustes. None if too few votes agree to fix a pose."""
    poses = votes.poses(np.argsort(votes.doubt_mm)[:_STARTING_POSES])
    pose: Floats = poses[votes.agreement(poses, _LOOSE_MM).sum(axis=1).argmax()]
    try:
        for slack_mm in (_LOOSE_MM, _MIDDLE_MM, _TIGHT_MM):
            pose = procrustes(votes.seeds, votes.positions_mm, votes.agreement(pose, slack_mm) / votes.sigma_mm**2)
    except UsageError:
        return None
    return pose
