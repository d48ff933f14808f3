"""A study's folder: its settings, a CSV for each table, the figures, and one page made from them all."""

import base64
import csv
import hashlib
import math
from dataclasses import dataclass
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import Any

import msgspec

from canthus.io.text import csv_text
from canthus.report.page import render_bytes
from canthus.study.results.captions import captions
from canthus.study.results.findings import Findings, Table
from canthus.system.files import make_folder, write_all

FORMAT_VERSION = 1
SETTINGS, PAGE = "settings.json", "index.html"


def _cell(value: float | str, column: str) -> Decimal | float | str:
    """A `Decimal` keeps its trailing zeros, and is a number to the CSV writer."""
    if isinstance(value, str | int):
        return value
    if math.isnan(value):
        return ""
    if column.endswith(("(%)", "(ms)", "(MB)")):
        return Decimal(f"{value:.2f}")
    if column.startswith("AU"):
        return Decimal(f"{value:.5f}")
    return Decimal(f"{value:.3f}" if abs(value) >= 0.1 or value == 0 else f"{value:.3g}")


def table_csv(table: Table) -> str:
    columns = list(dict.fromkeys(column for row in table.values() for column in row))
    rows = ([label, *(_cell(row.get(column, ""), column) for column in columns)] for label, row in table.items())
    return csv_text([["Row", *columns], *rows])


@dataclass(frozen=True)
class Results:
    folder: Path
    provenance: dict[str, Any]
    """All that the figures depend on. It names no folder, so that the results can be shared."""

    def _table(self, number: str) -> Path:
        return self.folder / f"table-{number}.csv"

    def _figure(self, number: str) -> Path:
        return self.folder / f"figure-{number}.png"

    def of_seed(self, training_seed: int) -> "Results":
        """Those of a further training seed, in a folder of their own."""
        return Results(self.folder / f"seed-{training_seed}", self.provenance | {"training_seed": training_seed})

    def begin(self) -> None:
        """Save the settings. Results of other settings move to a folder of their own, so none is mixed in or lost."""
        make_folder(self.folder)
        saved = self.folder / SETTINGS
        text = msgspec.json.format(msgspec.json.encode({"format_version": FORMAT_VERSION} | self.provenance)) + b"\n"
        earlier = saved.read_bytes() if saved.is_file() else b""
        if earlier != text:
            ours = [*map(self._table, captions().tables), *map(self._figure, captions().figures), self.folder / PAGE]
            ours += [other / path.name for other in self.folder.glob("seed-*") for path in [*ours, saved]]
            aside = self.folder / f"earlier-{hashlib.sha256(earlier).hexdigest()[:8]}"
            for path in filter(Path.exists, [*ours, saved]):
                moved = aside / path.relative_to(self.folder)
                make_folder(moved.parent)
                path.replace(moved)
        write_all({saved: text})

    def add(self, findings: Findings) -> None:
        files = {self._table(number): table_csv(table).encode() for number, table in findings.tables.items()}
        for number, figure in findings.figures.items():
            figure.savefig(picture := BytesIO(), format="png", dpi=110, metadata={"Software": None})
            files[self._figure(number)] = picture.getvalue()
        write_all(files)
        write_all({self.folder / PAGE: self._page()})

    def _section(self, number: str) -> dict[str, Any]:
        header, *rows = csv.reader(self._table(number).read_text("utf-8-sig").splitlines())
        published = captions().published(number)
        return {
            "number": number,
            "caption": captions().tables[number],
            "columns": header[1:],
            "rows": {
                label: [(ours, published.get(label, {}).get(name)) for name, ours in zip(header[1:], row, strict=True)]
                for label, *row in rows
            },
            "figures": [
                (name, caption.title, base64.b64encode(self._figure(name).read_bytes()).decode())
                for name, caption in captions().figures.items()
                if caption.after == number and self._figure(name).exists()
            ],
        }

    def _page(self) -> bytes:
        sections = [self._section(number) for number in captions().tables if self._table(number).exists()]
        return render_bytes("study.html", title="The dual-expert study", sections=sections, **self.provenance)
