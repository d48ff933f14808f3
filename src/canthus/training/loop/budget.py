"""When training ends, and how the learning rate gets there."""

from dataclasses import dataclass
from typing import NamedTuple

_WARM_UP_STEPS = 100


class Spent(NamedTuple):
    steps: int = 0
    core_seconds: float = 0.0
    """Processor time of all threads and processes, making the samples included."""


@dataclass(frozen=True)
class Steps:
    cycles: tuple[int, ...]
    """Each peaks at half the rate of the one before."""

    def share(self, spent: Spent) -> float:
        return spent.steps / sum(self.cycles)

    def rate_factor(self, spent: Spent) -> float:
        """Return the learning rate's factor: in each cycle, a short warm-up, then a straight decay to nothing."""
        step, steps = spent.steps, self.cycles[0]
        if step >= steps:
            return Steps(self.cycles[1:]).rate_factor(Spent(step - steps)) / 2
        return min((step + 1) / min(_WARM_UP_STEPS, steps / 10 + 1), 1 - step / steps)


@dataclass(frozen=True)
class CoreTime:
    """The same computation for networks of unequal cost. The number of steps then depends on the machine."""

    seconds: float

    def share(self, spent: Spent) -> float:
        return spent.core_seconds / self.seconds

    def rate_factor(self, spent: Spent) -> float:
        share = self.share(spent)
        return min(max((spent.steps + 1) / _WARM_UP_STEPS, 10 * share), 1 - share)


Budget = Steps | CoreTime
