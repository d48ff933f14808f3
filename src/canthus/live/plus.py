"""How PLUS turns the frames that it passes on. No face can reveal that: a turned frame is a camera held upside down."""

from pathlib import Path
from typing import Any, Literal, cast

from defusedxml.ElementTree import fromstring
from numpy.typing import NDArray

from canthus.io.failures import reading

Orientation = Literal["MF", "MN", "UF", "UN"]
"""A source's `PortUsImageOrientation`. PLUS converts every frame from that to MF, so MF leaves it as it came."""


def as_captured(steps: NDArray[Any], orientation: Orientation) -> NDArray[Any]:
    """Undo PLUS's conversion, in which U reverses the columns and N the rows."""
    return steps[:: -1 if "N" in orientation else 1, :: -1 if "U" in orientation else 1]


def read_orientation(path: Path) -> Orientation:
    """Return that of the depth source in a configuration file of PLUS's."""
    with reading(path, "a PLUS configuration"):
        videos = [each for each in fromstring(path.read_bytes()).iter("DataSource") if each.get("Type") == "Video"]
        depths = [each for each in videos if "DEPTH" in f"{each.get('FrameType')} {each.get('Id')}".upper()] or videos
        stated = {each.get("PortUsImageOrientation", "")[:2].upper() for each in depths}
        if len(stated) != 1 or not stated <= {"MF", "MN", "UF", "UN"}:
            raise ValueError("it does not give its depth source one PortUsImageOrientation; give --orientation")
        return cast(Orientation, stated.pop())
