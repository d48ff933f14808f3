"""Gather a file's rows into named landmarks."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from canthus.landmarks import NAMES, Landmark

INFERRED = "inferred"


def status(mark: Landmark) -> str:
    return "observed" if mark.observed else INFERRED


def gathered(rows: Iterable[tuple[str, ArrayLike, bool]]) -> dict[str, Landmark]:
    """From label, position and whether observed. "Nasal tip" is taken for `nasal_tip`; other labels stay as typed."""
    landmarks: dict[str, Landmark] = {}
    for label, position, observed in rows:
        plain = "_".join(label.lower().replace("-", " ").split())
        name = plain if plain in NAMES else label.strip()
        if name in landmarks:
            raise ValueError(f"two landmarks are named {name!r}")
        landmarks[name] = Landmark(np.array(position, float).reshape(3), observed)
    return landmarks
