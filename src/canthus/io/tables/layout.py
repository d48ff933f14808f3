"""Work out a table's layout: its separator, where its data begin and end, and which line is its header."""

import re

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.io.tables.cells import LONGEST_PREAMBLE, SEPARATORS, Line, Separator, cells, is_number, lines_of, plain
from canthus.io.tables.table import UNIT_NAMES, Table

_COMMENT_STARTS = ("#", "//", "%")
_SAMPLE_ROWS = 200
_ROWS_COMPARED = 3  # a first row must be shaped like one of this many after it
_PANDAS_HEADER = ["", "0", "1", "2"]  # of an array with no names
_SUMMARY_LABEL = re.compile(r"\W*((grand |sub-?)?totals?|sum|mean|average)\s*:?[\"']?\s*[,;|\t ]\s*[-+\d.,;\"=]", re.I)
_UNIT_CELL = re.compile(rf"[(\[]?({'|'.join(UNIT_NAMES)})[)\]]?")
_FEWEST_ROWS_WITH_A_SUM = 4  # among fewer, a row can equal the sum of the others by chance


def parse_table(text: str) -> Table:
    every_line = lines_of(text)
    lines = [line for line in every_line if not line.text.lstrip().startswith(_COMMENT_STARTS)]
    sample = [line.text for line in lines[:_SAMPLE_ROWS]]
    separator = max(SEPARATORS, key=lambda separator: sum(_is_data(text, separator) for text in sample))
    start = _first_data_row(sample[:LONGEST_PREAMBLE], separator)

    # A header may be written as a comment, so it is looked for among all the lines.
    above = [line for line in every_line[: start + LONGEST_PREAMBLE] if line.number < lines[start].number]
    header = _header(above, separator, width=len(cells(sample[start], separator)))
    if separator == "," and not header and _might_be_decimal_commas(sample[start:]):
        raise ValueError(
            f"line {lines[start].number}: commas may be separators or decimal marks; add a header such as x,y,z"
        )
    return Table([line for line in lines[start:] if not _SUMMARY_LABEL.match(line.text)], separator, header)


def refuse_closing_sum(table: Table, points: Floats) -> None:
    """A row of totals is known by its arithmetic when its label is missing, or in another language."""
    if len(points) < _FEWEST_ROWS_WITH_A_SUM or not points[-1].any():
        return
    if np.allclose(points[-1], np.nansum(points[:-1], axis=0), rtol=1e-3, atol=0):
        raise ValueError(f"line {table.lines[-1].number} is the sum of the rows above it, and no point; delete it")


def _is_data(text: str, separator: Separator) -> bool:
    return sum(map(is_number, cells(text, separator))) >= 3


def _first_data_row(texts: list[str], separator: Separator) -> int:
    """The first row of numbers that is shaped like those after it, which a title with a date in it is not."""
    rows = [cells(text, separator) for text in texts]
    shapes = [[is_number(cell) or not cell for cell in row] for row in rows]
    for index, row in enumerate(rows):
        following = shapes[index + 1 : index + 1 + _ROWS_COMPARED]
        is_typical = len(following) < 2 or shapes[index] in following
        if _is_data(texts[index], separator) and is_typical and row[:4] != _PANDAS_HEADER:
            while index > 0 and _is_flawed_row(rows[index - 1], width=len(row)):
                index -= 1
            return index
    raise ValueError("it has no rows of three or more numbers")


def _is_flawed_row(row: list[str], width: int) -> bool:
    """A row with a bad or extra cell is no title. It must be read or refused, and not passed over."""
    decimals = sum(is_number(cell) and not cell.isdigit() for cell in row)
    return decimals >= 3 or (decimals == 2 and len(row) == width)


def _header(above: list[Line], separator: Separator, width: int) -> list[str]:
    """The names of the columns, from the lines above the data. A row of units is joined to the names over it."""
    rows = [cells(plain(line.text).lstrip("#%/ ").lower(), separator) for line in above]
    if separator is None:  # R leaves its row names' column unnamed, and spaces cannot show an empty cell
        rows = [["", *row] if len(row) == width - 1 else row for row in rows]
    # Programs differ on whether they write the empty cells that end a row.
    rows = [row + [""] * (width - len(row)) for row in rows if sum(map(bool, row)) >= 3 and not any(row[width:])]
    unit_rows = [row for row in rows if _is_units(row)]
    name_rows = [row for row in rows if not _is_units(row)]
    if not name_rows:
        return []
    # Under the names there may also be types or descriptions, so a row that names the axes comes first.
    names = next((row for row in reversed(name_rows) if _names_axes(row)), name_rows[-1])
    if separator is None and not _names_axes(names) and (names is not rows[-1] or not names[-1]):
        return []  # a title in words, which spaces have split into cells
    units = unit_rows[-1] if unit_rows else [""] * len(names)
    return [
        f"{name} ({found[1]})" if (found := _UNIT_CELL.fullmatch(unit)) else name
        for name, unit in zip(names, units, strict=False)
    ]


def _is_units(row: list[str]) -> bool:
    return sum(_UNIT_CELL.fullmatch(cell) is not None for cell in row) >= 3


def _names_axes(row: list[str]) -> bool:
    words = {word for cell in row for word in re.findall("[a-z]+", cell)[:2]}
    return any(words >= set(axes) for axes in ("xyz", "ras", "lps"))


def _might_be_decimal_commas(texts: list[str]) -> bool:
    """Whether rows such as 1,5,2,25,3,0 could be three numbers with decimal commas as well as six whole ones."""
    if any(re.search(r'[."]', text) for text in texts):
        return False
    rows = [cells(text, ",") for text in texts]
    is_ragged = len(set(map(len, rows))) > 1  # some numbers have decimals, and some have not
    # Decimals would stand in the second and fourth cells, and are never negative.
    return is_ragged or all(len(row) >= 6 and "-" not in row[1] + row[3] for row in rows)
