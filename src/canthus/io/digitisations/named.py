"""Digitisations that are lists of named points: ANT's `.elc`, and tables such as BIDS's `electrodes.tsv`."""

import json
import re
from pathlib import Path

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.io.digitisations.digitisation import Digitisation, fiducial_name, of_named_points
from canthus.io.landmarks.spreadsheet import names_of
from canthus.io.tables.layout import parse_table
from canthus.units import MM_PER_UNIT

_BIDS_TABLES = ("electrodes.tsv", "optodes.tsv")
_BIDS_KINDS = ("EEG", "iEEG", "NIRS")


def read_elc(path: Path) -> Digitisation:
    """Its labels stand before each position, or in a section of their own. MNE's reader drops its head shape."""
    settings, sections, rows = {}, {}, list[str]()
    for line in map(str.strip, path.read_text("utf-8-sig", errors="replace").splitlines()):
        if line in ("Positions", "Labels", "HeadShapePoints", "Polygons"):
            sections[line] = rows = []
        elif setting := re.fullmatch(r"((?:Number|Unit|Reference|Type)\w*)\s*=?\s*(\S*)", line):
            settings[setting[1]], rows = setting[2], []
        elif line and not line.startswith("#"):
            rows.append(line)
    labels, _, numbers = zip(*(row.rpartition(":") for row in sections["Positions"]), strict=True)
    names = list(map(str.strip, labels)) if all(labels) else sections["Labels"]
    names = names if len(names) == len(numbers) else " ".join(names).split()
    head_shape = np.array([row.split() for row in sections.get("HeadShapePoints", [])], float).reshape(-1, 3)
    for name, count in (("NumberPositions", len(numbers)), ("NumberHeadShapePoints", len(head_shape))):
        if count < int(settings.get(name, 0)) or len(names) != len(numbers):
            raise ValueError(f"it is truncated: it holds fewer points or labels than its {name}")
    unit = settings.get("UnitPosition", "mm")
    head_shape *= MM_PER_UNIT[settings.get("UnitHeadShapePoints", unit)] / MM_PER_UNIT[unit]
    positions = np.vstack([np.array([row.split() for row in numbers], float), head_shape])
    return of_named_points(str(path), [*names, *[""] * len(head_shape)], positions)


def read_table(path: Path) -> Digitisation:
    table = parse_table(path.read_text("utf-8-sig"))
    if (names := names_of(table)) is None:
        raise ValueError("its table names no point, so it is a scan; for an optical scan, give its fiducials too")
    positions = table.numbers(table.xyz_columns())
    if path.name.endswith(_BIDS_TABLES) and len(set(map(fiducial_name, names)) - {None}) < 3:
        fiducials = _bids_fiducials(path)
        names, positions = [*names, *fiducials], np.vstack([positions, *fiducials.values()])
    return of_named_points(str(path), names, positions)


def _bids_fiducials(table: Path) -> dict[str, Floats]:
    """Return those of the `coordsystem.json` beside the table, in the table's unit."""
    fields = json.loads(table.with_name(re.sub(r"[a-z]+\.tsv$", "coordsystem.json", table.name)).read_bytes())
    kind = next((kind for kind in _BIDS_KINDS if f"{kind}CoordinateSystem" in fields), _BIDS_KINDS[0])
    group = "AnatomicalLandmark" if "AnatomicalLandmarkCoordinates" in fields else "Fiducials"
    if f"{group}Coordinates" not in fields:
        raise ValueError("neither the table nor its coordsystem.json has the nasion, LPA and RPA")
    system, unit = fields.get(f"{kind}CoordinateSystem"), fields.get(f"{kind}CoordinateUnits")
    if fields.get(f"{group}CoordinateSystem", system) != system:
        raise ValueError("its coordsystem.json has the fiducials in another system than the table's")
    own_unit = fields.get(f"{group}CoordinateUnits", unit)
    factor = 1.0 if own_unit == unit else MM_PER_UNIT[own_unit] / MM_PER_UNIT[unit]
    return {
        name: factor * np.array(at, float) for name, at in fields[f"{group}Coordinates"].items() if fiducial_name(name)
    }
