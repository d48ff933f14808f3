"""Gather a file's rows into named landmarks."""

from collections.abc import Iterable
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike

from canthus.landmarks import NAMES, Landmark

INFERRED = "inferred"


def status(mark: Landmark) -> str:
    return "observed" if mark.observed else INFERRED


def is_inferred(description: object) -> bool:
    return str(description).strip(" .").lower() == INFERRED


def plain_name(label: str) -> str:
    """Such as `nasal_tip` for "Nasal tip". A label that is not one of ours stays as typed."""
    plain = "_".join(label.lower().replace("-", " ").split())
    return plain if plain in NAMES else label.strip()


def landmarks_by_name(rows: Iterable[tuple[str, ArrayLike, bool]]) -> dict[str, Landmark]:
    """Make landmarks from rows of a label, a position and whether it was observed."""
    landmarks: dict[str, Landmark] = {}
    for label, position, observed in rows:
        if (name := plain_name(normalize("NFC", str(label)))) in landmarks:
            raise ValueError(f"two landmarks are named {name!r}")
        landmarks[name] = Landmark(np.array(position, float).reshape(3), observed)
    return landmarks
