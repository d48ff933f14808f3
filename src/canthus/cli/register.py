"""`canthus register`"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.batches import corrections_folder
from canthus.cli.provenance import provenance
from canthus.cli.terminal import ExitStatus, say, say_table, working
from canthus.errors import NoFaceError

if TYPE_CHECKING:
    from canthus.model.loading import Bundle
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
    from canthus.api.options import LocateOptions
    from canthus.api.register import register as register_scans
    from canthus.cli.outputs import REPORTS, check_outputs, reporting_no_face, withhold, write, write_no_face_reports
    from canthus.io.write import SCAN_WRITERS
    from canthus.model.loading import load_bundle

    both = LocateOptions(
        intrinsics=shared.parse_intrinsics(intrinsics), depth_scale_mm=depth_scale, skin_level=skin_level
    )
    targets = shared.parse_targets(target)
    inputs = [moving, fixed, *both.files_of(moving), *both.files_of(fixed), moving_landmarks, fixed_landmarks]
    inputs += shared.files_among(targets)
    formats = check_outputs(output, (".json", ".txt", ".tfm", *SCAN_WRITERS, *REPORTS), inputs)
    bundle, scans = load_bundle(model, device), {}
    for role, path, number in (("moving", moving, moving_series), ("fixed", fixed, fixed_series)):
        with reporting_no_face(formats, str(path)), working("Reading"):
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
        write_no_face_reports(formats, faceless.name, faceless, error)
        raise
    allowed = {
        file: suffix for file, suffix in formats.items() if result.trusted or force or suffix in (".json", *REPORTS)
    }
    contents: dict[Path, bytes] = {}
    for file, suffix in allowed.items():
        contents |= _result_files(result, file, suffix, moving, bundle)
    say_registration(result)
    write(contents)
    for file in formats.keys() - allowed:
        withhold(file)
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


def _result_files(result: Registration, file: Path, suffix: str, moving: Path, bundle: Bundle) -> dict[Path, bytes]:
    from canthus.io.textures import with_texture
    from canthus.io.transforms import TRANSFORM_WRITERS
    from canthus.io.write import SCAN_WRITERS
    from canthus.io.write_textured import scan_files
    from canthus.report.reports import registration_report
    from canthus.report.results import registration_json, transform_of

    if suffix == ".json":
        return {file: registration_json(result, bundle.sha256).encode()}
    if suffix in TRANSFORM_WRITERS:
        return {file: TRANSFORM_WRITERS[suffix](transform_of(result)).encode()}
    if suffix in SCAN_WRITERS:
        return scan_files(transform_of(result).of_scan(with_texture(result.moving.scan, moving)), file, suffix)
    return {file: registration_report(result).as_bytes(suffix, provenance(bundle.sha256))}
