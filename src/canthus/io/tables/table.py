"""A table whose layout is known: its columns by name, and its cells as numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.io.tables.cells import Line, Separator, cells, is_missing, is_number, plain
from canthus.units import MM_PER_UNIT

UNIT_NAMES = (*MM_PER_UNIT, "inch")
_UNIT = "|".join(UNIT_NAMES)
_AXIS_NAMES = (
    rf"(//|#)?\s*{{axis}}(\W.*|_?({_UNIT}))?",  # x, X (mm), x_mm, and CloudCompare's //X
    r"(pos|position|point|vertex|coord\w*)[\W_]*{axis}(\W.*)?",  # position.x
    r"points[:_]{number}",  # ParaView's Points:0
)
_ROWS_FOR_TYPICAL = 3


@dataclass(frozen=True)
class Table:
    lines: list[Line]
    """The data rows."""
    separator: Separator
    header: list[str]
    """Lower-case names, one a column, each followed by its unit if a row gives one. Empty if there are none."""

    def row(self, index: int) -> list[str]:
        return cells(self.lines[index].text, self.separator)

    def column(self, *patterns: str) -> list[str] | None:
        """The text of the column that the first of these patterns names. A short row gives an empty cell."""
        for pattern in patterns:
            if found := self.named(pattern):
                return self.texts(found[0])
        return None

    def texts(self, column: int) -> list[str]:
        return [row[column] if column < len(row) else "" for row in map(self.row, range(len(self.lines)))]

    @property
    def typical_row(self) -> list[str]:
        """The row with the most numbers among the first few."""
        rows = map(self.row, range(min(len(self.lines), _ROWS_FOR_TYPICAL)))
        return max(rows, key=lambda row: sum(map(is_number, row)))

    def named(self, *patterns: str) -> list[int] | None:
        """Return the first column whose name each pattern matches, or None unless all are there."""
        found = [
            [column for column, name in enumerate(self.header) if re.fullmatch(rf"({pattern})( ?[(\[].*)?", name)]
            for pattern in patterns
        ]
        return [columns[0] for columns in found] if all(found) else None

    def xyz_columns(self) -> list[int]:
        """Find the coordinates by name, or else as the first three columns of numbers that do not count the rows."""
        for form in _AXIS_NAMES:
            if named := self.named(*(form.format(axis=axis, number=number) for number, axis in enumerate("xyz"))):
                return named
        numeric = [column for column, cell in enumerate(self.typical_row) if is_number(cell)]
        if len(numeric) > 3 and self._counts_rows(numeric[0]):
            return numeric[1:4]
        return numeric[:3]

    def _counts_rows(self, column: int) -> bool:
        return len(self.lines) > 1 and bool((np.diff(self.numbers([column])[:, 0]) == 1).all())

    def mm_per_unit(self, columns: Sequence[int]) -> float | None:
        """The unit that the header gives these columns."""
        names = [self.header[column] for column in columns] if self.header else []
        units = {unit[:2] for name in names for unit in re.findall(rf"(?<![a-z])({_UNIT})[)\]]?$", name)}
        if len(units) > 1:
            raise ValueError(f"its coordinates are in different units: {', '.join(sorted(units))}")
        return MM_PER_UNIT[units.pop()] if units else None

    def numbers(self, columns: list[int]) -> Floats:
        """(rows, columns), with NaN where a value is left out."""
        texts = [line.text for line in self.lines]
        try:
            return np.loadtxt(texts, delimiter=self.separator, usecols=columns, quotechar='"', comments=None, ndmin=2)
        except ValueError:
            return self._numbers_cell_by_cell(columns)

    def _numbers_cell_by_cell(self, columns: list[int]) -> Floats:
        """Far slower than NumPy, but it takes decimal commas and missing values, and can name a bad line."""
        values, decimal_marks = np.empty((len(self.lines), len(columns))), set[str]()
        for index, line in enumerate(self.lines):
            row = self.row(index)
            if len(row) <= max(columns):
                ending = "; the file may be truncated" if line is self.lines[-1] else ""
                raise ValueError(
                    f"line {line.number} has {len(row)} values where {max(columns) + 1} are needed{ending}"
                )
            for place, column in enumerate(columns):
                cell = plain(row[column])
                if not (is_number(cell) or is_missing(cell)):
                    raise ValueError(f"line {line.number}: {cell[:20]!r} is not a plain number")
                decimal_marks.update(mark for mark in ".," if mark in cell)
                if len(decimal_marks) > 1:
                    raise ValueError(f"line {line.number}: {cell!r} mixes decimal commas and points; use one of them")
                values[index, place] = np.nan if is_missing(cell) else float(cell.replace(",", "."))
        return values
