"""The landmarks that two sides share. They give ICP its start, and stay in it as a weak pull."""

from typing import NamedTuple

import numpy as np

from canthus.errors import UsageError
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move, procrustes
from canthus.landmarks import CLASSIC
from canthus.registration.side import Side

_DAMPING_SIGMA_MM = 30.0  # far weaker than any surface, yet enough to keep a step finite


class Anchors(NamedTuple):
    moving_mm: Floats
    fixed_mm: Floats
    sigmas_mm: Floats

    def best_pose(self) -> Floats:
        """Fixed from moving, by Procrustes with each pair weighted by its inverse variance."""
        return procrustes(self.moving_mm, self.fixed_mm, self.sigmas_mm**-2.0)


def shared_anchors(moving: Side, fixed: Side) -> Anchors:
    names = [name for name in moving.landmarks_mm if name in fixed.landmarks_mm]
    if len(names) < 3:
        raise UsageError(
            f"the two sides share {len(names)} landmark names, and need three; "
            f"moving has {', '.join(moving.landmarks_mm)}; fixed has {', '.join(fixed.landmarks_mm)}"
        )
    return paired_anchors(moving, fixed, {name: name for name in names})


def paired_anchors(moving: Side, fixed: Side, fixed_names: dict[str, str]) -> Anchors:
    """Each of the moving side's landmarks with the fixed one that `fixed_names` gives it."""
    if moving.face and fixed.face:  # more points of the same two fits would add weight, and no knowledge
        fixed_names = {name: twin for name, twin in fixed_names.items() if name in CLASSIC}
    return Anchors(
        moving_mm=np.array([moving.landmarks_mm[name] for name in fixed_names]),
        fixed_mm=np.array([fixed.landmarks_mm[twin] for twin in fixed_names.values()]),
        sigmas_mm=np.array([np.hypot(moving.sigmas_mm[a], fixed.sigmas_mm[b]) for a, b in fixed_names.items()]),
    )


def damping_anchors(fixed: Side, fixed_from_moving: Floats) -> Anchors:
    """Return anchors for a pose that no landmarks vouch for. They only hold it loosely where it starts."""
    fixed_mm = np.array(list(fixed.landmarks_mm.values()))
    moving_mm = move(np.linalg.inv(fixed_from_moving), fixed_mm)
    return Anchors(moving_mm, fixed_mm, np.full(len(fixed_mm), _DAMPING_SIGMA_MM))
