"""A user's own table of means and standard deviations."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from canthus.io.failures import reading
from canthus.io.tables.cells import is_number
from canthus.io.tables.columns import read_columns
from canthus.io.text import from_inert
from canthus.landmarks import without_side


class Norm(NamedTuple):
    mean: float
    deviation: float


def _plain(name: str) -> str:
    """Return the name without the unit that our own tables add."""
    return "_".join(from_inert(name).lower().replace("-", " ").split()).removesuffix("_mm").removesuffix("_deg")


def read_norms(path: Path, measurements: Collection[str]) -> dict[str, Norm]:
    """Read the columns `measurement`, `mean` and `sd`. A name with no side stands for both."""
    with reading(path, "norms"):
        norms: dict[str, Norm] = {}
        for label, *numbers in read_columns(path, ("measurement", "mean", "sd")):
            if not all(map(is_number, numbers)):
                raise ValueError(f"the mean and sd of {label!r} must be plain numbers")
            mean, deviation = (float(number.replace(",", ".")) for number in numbers)
            names = [name for name in measurements if _plain(label) in (_plain(name), without_side(_plain(name)))]
            if not names:
                raise ValueError(f"there is no measurement {label!r}")
            if norms.keys() & names:
                raise ValueError(f"{label!r} has two rows; keep one group's norms in a file")
            if not (np.isfinite(mean) and 0 < deviation < np.inf):
                raise ValueError(f"{label!r} needs a mean, and an sd above 0")
            norms |= dict.fromkeys(names, Norm(mean, deviation))
        if not norms:
            raise ValueError("it has no rows")
        return norms
