"""The result of a registration."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move
from canthus.landmarks import MID_HEAD_MM
from canthus.registration.bound import bound95_mm, pose_covariance
from canthus.registration.evidence import Evidence
from canthus.registration.icp import Alignment
from canthus.registration.probes import Probes
from canthus.registration.side import Side
from canthus.registration.verdict import objections


@dataclass(frozen=True, eq=False, repr=False)
class Registration:
    moving: Side
    fixed: Side
    probes: Probes
    alignment: Alignment
    evidence: Evidence
    doubts: tuple[str, ...] = ()
    """Reasons against it that lie in the inputs, whatever the evidence."""
    followed: bool = False
    """True when a `Reference` carried the last pose forward, and did not find the face afresh."""

    @cached_property
    def matrix(self) -> Floats:
        """(4, 4), from the moving scan's own coordinates to the fixed scan's, with any change of unit."""
        return self.fixed.scan_from_local @ self.alignment.fixed_from_moving @ self.moving.local_from_scan

    @cached_property
    def reasons(self) -> list[str]:
        """Why the registration is not trusted, in plain words. Empty when it is."""
        return [*self.doubts, *objections(self.evidence, self.alignment.noise_mm, self.mid_head_bound95_mm)]

    @property
    def trusted(self) -> bool:
        return not self.reasons

    @property
    def mid_head_bound95_mm(self) -> float:
        """At 70 mm behind the face; with no face on either side, amid the moving landmarks."""
        if self.fixed.face:
            return self._local_bound95_mm(MID_HEAD_MM)
        return self._local_bound95_mm(move(self.alignment.fixed_from_moving, MID_HEAD_MM * bool(self.moving.face)))

    def error_bound95_mm(self, target: ArrayLike) -> float:
        """How far out a point may be, 95 % of the time, if the registration is trusted.

        `target` is (3,), in the fixed scan's own coordinates.
        """
        return self._local_bound95_mm(move(self.fixed.local_from_scan, np.asarray(target, float)))

    def _local_bound95_mm(self, target_mm: Floats) -> float:
        return bound95_mm(pose_covariance(self.probes, self.alignment, self.evidence), target_mm)

    def __repr__(self) -> str:
        verdict = "trusted" if self.trusted else "NOT TRUSTED"
        heading = f"Registration of {self.moving.scan.name} to {self.fixed.scan.name}: {verdict}"
        figures = f"residual {self.evidence.rms_mm:.2f} mm over {self.evidence.overlap_mm2 / 100:.0f} cm2"
        return "\n".join(
            [heading, *self.reasons, figures, np.array2string(self.matrix, precision=5, suppress_small=True)]
        )
