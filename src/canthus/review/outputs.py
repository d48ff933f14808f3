"""The files that a review keeps up to date."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from canthus.batch.entry import Entry
from canthus.batch.located import LocatedBatch, LocatedScan
from canthus.batch.tables import written_names
from canthus.io.formats import suffix_of
from canthus.io.landmarks import SUFFIXES
from canthus.outputs.saving import Choices, save


@dataclass(frozen=True, kw_only=True)
class Outputs:
    paths: Sequence[Path] = ()
    is_one_scan: bool = False
    choices: Choices = field(default_factory=Choices)
    results: Path | None = None
    weights_sha256: str = ""

    def names_held(self, entries: Sequence[Entry]) -> dict[str, list[str]]:
        """Return, by its name, the landmarks that each file of landmarks holds."""
        return {
            path.name: LocatedScan(entry=entries[0]).written_names(suffix_of(path), self.choices.landmarks)
            if self.is_one_scan
            else written_names(entries, suffix_of(path), self.choices.landmarks)
            for path in self.paths
            if suffix_of(path) in SUFFIXES
        }

    def write(self, entries: Sequence[Entry], jobs: int = 1) -> None:
        if not self.is_one_scan:
            batch = LocatedBatch(
                entries=list(entries), results=self.results, jobs=jobs, weights_sha256=self.weights_sha256
            )
            save(batch, self.paths, self.choices)
        elif entries[0].marks.landmarks:  # until then, there is nothing to write
            save(LocatedScan(entry=entries[0]), self.paths, self.choices)
