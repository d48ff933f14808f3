"""The tables' titles, and the paper's published values."""

from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct


class TableCaption(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    note: str = ""
    columns: tuple[str, ...] = ()
    paper: dict[str, str] = {}
    paper_as: str | None = None
    """Another table whose published values this one is set beside."""


class FigureCaption(Struct, frozen=True, forbid_unknown_fields=True):
    after: str
    title: str


class Captions(Struct, frozen=True, forbid_unknown_fields=True):
    tables: dict[str, TableCaption]
    figures: dict[str, FigureCaption]

    def published(self, number: str) -> dict[str, dict[str, str]]:
        """The paper's values as it prints them, by our row and column."""
        source = self.tables[self.tables[number].paper_as or number]
        return {row: dict(zip(source.columns, line.split("|"), strict=True)) for row, line in source.paper.items()}


@cache
def captions() -> Captions:
    return msgspec.toml.decode(Path(__file__).with_name("captions.toml").read_bytes(), type=Captions)
