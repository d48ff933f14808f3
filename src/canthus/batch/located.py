"""A located batch, and one scan of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from canthus.batch.entry import Entry
from canthus.io.landmarks.tps import column_order
from canthus.landmark_names import chosen_names
from canthus.result import Result
from canthus.system.files import Scratch


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LocatedBatch(Result):
    """The landmarks of many scans. It can be indexed and iterated, as its `entries` can."""

    entries: list[Entry]
    """Every scan's row, with or without a face, in the order given."""
    scheme_names: tuple[str, ...] = ()
    results: Path | None = None
    """The folder that keeps each scan's result, if one was named."""
    jobs: int | None = None
    scratch: Scratch | None = field(default=None, repr=False)
    """With no results folder, this holds the entries' files for as long as the batch is in use."""

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __getitem__(self, index: int) -> Entry:
        return self.entries[index]

    def fields_with(self, entries: list[Entry]) -> dict[str, Any]:
        """Return its fields with these rows, for a batch that adds to it."""
        return {each.name: getattr(self, each.name) for each in fields(LocatedBatch)} | {"entries": entries}

    def __repr__(self) -> str:
        doubtful = [f"  {entry.scan}: {entry.status}. {' '.join(entry.notes)}" for entry in self if entry.is_doubtful]
        return "\n".join([f"{type(self).__name__} of {len(self)} scans, {len(doubtful)} doubtful", *doubtful])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LocatedScan(Result):
    """The only scan of a review, whose outputs are those of one face and not a batch's tables."""

    entry: Entry

    def written_names(self, ending: str, landmarks: Sequence[str]) -> list[str]:
        entry = self.entry
        available = list(dict.fromkeys([*entry.model_names, *entry.marks.landmarks]))
        usual = column_order(entry.model_names) if ending == ".tps" else available  # a missing point keeps its row
        return chosen_names(landmarks, available) or list(usual)
