"""`canthus register`"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.terminal import Status, say, say_table, working
from canthus.errors import NoFaceError

if TYPE_CHECKING:
    from canthus.api.options import LocateOptions
    from canthus.detection.bundle.loading import Bundle
    from canthus.detection.face import Face
    from canthus.registration.result import Registration
    from canthus.scan import Scan

_FORMATS = ".json .txt .tfm for the transform, .ply .obj .stl .vtk .glb .npy .xyz .csv for the moved scan, .html .png."

_SideDistance = Annotated[str | None, typer.Option(metavar="LANDMARK,LANDMARK,MM", help=shared.DISTANCE_HELP)]
_SideFace = Annotated[int | None, typer.Option(min=1, help="Which of several faces on this side.")]
_SideSeries = Annotated[int | None, typer.Option(min=1, help="As --series, for this side.")]


def register(
    moving: Annotated[Path, typer.Argument(metavar="MOVING", help="The scan to move.")],
    fixed: Annotated[Path, typer.Argument(metavar="FIXED", help="The scan to put it on.")],
    output: Annotated[list[Path] | None, shared.outputs_option(_FORMATS)] = None,
    exclude: shared.ExcludeOption = None,
    target: Annotated[
        list[str] | None, typer.Option(metavar="X,Y,Z", help="Bound the error at this point of FIXED; may repeat.")
    ] = None,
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
    intrinsics: shared.IntrinsicsOption = None,
    depth_scale: shared.DepthScaleOption = None,
    model: shared.ModelOption = None,
    device: shared.DeviceOption = "cpu",
) -> None:
    """Find the rigid transform from MOVING to FIXED, and say whether to trust it."""
    from canthus.api.options import LocateOptions
    from canthus.api.register import register as register_scans
    from canthus.cli.outputs import REPORTS, checked, withhold, write
    from canthus.detection.bundle.loading import load_bundle
    from canthus.io.write import SCAN_WRITERS
    from canthus.report.reports import no_face_report

    both = LocateOptions(intrinsics=shared.parse_intrinsics(intrinsics), depth_scale_mm=depth_scale)
    moving_options, fixed_options = (
        replace(
            both,
            units=shared.parse_units(unit or units),
            known_distance=shared.parse_distance(distance),
            series=number or series,
        )
        for unit, distance, number in (
            (moving_units, moving_distance, moving_series),
            (fixed_units, fixed_distance, fixed_series),
        )
    )
    targets = [shared.parse_numbers(text, "X,Y,Z") for text in target or ()]
    inputs = [*both.files_of(moving), *both.files_of(fixed), moving_landmarks, fixed_landmarks]
    formats = checked(output, (".json", ".txt", ".tfm", *SCAN_WRITERS, *REPORTS), inputs)
    bundle = load_bundle(model, device)
    with working("Reading"):
        scans = {"moving": moving_options.read(moving), "fixed": fixed_options.read(fixed)}
    try:
        with working("Registering"):
            result = register_scans(
                _chosen("moving", scans["moving"], moving_options, moving_face, bundle),
                _chosen("fixed", scans["fixed"], fixed_options, fixed_face, bundle),
                moving_units=moving_options.units,
                fixed_units=fixed_options.units,
                moving_landmarks=moving_landmarks,
                fixed_landmarks=fixed_landmarks,
                exclude=exclude or (),
                model=bundle,
            )
    except NoFaceError as error:
        faceless = scans[error.side or "moving"]
        write(
            {
                file: no_face_report(faceless, error).as_bytes(suffix)
                for file, suffix in formats.items()
                if suffix in REPORTS
            }
        )
        raise
    allowed = {
        file: suffix for file, suffix in formats.items() if result.trusted or force or suffix in (".json", *REPORTS)
    }
    contents = {file: _result_bytes(result, suffix, moving, bundle, targets) for file, suffix in allowed.items()}
    say_registration(result, targets)
    write(contents)
    for file in formats.keys() - allowed:
        withhold(file)
    if not result.trusted:
        raise typer.Exit(Status.NOT_TRUSTED)


def _chosen(side: str, scan: Scan, options: LocateOptions, face: int | None, bundle: Bundle) -> Scan | Face:
    """Locate a side here only if it has options that `canthus.register` does not take."""
    if face is None and options.known_distance is None:
        return scan
    try:
        return replace(options, face=face or 1).locate(scan, bundle)
    except NoFaceError as error:
        raise error.on_side(side) from None


def say_verdict(reasons: list[str]) -> None:
    say("NOT TRUSTED" if reasons else "Trusted", "bold red" if reasons else "bold green")
    for reason in reasons:
        say(f"- {reason}")


def say_registration(result: Registration, targets: list[tuple[float, ...]]) -> None:
    from canthus.report.results import registration_figures

    say_table([[f"{value:.6f}" for value in row] for row in result.matrix], right=range(4))
    bounds = [(f"95 % error bound at {target}", f"{result.error_bound95_mm(target):.2f} mm") for target in targets]
    say_table(registration_figures(result) + bounds * result.trusted)
    say_verdict(result.reasons)


def _result_bytes(
    result: Registration, suffix: str, moving: Path, bundle: Bundle, targets: list[tuple[float, ...]]
) -> bytes:
    from canthus.io.textures import with_texture_baked
    from canthus.io.transforms import TRANSFORM_WRITERS
    from canthus.io.write import SCAN_WRITERS
    from canthus.report.reports import registration_report
    from canthus.report.results import registration_json, transform_of

    if suffix == ".json":
        return registration_json(result, bundle.sha256, targets).encode()
    if suffix in TRANSFORM_WRITERS:
        return TRANSFORM_WRITERS[suffix](transform_of(result)).encode()
    if suffix in SCAN_WRITERS:
        return SCAN_WRITERS[suffix](transform_of(result).of_scan(with_texture_baked(result.moving.scan, moving)))
    return registration_report(result).as_bytes(suffix)
