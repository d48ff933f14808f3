"""Polhemus `.pos` files, as CTF's and Brainstorm's digitisers write them.

The first line is a count. Each other line is a number, a label or both, and then x, y and z. The fiducials and the
head-position coils may be digitised several times.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np

from canthus.io.digitisations.digitisation import Digitisation, fiducial_name, fiducials_among, in_head_frame

_COILS = ("hpi-l", "hpi-n", "hpi-r")
_HEAD_SHAPE_LABELS = ("", "extra")


def read_pos(path: Path) -> Digitisation:
    by_label: defaultdict[str, list[list[float]]] = defaultdict(list)
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        words = line.split()
        if not words or (len(words) == 1 and not by_label):
            continue
        if len(words) < 4 or not np.isfinite(position := [float(word) for word in words[-3:]]).all():
            raise ValueError(f"line {number} is not a label or number, and then x, y and z")
        label = " ".join(words[1:-3] if words[0].isdigit() else words[:-3]).lower()
        by_label[fiducial_name(label) or label].append(position)

    head_shape = np.array([point for label in _HEAD_SHAPE_LABELS for point in by_label.pop(label, [])])
    means = {label: np.mean(points, axis=0) for label, points in by_label.items()}
    # MNE defines a CTF recording's head frame by its coils, wherever the anatomical points are.
    coils = np.array([means[label] for label in _COILS]) if set(_COILS) <= means.keys() else None
    sensors = np.array([point for label, point in means.items() if not fiducial_name(label)])
    return in_head_frame(str(path), fiducials_among(means), head_shape, sensors, coils)
