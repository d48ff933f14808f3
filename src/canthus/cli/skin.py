"""`canthus skin`"""

from pathlib import Path
from typing import Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.terminal import say, working
from canthus.errors import UsageError

_FORMATS = ".ply .obj .stl .vtk .glb .npy .xyz .csv for the skin, .html .png for its outline on three slices."


def skin(
    volume: Annotated[Path, typer.Argument(metavar="VOLUME", help="A CT or MRI: a file, or a folder of DICOM.")],
    output: Annotated[list[Path], shared.outputs_option(_FORMATS)],
    skin_level: shared.SkinLevelOption = None,
    series: shared.SeriesOption = None,
) -> None:
    """Save the outer skin of a CT or MRI as a mesh, and show where it was traced.

    No face is needed.
    """
    from canthus.api.read import read
    from canthus.cli.outputs import check_outputs, reporting_no_face, saved_first
    from canthus.io.companions import files_of
    from canthus.report.reports import skin_summary
    from canthus.scan import Scan

    check_outputs(output, Scan, [volume, *files_of(volume)])
    with reporting_no_face(output, str(volume)), working("Tracing the skin"):
        scan = read(volume, series=series, skin_level=skin_level)
    if not scan.sections:
        raise UsageError(f"{volume}: is a surface already, and not a CT or MRI")
    with saved_first(scan, output):
        say(skin_summary(scan))
