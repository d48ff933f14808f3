"""`canthus register`"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.inputs import corrections_folder, locate_options
from canthus.cli.terminal import ExitStatus, say, say_table, working
from canthus.errors import NoFaceError

if TYPE_CHECKING:
    from canthus.registration.result import Registration

_FORMATS = ".json .txt .tfm for the transform, .ply .obj .stl .vtk .glb .npy .xyz .csv for the moved scan, .html .png."

_SideDistance = Annotated[str | None, typer.Option(metavar="LANDMARK,LANDMARK,MM", help=shared.DISTANCE_HELP)]
_SideFace = Annotated[int | None, typer.Option(min=1, help="Which of several faces on this side.")]
_SideSeries = Annotated[int | None, typer.Option(min=1, help="As --series, for this side.")]


def register(
    moving: Annotated[Path, typer.Argument(metavar="MOVING", help="The scan to move.")],
    fixed: Annotated[Path, typer.Argument(metavar="FIXED", help="The scan to put it on.")],
    output: Annotated[list[Path] | None, shared.outputs_option(_FORMATS)] = None,
    include: shared.IncludeOption = None,
    exclude: shared.ExcludeOption = None,
    target: shared.TargetOption = None,
    tolerance: shared.ToleranceOption = None,
    same_person: shared.SamePersonOption = False,
    force: shared.ForceOption = False,
    units: shared.UnitsOption = "auto",
    moving_units: shared.SideUnitsOption = None,
    fixed_units: shared.SideUnitsOption = None,
    moving_landmarks: shared.SideLandmarksOption = None,
    fixed_landmarks: shared.SideLandmarksOption = None,
    moving_distance: _SideDistance = None,
    fixed_distance: _SideDistance = None,
    moving_face: _SideFace = None,
    fixed_face: _SideFace = None,
    series: shared.SeriesOption = None,
    moving_series: _SideSeries = None,
    fixed_series: _SideSeries = None,
    skin_level: shared.SkinLevelOption = None,
    intrinsics: shared.IntrinsicsOption = None,
    depth_scale: shared.DepthScaleOption = None,
    corrections: shared.CorrectionsOption = None,
    model: shared.ModelOption = None,
    device: shared.DeviceOption = "cpu",
) -> None:
    """Find the rigid transform from MOVING to FIXED, and say whether to trust it."""
    from canthus.api.register import register as register_scans
    from canthus.api.sources import files_among
    from canthus.cli.outputs import check_outputs, reporting_no_face, saved_first, write_no_face_reports
    from canthus.model.loading import load_bundle
    from canthus.registration.result import Registration

    both = locate_options(intrinsics=intrinsics, depth_scale_mm=depth_scale, skin_level=skin_level)
    targets = shared.parse_targets(target)
    inputs = [*both.input_files([moving, fixed]), moving_landmarks, fixed_landmarks, *files_among(targets)]
    check_outputs(output, Registration, inputs)
    bundle, scans = load_bundle(model, device), {}
    for role, path, number in (("moving", moving, moving_series), ("fixed", fixed, fixed_series)):
        with reporting_no_face(output, str(path)), working("Reading"):
            scans[role] = replace(both, series=number or series).read(path)
    try:
        with working("Registering"):
            result = register_scans(
                scans["moving"],
                scans["fixed"],
                shared.parse_units(units),
                moving_units=shared.parse_units(moving_units) if moving_units else None,
                fixed_units=shared.parse_units(fixed_units) if fixed_units else None,
                moving_landmarks=moving_landmarks,
                fixed_landmarks=fixed_landmarks,
                moving_distance=shared.parse_distance(moving_distance),
                fixed_distance=shared.parse_distance(fixed_distance),
                moving_face=moving_face,
                fixed_face=fixed_face,
                include=include or (),
                exclude=exclude or (),
                targets=targets,
                tolerance_mm=tolerance,
                same_person=same_person,
                corrections=corrections_folder(corrections, [moving, fixed]),
                model=bundle,
            )
    except NoFaceError as error:
        faceless = scans[error.side or "moving"]
        write_no_face_reports(output, faceless.name, faceless, error)
        raise
    with saved_first(result, output, force=force):
        say_registration(result)
    if not result.trusted:
        raise typer.Exit(ExitStatus.NOT_TRUSTED)


def say_verdict(reasons: list[str], notes: list[str]) -> None:
    say("NOT TRUSTED" if reasons else "Trusted", "bold red" if reasons else "bold green")
    for reason in reasons:
        say(f"- {reason}")
    for note in notes:
        say(note, "yellow")


def say_registration(result: Registration) -> None:
    from canthus.report.results import registration_figures

    say_table([[f"{value:.6f}" for value in row] for row in result.matrix], right=range(4))
    say_table(registration_figures(result))
    say_verdict(result.reasons, result.notes)
