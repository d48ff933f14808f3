"""From a file's text to its lines, and from a line to its cells."""

import csv
import re
import unicodedata
from typing import NamedTuple

Separator = str | None
"""None is any run of spaces."""

SEPARATORS: tuple[Separator, ...] = (";", "\t", "|", None, ",")
"""In the order of preference when several fit. A comma is last, since it may be a decimal mark."""

LONGEST_PREAMBLE = 100
"""The most lines of titles and notes that may stand above a table."""

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|[-+]?(nan|inf|infinity)|na|n/a|#n/a", re.IGNORECASE)
_MISSING = re.compile(r"na|#?n/a|", re.IGNORECASE)
_BLANK = " \t,;|\"'\x1a"
_SPACE_OR_MINUS = str.maketrans({"\N{NO-BREAK SPACE}": " ", "\N{IDEOGRAPHIC SPACE}": " ", "\N{MINUS SIGN}": "-"})


class Line(NamedTuple):
    number: int
    """Counted from 1, as an editor shows it."""
    text: str


def lines_of(text: str) -> list[Line]:
    """Return the lines that are not blank."""
    if "\0" in text[:1000]:
        raise ValueError("it is binary or UTF-16; save it as UTF-8 text")
    numbered = enumerate(text.translate(_SPACE_OR_MINUS).splitlines(), 1)
    return [Line(number, line) for number, line in numbered if line.strip(_BLANK)]


def cells(line: str, separator: Separator) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"(?!\S)|\S+', line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def plain(cell: str) -> str:
    """Return the text with full-width and other typeset characters in their ordinary form."""
    return unicodedata.normalize("NFKC", cell)


def is_number(cell: str) -> bool:
    """Whether it is a number, with either decimal mark. A word for a missing one, such as NA, counts."""
    return _NUMBER.fullmatch(plain(cell)) is not None


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None
