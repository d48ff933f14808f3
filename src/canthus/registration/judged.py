"""What every result with a verdict and an error bound offers."""

from abc import ABC, abstractmethod
from functools import cached_property

from numpy.typing import ArrayLike

from canthus.geometry.arrays import Floats
from canthus.registration.request import Request


class Judged(ABC):
    request: Request

    @property
    @abstractmethod
    def objections(self) -> list[str]:
        """The reasons against it that hold whatever the user's tolerance."""

    @property
    @abstractmethod
    def mid_head_bound95_mm(self) -> float: ...

    @abstractmethod
    def error_bound95_mm(self, target: ArrayLike) -> float:
        """How far out a point may be, 95 % of the time, if the result is trusted."""

    @cached_property
    def reasons(self) -> list[str]:
        """Why it is not trusted, in plain words. Empty when it is."""
        return self.objections or self._beyond_tolerance()

    @property
    def trusted(self) -> bool:
        return not self.reasons

    @property
    def targets(self) -> dict[str, Floats]:
        """The user's, by name."""
        return dict(self.request.targets)

    @cached_property
    def target_bounds95_mm(self) -> dict[str, float]:
        return {name: self.error_bound95_mm(position) for name, position in self.targets.items()}

    def _beyond_tolerance(self) -> list[str]:
        if (tolerance_mm := self.request.tolerance_mm) is None:
            return []
        bounds_mm = self.target_bounds95_mm or {"the middle of the head": self.mid_head_bound95_mm}
        return [
            f"The error at {name} may be {bound_mm:.2f} mm, over the tolerance of {tolerance_mm:g} mm."
            for name, bound_mm in bounds_mm.items()
            if not bound_mm <= tolerance_mm
        ]
