"""`canthus align`"""

from pathlib import Path
from typing import Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.inputs import corrections_folder, locate_options, located_face
from canthus.cli.terminal import say, say_table

_FORMATS = ".ply .obj .stl .vtk .glb .npy .xyz .csv for the scan, .json .txt .tfm for the transform, .html .png."


def align(
    scan: Annotated[Path, typer.Argument(metavar="SCAN")],
    output: Annotated[list[Path] | None, shared.outputs_option(_FORMATS)] = None,
    units: shared.UnitsOption = "auto",
    distance: shared.DistanceOption = None,
    face: shared.FaceOption = None,
    series: shared.SeriesOption = None,
    skin_level: shared.SkinLevelOption = None,
    intrinsics: shared.IntrinsicsOption = None,
    depth_scale: shared.DepthScaleOption = None,
    corrections: shared.CorrectionsOption = None,
    model: shared.ModelOption = None,
) -> None:
    """Set a scan upright, in millimetres.

    The origin is at the nasion, with x to the subject's left, y up and z forward.
    """
    from canthus.api.align import Aligned
    from canthus.api.align import align as align_face
    from canthus.cli.outputs import check_outputs, saved_first
    from canthus.report.results import face_summary

    options = locate_options(
        units,
        distance,
        intrinsics,
        face=face,
        series=series,
        skin_level=skin_level,
        depth_scale_mm=depth_scale,
        model=model,
        corrections=corrections_folder(corrections, [scan]),
    )
    check_outputs(output, Aligned, options.input_files([scan]))
    aligned = align_face(located_face(scan, options, output))
    with saved_first(aligned, output):
        say_table([[f"{value:.6f}" for value in row] for row in aligned.matrix], right=range(4))
        say(face_summary(aligned.face))
        for note in aligned.notes:
            say(note, "yellow")
