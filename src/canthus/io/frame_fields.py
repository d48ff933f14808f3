"""How our files state the frame of their coordinates."""

import math
from collections.abc import Mapping
from typing import Any, cast, get_args

import numpy as np

from canthus.frames import Frame, Space


def frame_fields(frame: Frame) -> dict[str, Any]:
    """Return the frame as fields of JSON."""
    fields: dict[str, Any] = {"mm_per_unit": frame.mm_per_unit, "space": frame.space}
    if frame.shown_from_own is not None and not np.array_equal(frame.shown_from_own, np.eye(4)):
        fields["shown_from_own"] = frame.shown_from_own.tolist()
    return fields


def frame_texts(frame: Frame) -> dict[str, str]:
    """Return the frame as text, for formats with no field for it. Plain millimetres give none."""
    if frame.space is None and frame.mm_per_unit in (None, 1):
        return {}
    return {"space": frame.space or "", "mm_per_unit": repr(frame.mm_per_unit) if frame.mm_per_unit else ""}


def frame_of(fields: Mapping[str, Any]) -> Frame:
    """Return the frame that `frame_fields` or `frame_texts` wrote."""
    space = str(fields.get("space") or "").upper()
    if space and space not in get_args(Space):
        raise ValueError(f"its space is {space[:20]!r}; it should be RAS or LPS")
    mm_per_unit = float(str(fields["mm_per_unit"]).replace(",", ".")) if fields.get("mm_per_unit") else None
    if mm_per_unit is not None and not 0 < mm_per_unit < math.inf:
        raise ValueError(f"its mm_per_unit is {mm_per_unit}; it should be a positive number")
    shown_from_own = np.array(fields["shown_from_own"], float).reshape(4, 4) if "shown_from_own" in fields else None
    return Frame(mm_per_unit, cast(Space, space) or None, shown_from_own)
