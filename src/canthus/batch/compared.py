"""Many compared pairs, as a table and as a contact sheet."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

from canthus.io.documents import document_text
from canthus.io.text import one_line_text
from canthus.report.changes import KIND, change_csv
from canthus.report.provenance import Provenance
from canthus.report.sheet import Card, sheet_bytes
from canthus.result import Result

Status = Literal["failed", "unreadable", "no face", "not trusted", "trusted"]


class Compared(NamedTuple):
    """One pair's row."""

    status: Status
    fields: dict[str, Any]
    """What the JSON holds of the pair."""
    lines: list[str]
    """The text of its card, beginning with the earlier scan's name."""
    thumbnail: bytes = b""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ComparedBatch(Result):
    """The change in many pairs. It can be indexed and iterated, as its `pairs` can."""

    pairs: list[Compared]
    range_mm: float
    """How far the maps' colours span each way. It is one for all, so that the cards compare."""

    def __len__(self) -> int:
        return len(self.pairs)

    def __iter__(self) -> Iterator[Compared]:
        return iter(self.pairs)

    def __getitem__(self, index: int) -> Compared:
        return self.pairs[index]

    def __repr__(self) -> str:
        doubtful = [f"  {pair.lines[0]}: {pair.status}" for pair in self if pair.status != "trusted"]
        return "\n".join([f"ComparedBatch of {len(self)} pairs, {len(self) - len(doubtful)} trusted", *doubtful])

    def csv_text(self) -> str:
        return change_csv([pair.fields for pair in self])

    def json_text(self) -> str:
        return document_text(f"{KIND}-batch", {"pairs": [pair.fields for pair in self]})

    def sheet_bytes(self, suffix: str, provenance: Provenance) -> bytes:
        cards = [
            Card(
                list(map(one_line_text, pair.lines)),
                pair.status != "trusted" or bool(pair.fields["notes"]),
                partial(bytes, pair.thumbnail),
            )
            for pair in self
        ]
        legend = f"Red has moved outward, and blue inward, by up to {self.range_mm:g} mm. Olive is not on both."
        return sheet_bytes(sorted(cards, key=lambda card: not card.is_doubtful), suffix, provenance, legend)
