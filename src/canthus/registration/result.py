"""The result of a registration."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move
from canthus.landmarks import MID_HEAD_MM
from canthus.registration.bound import Uncertainty, followed_covariance_mm2, radius95_mm
from canthus.registration.evidence import Evidence
from canthus.registration.icp import Alignment
from canthus.registration.judged import Judged
from canthus.registration.request import Request
from canthus.registration.side import Side
from canthus.registration.verdict import objections


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Registration(Judged):
    moving: Side
    fixed: Side
    request: Request
    fixed_from_moving: Floats
    """Between the two sides' local frames."""
    evidence: Evidence
    uncertainty: Uncertainty
    """For a followed frame, that of the registration that it follows."""
    following: Alignment | None = None
    """A followed frame's own fit."""
    doubts: tuple[str, ...] = ()
    """Reasons against it that lie in the inputs, whatever the evidence."""

    @property
    def followed(self) -> bool:
        """True when a `Reference` carried the last pose forward, and did not find the face afresh."""
        return self.following is not None

    @cached_property
    def matrix(self) -> Floats:
        """(4, 4), from the moving scan's own coordinates to the fixed scan's, with any change of unit."""
        return self.fixed.scan_from_local @ self.fixed_from_moving @ self.moving.local_from_scan

    @cached_property
    def objections(self) -> list[str]:
        return [*self.doubts, *objections(self.evidence, self.mid_head_bound95_mm, self.fixed.calibration.verdict)]

    @cached_property
    def mid_head_bound95_mm(self) -> float:
        """At 70 mm behind the face; with no face on either side, amid the moving landmarks."""
        probes, pose = self.uncertainty.probes, self.uncertainty.alignment.fixed_from_moving
        centre_mm = MID_HEAD_MM if probes.face else np.zeros(3)
        return self._local_bound95_mm(move(pose @ np.linalg.inv(probes.upright_from_moving), centre_mm))

    def error_bound95_mm(self, target: ArrayLike) -> float:
        """How far out a point may be, 95 % of the time, if the registration is trusted.

        `target` is (3,), in the fixed scan's own coordinates.
        """
        return self._local_bound95_mm(move(self.fixed.local_from_scan, np.asarray(target, float)))

    def _local_bound95_mm(self, target_mm: Floats) -> float:
        mean_mm, covariance_mm2 = self.uncertainty.error_at(target_mm)
        if self.following:
            covariance_mm2 = covariance_mm2 + followed_covariance_mm2(
                self.following, target_mm, self.uncertainty.factors
            )
        return radius95_mm(mean_mm, covariance_mm2)

    def __repr__(self) -> str:
        verdict = "trusted" if self.trusted else "NOT TRUSTED"
        heading = f"Registration of {self.moving.scan.name} to {self.fixed.scan.name}: {verdict}"
        figures = f"residual {self.evidence.rms_mm:.2f} mm over {self.evidence.overlap_mm2 / 100:.0f} cm2"
        return "\n".join(
            [heading, *self.reasons, figures, np.array2string(self.matrix, precision=5, suppress_small=True)]
        )
