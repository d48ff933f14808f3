"""3D Slicer's point lists. An inferred point is described so, and left unselected for another colour."""

import csv
import json
import re
from pathlib import Path

import numpy as np

from canthus.io.landmarks.naming import INFERRED, gathered, status
from canthus.io.text import csv_text, from_inert
from canthus.landmarks import LandmarkSet
from canthus.scan import Space

# An identifier that Slicer requires; nothing fetches it.
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/"
    "Modules/Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)
_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_SPACES: dict[str, Space] = {"RAS": "RAS", "0": "RAS", "LPS": "LPS", "1": "LPS"}


def _space(name: str) -> Space:
    if name not in _SPACES:
        raise ValueError(f"its coordinate system is {name!r}; save it in LPS or RAS")
    return _SPACES[name]


def markups_text(marks: LandmarkSet) -> str:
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
    # Slicer reads any model's numbers as millimetres, so these must say the same to lie on it.
    markup = {"type": "Fiducial", "coordinateSystem": marks.space or "LPS", "coordinateUnits": "mm"}
    return json.dumps({"@schema": _SCHEMA, "markups": [markup | {"controlPoints": points}]}, indent=2) + "\n"


def read_markups(path: Path) -> LandmarkSet:
    markups = json.loads(path.read_bytes())["markups"]
    if len(markups) != 1:
        raise ValueError(f"it holds {len(markups)} markups; save the one point list alone")
    units = markups[0].get("coordinateUnits", "mm")
    factor = {"mm": 1.0, "um": 0.001}[units if isinstance(units, str) else units[0]]
    landmarks = gathered(
        (point.get("label", ""), np.multiply(point["position"], factor), point.get("description") != INFERRED)
        for point in markups[0].get("controlPoints", [])
        if point.get("positionStatus", "defined") == "defined"
    )
    return LandmarkSet(landmarks, space=_space(markups[0].get("coordinateSystem", "LPS")))


def fcsv_text(marks: LandmarkSet) -> str:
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
    landmarks = gathered((from_inert(row[11]), np.array(row[1:4], float), row[12] != INFERRED) for row in placed)
    return LandmarkSet(landmarks, space=_space(system[1]))
