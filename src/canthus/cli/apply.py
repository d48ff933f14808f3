"""`canthus apply`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from canthus.cli import options as shared
from canthus.errors import UsageError

_SPACE = "INPUT's coordinate system, for a file that does not state it."
_UNITS = "The unit of the scan that INPUT belongs to, for a file that does not state it: mm, cm, m, in or a number."
_FORMATS = ".ply .obj .stl .vtk .glb .npy .xyz .csv for a scan; .json .csv .mrk.json .fcsv .pp .tps for landmarks."


def apply(
    transform: Annotated[Path, typer.Argument(metavar="TRANSFORM", help="A saved .json, .txt or .tfm.")],
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A mesh, cloud or landmark file.")],
    output: Annotated[list[Path], shared.outputs_option(_FORMATS)],
    inverse: Annotated[bool, typer.Option("--inverse", help="Go from the fixed scan to the moving one.")] = False,
    space: Annotated[Literal["RAS", "LPS"] | None, typer.Option(case_sensitive=False, help=_SPACE)] = None,
    units: Annotated[str, typer.Option(metavar="UNIT", help=_UNITS, show_default=False)] = "auto",
    force: shared.ForceOption = False,
    chosen: shared.LandmarksOption = None,
    tps_inferred: shared.InferredOption = False,
) -> None:
    """Put a saved transform on another scan, or on landmarks.

    They are given in the moving scan's coordinates.
    """
    from canthus.api.apply import apply as apply_transform
    from canthus.cli.outputs import check_outputs, save
    from canthus.io.companions import files_of
    from canthus.io.landmarks import holds_landmarks
    from canthus.landmarks import LandmarkSet
    from canthus.scan import Scan

    is_landmarks = holds_landmarks(source)
    if chosen and not is_landmarks:
        raise UsageError(f"{source}: is a scan, and --landmarks goes with a landmark file")
    check_outputs(output, LandmarkSet if is_landmarks else Scan, [transform, source, *files_of(source)])
    moved = apply_transform(transform, source, shared.parse_units(units), inverse=inverse, space=space, force=force)
    save(moved, output, landmarks=chosen or (), tps_inferred=tps_inferred)
