"""TPS, for morphometrics: specimens of unnamed landmarks in a fixed order, here always in millimetres."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from canthus.io.landmarks.naming import gathered
from canthus.io.text import one_line_text
from canthus.landmarks import FIVE, NAMES, LandmarkSet

_MISSING = "NA NA NA"


def tps_text(specimens: Mapping[str, LandmarkSet], include_inferred: bool) -> str:
    """The format cannot mark a landmark as inferred, so those are written as missing unless asked for."""
    present = dict.fromkeys(name for marks in specimens.values() for name in marks.landmarks)
    names = FIVE if set(present) <= set(FIVE) else (*NAMES, *sorted(set(present) - set(NAMES)))
    lines = []
    for specimen, marks in specimens.items():
        rows = {
            name: " ".join(f"{value:.4f}" for value in mark.position)
            for name, mark in marks.in_mm().landmarks.items()
            if mark.observed or include_inferred
        }
        # Readers find keywords such as "LM3=" anywhere in a line.
        identifier = one_line_text(specimen).replace("=", "_")
        lines += [f"LM3={len(names)}", *(rows.get(name, _MISSING) for name in names), f"ID={identifier}"]
    return "".join(f"{line}\n" for line in lines)


def read_tps(path: Path) -> LandmarkSet:
    """Five or nineteen landmarks are taken to be ours, in our order. Any others are named 1, 2, 3 and so on."""
    text = path.read_text("utf-8-sig", errors="replace").upper()
    headers = list(re.finditer(r"^\s*LM3\s*=\s*(\d+)", text, re.MULTILINE))
    if len(headers) != 1:
        raise ValueError(f"it holds {len(headers)} three-dimensional specimens (LM3=), and one is needed")
    count = int(headers[0][1])
    rows = [line.split() for line in text[headers[0].end() :].replace(",", ".").splitlines() if line.strip()][:count]
    if len(rows) < count or any(len(row) != 3 for row in rows):
        raise ValueError(f"it does not hold {count} rows of three values; it may be truncated")
    scale = re.search(r"^\s*SCALE\s*=\s*(\S+)", text, re.MULTILINE)
    factor = float(scale[1].replace(",", ".")) if scale else 1.0
    names = NAMES[:count] if count in (len(FIVE), len(NAMES)) else [str(number + 1) for number in range(count)]
    placed = (
        (name, np.array(row, float) * factor, True) for name, row in zip(names, rows, strict=True) if "NA" not in row
    )
    return LandmarkSet(gathered(placed), converted_to_mm=True)
