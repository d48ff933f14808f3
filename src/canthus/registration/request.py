"""What the user asks of a registration, beside its two sides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from canthus.errors import UsageError
from canthus.geometry.arrays import Floats


@dataclass(frozen=True, kw_only=True)
class Request:
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    targets: Mapping[str, Floats] = field(default_factory=dict)
    """By name, in the fixed scan's own coordinates."""
    tolerance_mm: float | None = None
    same_person: bool = False
    """The user vouches for that, so identity is not judged."""
    is_one_scanner: bool = False
    """If so, its distortions are taken to be much the same in both scans, unless the pair shows otherwise."""

    def __post_init__(self) -> None:
        if self.tolerance_mm is not None and not self.tolerance_mm > 0:
            raise UsageError(f"the tolerance must be a positive number of millimetres, not {self.tolerance_mm}")
