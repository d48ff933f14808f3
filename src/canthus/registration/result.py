"""The result of a registration."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move
from canthus.io.transforms.transform import Transform
from canthus.registration import advice
from canthus.registration.bound import Uncertainty, own_radius95_mm
from canthus.registration.evidence import Evidence
from canthus.registration.icp import Alignment
from canthus.registration.judged import Judged
from canthus.registration.pair import Pair
from canthus.registration.request import Request
from canthus.registration.side import Side
from canthus.registration.targets import check_targets
from canthus.registration.verdict import objections, remarks


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Registration(Judged):
    """The rigid motion from one scan to another, with the verdict on it and its error bound."""

    default_tolerance_mm = 2.5

    moving: Side
    fixed: Side
    request: Request
    fixed_from_moving: Floats
    """The pose between the two sides' local frames, in millimetres. Users want `matrix`."""
    evidence: Evidence
    """The residual, the overlap, and the other measures that the verdict rests on."""
    pair: Pair
    """The two sides in the order in which they were fitted."""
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

    @property
    def transform(self) -> Transform:
        """The matrix with both scans' units and spaces, as it is saved and applied."""
        return Transform(self.matrix, self.moving.frame, self.fixed.frame, self.trusted)

    @cached_property
    def objections(self) -> list[str]:
        limits, more_skin = self.pair.calibration.verdict, partial(advice.more_skin, self.uncertainty.fitted)
        return [*self.doubts, *objections(self.evidence, limits, more_skin, same_person=self.same_person)]

    @property
    def notes(self) -> list[str]:
        return [*self.moving.notes("moving"), *self.fixed.notes("fixed"), *self.remarks]

    @property
    def remarks(self) -> list[str]:
        """The notes on the verdict itself."""
        if self.objections:
            return []
        return list(remarks(self.evidence, self.pair.calibration.verdict, same_person=self.same_person))

    @cached_property
    def mid_head_bound95_mm(self) -> float:
        """The 95 % bound at 70 mm behind the face; with no face on either side, amid the landmarks."""
        return self.uncertainty.bound95_mm(self._own_radius95_mm(self.uncertainty.fitted.mid_head_mm))

    def error_bound95_mm(self, target: ArrayLike) -> float:
        """How far out a point may be, 95 % of the time, if there are no `objections`.

        `target` is (3,), in the fixed scan's own coordinates. One far outside the head raises a `UsageError`.
        """
        point = np.asarray(target, float)
        check_targets({str(point): point}, self.fixed)
        target_mm = move(self.fixed.local_from_scan, point)
        if self.pair.is_reversed:
            target_mm = move(np.linalg.inv(self.fixed_from_moving), target_mm)
        return self.uncertainty.bound95_mm(self._own_radius95_mm(target_mm))

    def to_narrow_the_bound(self) -> str:
        fitted = self.uncertainty.fitted
        return advice.to_narrow_the_bound(fitted, self.uncertainty.parts_mm2(self._own_radius95_mm(fitted.mid_head_mm)))

    def _own_radius95_mm(self, target_mm: Floats) -> float:
        return own_radius95_mm(self.uncertainty.fitted, target_mm, self.following)

    def __repr__(self) -> str:
        verdict = "trusted" if self.trusted else "NOT TRUSTED"
        heading = f"Registration of {self.moving.scan.name} to {self.fixed.scan.name}: {verdict}"
        figures = f"residual {self.evidence.rms_mm:.2f} mm over {self.evidence.overlap_mm2 / 100:.0f} cm2"
        return "\n".join(
            [
                heading,
                *self.reasons,
                *self.notes,
                figures,
                np.array2string(self.matrix, precision=5, suppress_small=True),
            ]
        )
