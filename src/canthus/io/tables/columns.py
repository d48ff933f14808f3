"""Named columns of text, such as subjects and their splits."""

from collections.abc import Sequence
from pathlib import Path

from canthus.io.tables.cells import LONGEST_PREAMBLE, SEPARATORS, Line, Separator, cells, lines_of, plain


def read_columns(path: Path, names: Sequence[str]) -> list[list[str]]:
    """Return each row's text in the columns that a header gives these names."""
    lines = lines_of(plain(path.read_text("utf-8-sig")))
    for place, line in enumerate(lines[:LONGEST_PREAMBLE]):
        for separator in SEPARATORS:
            header = cells(line.text.lower(), separator)
            if set(names) <= set(header):
                columns = [header.index(name) for name in names]
                return [_chosen_cells(row, separator, columns, len(header)) for row in lines[place + 1 :]]
    raise ValueError(f"it needs a header that names the columns {', '.join(names[:-1])} and {names[-1]}")


def _chosen_cells(line: Line, separator: Separator, columns: Sequence[int], width: int) -> list[str]:
    row = cells(line.text, separator)
    if len(row) <= max(columns) or not all(row[column] for column in columns):
        raise ValueError(f"line {line.number} lacks a value")
    if any(row[width:]):  # as a decimal comma makes in a table of commas
        raise ValueError(f"line {line.number} has more values than the header has names")
    return [row[column] for column in columns]
