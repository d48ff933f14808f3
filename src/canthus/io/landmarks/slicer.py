"""3D Slicer's point lists. An inferred point is described so, and left unselected for another colour."""

import csv
import json
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from canthus.frames import Frame, Space
from canthus.geometry.rigid import scale_of
from canthus.io.frame_fields import frame_of
from canthus.io.landmarks.naming import is_inferred, landmarks_by_name, plain_name, status
from canthus.io.text import csv_text, from_inert
from canthus.landmarks import Landmark, LandmarkSet
from canthus.units import named_unit

# An identifier that Slicer requires; nothing fetches it.
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/"
    "Modules/Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)
_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_UNIT_FIELD = "canthusMillimetresPerUnit"
_POSITION_STATUSES = ("defined", "undefined", "preview", "missing")
_SPACES: dict[str, Space] = {"RAS": "RAS", "0": "RAS", "LPS": "LPS", "1": "LPS"}


def _space(name: str) -> Space:
    if name not in _SPACES:
        raise ValueError(f"its coordinate system is {name!r}; save it in LPS or RAS")
    return _SPACES[name]


def _as_shown(marks: LandmarkSet) -> LandmarkSet:
    """Move the landmarks to where Slicer shows their scan."""
    if marks.shown_from_own is None:
        return marks
    mm_per_unit = marks.mm_per_unit and marks.mm_per_unit / scale_of(marks.shown_from_own)
    return replace(marks.moved(marks.shown_from_own), mm_per_unit=mm_per_unit, shown_from_own=None)


def _read_as_shown(landmarks: dict[str, Landmark], space: str, mm_per_unit: float | None = None) -> LandmarkSet:
    return LandmarkSet.in_frame(landmarks, Frame(mm_per_unit, _space(space), shown_from_own=np.eye(4)))


def _unit_fields(mm_per_unit: float | None) -> dict[str, Any]:
    """Slicer takes a model's numbers for millimetres, and refuses markups that name another unit.

    So the points keep the scan's numbers, to lie on it. If those are not millimetres, the file does not claim that
    they are, and gives their unit in a field that Slicer passes over.
    """
    if mm_per_unit is None or named_unit(mm_per_unit) == 1:
        return {"coordinateUnits": "mm"}
    return {_UNIT_FIELD: mm_per_unit}


def markups_text(marks: LandmarkSet, skipped: Iterable[str] = ()) -> str:
    """Return a `.mrk.json`. `skipped` are points that the user marked as missing, as Slicer's button does."""
    marks = _as_shown(marks)
    points = [
        {
            "id": str(number),
            "label": name,
            "description": status(mark),
            "position": mark.position.tolist(),
            "selected": mark.observed,
            "positionStatus": "defined",
        }
        for number, (name, mark) in enumerate(marks.landmarks.items(), 1)
    ]
    points += [
        {"id": str(number), "label": name, "position": [0.0, 0.0, 0.0], "positionStatus": "missing"}
        for number, name in enumerate(skipped, len(points) + 1)
    ]
    markup = {
        "type": "Fiducial",
        "coordinateSystem": marks.space or "LPS",
        **_unit_fields(marks.mm_per_unit),
    }
    return json.dumps({"@schema": _SCHEMA, "markups": [markup | {"controlPoints": points}]}, indent=2) + "\n"


def _is_placed(status: str) -> bool:
    if status not in _POSITION_STATUSES:
        raise ValueError(f"a positionStatus is {status!r}; it should be one of {', '.join(_POSITION_STATUSES)}")
    return status == "defined"


def read_markups(path: Path) -> LandmarkSet:
    markups = json.loads(path.read_bytes())["markups"]
    if len(markups) != 1:
        raise ValueError(f"it holds {len(markups)} markups; save the one point list alone")
    units = markups[0].get("coordinateUnits", "mm")
    factor = {"mm": 1.0, "um": 0.001}[units if isinstance(units, str) else units[0]]
    landmarks = landmarks_by_name(
        (point.get("label", ""), np.array(point["position"], float) * factor, not is_inferred(point.get("description")))
        for point in markups[0].get("controlPoints", [])
        if _is_placed(point.get("positionStatus", "defined"))
    )
    # Slicer writes "mm" whatever the scan's numbers are, so that says nothing of their unit.
    return _read_as_shown(
        landmarks,
        markups[0].get("coordinateSystem", "LPS"),
        frame_of({"mm_per_unit": markups[0].get(_UNIT_FIELD)}).mm_per_unit,
    )


def read_skipped(path: Path) -> list[str]:
    """The names of the points that a list marks as missing."""
    points = json.loads(path.read_bytes())["markups"][0].get("controlPoints", [])
    return [plain_name(point.get("label", "")) for point in points if point.get("positionStatus") == "missing"]


def fcsv_text(marks: LandmarkSet) -> str:
    marks = _as_shown(marks)
    rows = [
        [number, *mark.position.tolist(), 0, 0, 0, 1, 1, int(mark.observed), 0, name, status(mark), ""]
        for number, (name, mark) in enumerate(marks.landmarks.items(), 1)
    ]
    comments = ("Markups fiducial file version = 4.11", f"CoordinateSystem = {marks.space or 'LPS'}")
    return "".join(f"# {line}\n" for line in (*comments, f"columns = {_FCSV_COLUMNS}")) + csv_text(rows)


def read_fcsv(path: Path) -> LandmarkSet:
    text = path.read_text("utf-8-sig")
    if not (system := re.search(r"CoordinateSystem\s*=\s*(\w+)", text)):
        raise ValueError("it has no '# CoordinateSystem' line")
    lines = [line for line in text.splitlines() if line.strip(" ,") and not line.lstrip('"').startswith("#")]
    rows = list(csv.reader(lines))
    if any(len(row) < 13 for row in rows):
        raise ValueError(f"a row is cut short, or is not separated by commas; expected {_FCSV_COLUMNS}")
    # Newer files add the position's status after the named columns; 2 is "defined".
    placed = [row for row in rows if row[14:15] in ([], ["2"], [""])]
    landmarks = landmarks_by_name(
        (from_inert(row[11]), np.array(row[1:4], float), not is_inferred(row[12])) for row in placed
    )
    return _read_as_shown(landmarks, system[1])
