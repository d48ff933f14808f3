"""Units of length."""

import math
from typing import Literal

from canthus.errors import UsageError

MM_PER_UNIT = {"mm": 1.0, "m": 1000.0, "cm": 10.0, "in": 25.4}
"""The commonest first, which is the order in which they are tried."""

Units = Literal["auto", "unknown", "mm", "cm", "m", "in"] | float
"""A named unit or the millimetres in one unit; `auto` to recognise it; `unknown` for a scan with no true scale."""


def stated_mm_per_unit(units: Units) -> float | None:
    """The scale that `units` states, or None if it is left to be found."""
    if units in ("auto", "unknown"):
        return None
    if isinstance(units, str) and units in MM_PER_UNIT:
        return MM_PER_UNIT[units]
    if isinstance(units, int | float) and 0 < units < math.inf:
        return float(units)
    raise UsageError(f"units must be auto, unknown, {', '.join(MM_PER_UNIT)} or millimetres per unit, not {units!r}")


def unit_name(mm_per_unit: float) -> str:
    return next((name for name, mm in MM_PER_UNIT.items() if mm == mm_per_unit), f"{mm_per_unit:.4g} mm")


def named_unit(mm_per_unit: float) -> float | None:
    """The one of `MM_PER_UNIT` that this is, but for the rounding of a matrix in a text file."""
    return next((mm for mm in MM_PER_UNIT.values() if math.isclose(mm_per_unit, mm, rel_tol=1e-4)), None)
