"""Polhemus `.pos` files, as CTF's and Brainstorm's digitisers write them.

The first line is a count. Each other line is a number, a label or both, and then x, y and z. The fiducials and the
head-position coils may be digitised several times.
"""

from pathlib import Path

import numpy as np

from canthus.io.digitisations.digitisation import Digitisation, of_named_points


def read_pos(path: Path) -> Digitisation:
    labels: list[str] = []
    positions = []
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        words = line.split()
        if not words or (len(words) == 1 and not labels):
            continue
        if len(words) < 4 or not np.isfinite(position := [float(word) for word in words[-3:]]).all():
            raise ValueError(f"line {number} is not a label or number, and then x, y and z")
        labels.append(" ".join(words[1:-3] if words[0].isdigit() else words[:-3]))
        positions.append(position)
    return of_named_points(str(path), labels, np.array(positions))
