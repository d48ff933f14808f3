"""MeshLab's picked points. The format has no field for it, so an inferred point says so in its name."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from defusedxml.ElementTree import fromstring

from canthus.io.frame_fields import frame_of, frame_texts
from canthus.io.landmarks.naming import INFERRED, landmarks_by_name
from canthus.io.text import one_line_text
from canthus.landmarks import LandmarkSet

_MARK = f" ({INFERRED})"


def picked_points_text(marks: LandmarkSet) -> str:
    root = Element("PickedPoints", frame_texts(marks.frame))
    for name, mark in marks.landmarks.items():
        position = dict(zip("xyz", map(repr, mark.position.tolist()), strict=True))
        SubElement(root, "point", position, active="1", name=one_line_text(name) + ("" if mark.observed else _MARK))
    indent(root)
    return f"<!DOCTYPE PickedPoints>\n{tostring(root, 'unicode')}\n"


def read_picked_points(path: Path) -> LandmarkSet:
    root = fromstring(path.read_bytes())
    points = [point.attrib for point in root.iter("point") if point.get("active") != "0"]
    return LandmarkSet.in_frame(
        landmarks_by_name(
            (
                point["name"].removesuffix(_MARK),
                [float(point[axis]) for axis in "xyz"],
                not point["name"].endswith(_MARK),
            )
            for point in points
        ),
        frame_of(root.attrib),
    )
