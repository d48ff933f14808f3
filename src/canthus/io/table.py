"""Tables of numbers as people and spreadsheets save them. What is ambiguous is refused, never guessed."""

import csv
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from canthus.geometry.arrays import Floats

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|[-+]?(nan|inf|infinity)|na|n/a|#n/a", re.IGNORECASE)
_MISSING = re.compile(r"na|#?n/a|", re.IGNORECASE)
_BLANK = " \t,;|\"'\x1a"
_SEPARATORS = (";", "\t", "|", None, ",")  # None is any run of spaces
_LONGEST_PREAMBLE = 100
_SAMPLE_ROWS = 200


def cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in line.split()]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


@dataclass(frozen=True)
class Table:
    lines: list[str]
    """The data rows."""
    line_numbers: list[int]
    separator: str | None
    header: list[str]
    """Lower-case names, one a column; empty if there are none."""

    def row(self, index: int) -> list[str]:
        return cells(self.lines[index], self.separator)

    @property
    def typical_row(self) -> list[str]:
        """Of the first few rows, one with the most numbers."""
        return max(map(self.row, range(min(len(self.lines), 3))), key=lambda row: sum(map(is_number, row)))

    def named(self, *patterns: str) -> list[int] | None:
        """For each pattern, the first column whose name it matches; None unless all are there."""
        found = [[i for i, name in enumerate(self.header) if re.fullmatch(pattern, name)] for pattern in patterns]
        return [columns[0] for columns in found] if all(found) else None

    def xyz_columns(self) -> list[int]:
        """By name, or else the first three columns of numbers that do not merely count the rows."""
        for form in (r"(//|#)?\s*{}(\W.*|_?(mm|cm|m|in))?", r"(pos|position|point|vertex|coord\w*)[\W_]*{}(\W.*)?"):
            if named := self.named(*map(form.format, "xyz")):
                return named
        if named := self.named(*(f"points[:_]{axis}" for axis in range(3))):
            return named
        numeric = [column for column, cell in enumerate(self.typical_row) if is_number(cell)]
        if len(numeric) > 3 and len(self.lines) > 1 and (np.diff(self.numbers(numeric[:1])[:, 0]) == 1).all():
            return numeric[1:4]
        return numeric[:3]

    def numbers(self, columns: list[int]) -> Floats:
        """(rows, columns), with NaN where a value is left out."""
        try:
            return np.loadtxt(
                self.lines, delimiter=self.separator, usecols=columns, quotechar='"', comments=None, ndmin=2
            )
        except ValueError:
            return self._careful_numbers(columns)

    def _careful_numbers(self, columns: list[int]) -> Floats:
        values, marks = np.empty((len(self.lines), len(columns))), set[str]()
        for index, line_number in enumerate(self.line_numbers):
            row = self.row(index)
            if len(row) <= max(columns):
                ending = "; the file may be truncated" if index == len(self.lines) - 1 else ""
                raise ValueError(
                    f"line {line_number} has {len(row)} values where {max(columns) + 1} are needed{ending}"
                )
            for place, cell in enumerate(row[column] for column in columns):
                if not (is_number(cell) or _MISSING.fullmatch(cell)):
                    raise ValueError(f"line {line_number}: {cell[:20]!r} is not a plain number")
                marks.update(mark for mark in ".," if mark in cell)
                if len(marks) > 1:
                    raise ValueError(f"line {line_number}: {cell!r} mixes decimal commas and points; use one of them")
                values[index, place] = np.nan if _MISSING.fullmatch(cell) else float(cell.replace(",", "."))
        return values


def _is_data(line: str, separator: str | None) -> bool:
    return sum(map(is_number, cells(line, separator))) >= 3


def _numbered_lines(path: Path) -> list[tuple[int, str]]:
    """Those that are not blank."""
    text = unicodedata.normalize("NFKC", path.read_text("utf-8-sig", errors="replace")).replace("\N{MINUS SIGN}", "-")
    if "\0" in text[:1000]:
        raise ValueError("it is binary or UTF-16; save it as UTF-8 text")
    return [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip(_BLANK)]


def read_pairs(path: Path, names: tuple[str, str]) -> list[tuple[str, str]]:
    """The text of the two columns that a header gives these names."""
    lines = _numbered_lines(path)
    for place, (_, line) in enumerate(lines[:_LONGEST_PREAMBLE]):
        for separator in _SEPARATORS:
            if set(names) <= set(header := cells(line.lower(), separator)):
                return [_pair(*row, separator, [header.index(name) for name in names]) for row in lines[place + 1 :]]
    raise ValueError(f"it needs a header that names the columns {names[0]} and {names[1]}")


def _pair(line_number: int, line: str, separator: str | None, columns: list[int]) -> tuple[str, str]:
    row = cells(line, separator)
    if len(row) <= max(columns) or not all(row[column] for column in columns):
        raise ValueError(f"line {line_number} lacks a value")
    return row[columns[0]], row[columns[1]]


def read_table(path: Path) -> Table:
    numbered = _numbered_lines(path)
    body = [(number, line) for number, line in numbered if not line.lstrip().startswith(("#", "//", "%"))]
    sample = [line for _, line in body[:_SAMPLE_ROWS]]
    separator = max(_SEPARATORS, key=lambda separator: sum(_is_data(line, separator) for line in sample))
    start = _first_data_row(sample[:_LONGEST_PREAMBLE], separator)
    width = len(cells(sample[start], separator))
    above = [line for number, line in numbered[: start + _LONGEST_PREAMBLE] if number < body[start][0]]
    header = cells(above[-1].lstrip("#%/ ").lower(), separator) if above else []
    if len(header) == width - 1 and separator is None:  # R leaves its row names' column unnamed
        header = ["", *header]
    numbers, lines = (list(column) for column in zip(*body[start:], strict=True))
    table = Table(lines, numbers, separator, header if len(header) == width else [])
    if separator == "," and not table.header and _might_be_decimal_commas(sample[start:]):
        raise ValueError(f"line {numbers[0]}: commas may be separators or decimal marks; add a header such as x,y,z")
    return table


def _first_data_row(lines: list[str], separator: str | None) -> int:
    """The first row of numbers that is shaped like the next, which a title with a date in it is not."""
    shapes = [[is_number(cell) or not cell for cell in cells(line, separator)] for line in lines]
    for index, shape in enumerate(shapes):
        is_frame_header = cells(lines[index], separator)[:4] == ["", "0", "1", "2"]  # as pandas writes an array
        is_typical = index + 2 >= len(shapes) or shape in shapes[index + 1 : index + 4]
        if _is_data(lines[index], separator) and is_typical and not is_frame_header:
            above = cells(lines[index - 1], separator) if index else []
            # A row with one bad cell is a row, to be refused or read as missing, and not a title.
            is_flawed_row = (
                len(above) == len(shape) and sum(is_number(cell) and not cell.isdigit() for cell in above) >= 2
            )
            return index - is_flawed_row
    raise ValueError("it has no rows of three or more numbers")


def _might_be_decimal_commas(lines: list[str]) -> bool:
    """Whole numbers only, at least six a row, and none negative where the decimals would stand."""
    rows = [cells(line, ",") for line in lines]
    is_whole = not any(re.search(r'[."]', line) for line in lines)
    return is_whole and (len(set(map(len, rows))) > 1 or all(len(r) >= 6 and "-" not in r[1] + r[3] for r in rows))
