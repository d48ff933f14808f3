"""What a writer is told, beside the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from canthus.report.provenance import Provenance


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The user's choices, as for `Result.save`."""

    force: bool = False
    landmarks: Sequence[str] = ()
    tps_inferred: bool = False
    regions: Sequence[str] = ()
    range_mm: float | None = None
    provenance: Provenance = field(default_factory=Provenance)
    on_page: Callable[[], object] = lambda: None
    """Called for each scan of a batch whose own page has been drawn."""


class Output(NamedTuple):
    """One file to write."""

    path: Path
    ending: str
    choices: Choices

    @property
    def provenance(self) -> Provenance:
        return self.choices.provenance
