"""Keep users' text as text in the tables that we write."""

import csv
import re
from collections.abc import Iterable
from decimal import Decimal
from io import StringIO

_FORMULA_START = re.compile(r"\s*[=+\-@]")


def one_line_text(text: str) -> str:
    """Control characters would end a row, or be illegal in XML; a file name's undecodable bytes cannot be written."""
    return re.sub("[\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]", " ", text)


def inert(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running a cell as a formula."""
    return "'" * bool(_FORMULA_START.match(text)) + one_line_text(text)


def from_inert(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA_START.match(text[1:]) else text


def csv_text(rows: Iterable[Iterable[str | float | Decimal | bool | None]]) -> str:
    buffer = StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [inert(c) if isinstance(c, str) else c for c in row] for row in rows
    )
    return buffer.getvalue()
