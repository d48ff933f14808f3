"""Two named columns of text, such as subjects and their splits."""

from pathlib import Path

from canthus.io.tables.cells import LONGEST_PREAMBLE, SEPARATORS, Line, Separator, cells, lines_of, plain


def read_pairs(path: Path, names: tuple[str, str]) -> list[tuple[str, str]]:
    """The text of the two columns that a header gives these names."""
    lines = lines_of(plain(path.read_text("utf-8-sig")))
    for place, line in enumerate(lines[:LONGEST_PREAMBLE]):
        for separator in SEPARATORS:
            header = cells(line.text.lower(), separator)
            if set(names) <= set(header):
                first, second = (header.index(name) for name in names)
                return [_pair(row, separator, first, second) for row in lines[place + 1 :]]
    raise ValueError(f"it needs a header that names the columns {names[0]} and {names[1]}")


def _pair(line: Line, separator: Separator, first: int, second: int) -> tuple[str, str]:
    row = cells(line.text, separator)
    if len(row) <= max(first, second) or not (row[first] and row[second]):
        raise ValueError(f"line {line.number} lacks a value")
    return row[first], row[second]
