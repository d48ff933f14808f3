"""What every result with a verdict and an error bound offers."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar

from numpy.typing import ArrayLike

from canthus.geometry.arrays import Floats
from canthus.registration.request import Request
from canthus.result import Result


class Judged(Result, ABC):
    request: Request
    default_tolerance_mm: ClassVar[float]

    @property
    @abstractmethod
    def objections(self) -> list[str]:
        """The reasons to doubt that this is one head, the right way round. With none, the bound holds."""

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """What the user should know before relying on this result, in plain words."""

    @property
    @abstractmethod
    def mid_head_bound95_mm(self) -> float: ...

    @abstractmethod
    def error_bound95_mm(self, target: ArrayLike) -> float:
        """How far out a point may be, 95 % of the time, if there are no `objections`."""

    @abstractmethod
    def to_narrow_the_bound(self) -> str:
        """Return the step that would most likely do so, in plain words."""

    @cached_property
    def reasons(self) -> list[str]:
        """Why it is not trusted, in plain words, and what to do next. Empty when it is."""
        return [*self.objections, *self._beyond_tolerance()]

    @property
    def trusted(self) -> bool:
        """Whether it has no objection, and its bound is within the tolerance."""
        return not self.reasons

    @property
    def same_person(self) -> bool:
        """True if the user vouched for the person, so that identity did not count in the verdict."""
        return self.request.same_person

    @property
    def tolerance_mm(self) -> float:
        """The user's, or the default."""
        return self.request.tolerance_mm or self.default_tolerance_mm

    @property
    def targets(self) -> dict[str, Floats]:
        """The user's, by name."""
        return dict(self.request.targets)

    @cached_property
    def target_bounds95_mm(self) -> dict[str, float]:
        """The bound at each of the user's targets, by name."""
        return {name: self.error_bound95_mm(position) for name, position in self.targets.items()}

    def _beyond_tolerance(self) -> list[str]:
        """The user's own tolerance is for their targets, if any. The default is for the middle of the head."""
        at_targets_mm = self.target_bounds95_mm if self.request.tolerance_mm else {}
        reasons = [
            f"The error at {name} may be {bound_mm:.2f} mm, over the tolerance of {self.tolerance_mm:g} mm."
            for name, bound_mm in (at_targets_mm or {"the middle of the head": self.mid_head_bound95_mm}).items()
            if not bound_mm <= self.tolerance_mm
        ]
        if reasons:
            accepting = "" if self.objections else " If that error is acceptable, give a wider --tolerance."
            reasons[0] += f" {self.to_narrow_the_bound()}{accepting}"
        return reasons
