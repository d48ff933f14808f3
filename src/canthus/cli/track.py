"""`canthus track`"""

from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.batches import corrections_folder
from canthus.cli.frames import listed_frames, timestamp_of
from canthus.cli.terminal import ExitStatus, progress, say, working
from canthus.errors import CanthusError


def track(
    frames: Annotated[Path, typer.Argument(metavar="FRAMES", help="A folder of one camera's clouds or depth images.")],
    fixed: Annotated[Path, typer.Argument(metavar="FIXED", help="The scan to put them on.")],
    output: Annotated[list[Path], shared.outputs_option(".csv .json.")],
    include: shared.IncludeOption = None,
    exclude: shared.ExcludeOption = None,
    target: shared.TargetOption = None,
    tolerance: shared.ToleranceOption = None,
    same_person: shared.SamePersonOption = False,
    force: shared.ForceOption = False,
    units: shared.UnitsOption = "auto",
    fixed_units: shared.SideUnitsOption = None,
    fixed_landmarks: shared.SideLandmarksOption = None,
    series: shared.SeriesOption = None,
    skin_level: shared.SkinLevelOption = None,
    intrinsics: shared.IntrinsicsOption = None,
    depth_scale: shared.DepthScaleOption = None,
    corrections: shared.CorrectionsOption = None,
    model: shared.ModelOption = None,
    device: shared.DeviceOption = "cpu",
) -> None:
    """Register every frame in a folder to FIXED, each starting from the last."""
    from canthus.api.options import LocateOptions
    from canthus.api.reference import Reference
    from canthus.cli.outputs import check_outputs, write
    from canthus.model.loading import load_bundle
    from canthus.report.frames import FrameRow, frames_bytes

    options = LocateOptions(
        shared.parse_units(units),
        series=series,
        intrinsics=shared.parse_intrinsics(intrinsics),
        depth_scale_mm=depth_scale,
        skin_level=skin_level,
    )
    paths = listed_frames(frames, intrinsics is not None, [fixed])
    targets = shared.parse_targets(target)
    scan_files = [file for path in (fixed, *paths) for file in options.files_of(path)]
    formats = check_outputs(
        output, (".csv", ".json"), [fixed, fixed_landmarks, *shared.files_among(targets), *scan_files]
    )
    with working("Preparing"):
        bundle, image = load_bundle(model, device), options.read(fixed)
        # The frames' unit must not rescale a file that states its own, such as a CT.
        unit = shared.parse_units(fixed_units or ("auto" if image.mm_per_unit else units))
        reference = Reference(
            image,
            unit,
            landmarks=fixed_landmarks,
            include=include or (),
            exclude=exclude or (),
            targets=targets,
            tolerance_mm=tolerance,
            same_person=same_person,
            corrections=corrections_folder(corrections, [fixed]),
            model=bundle,
        )
    rows = []
    with progress("Registering", len(paths)) as advance:
        for path in paths:
            try:
                row = FrameRow.of(str(path), reference.register(options.read(path), options.units), force)
            except CanthusError as error:
                row = FrameRow(str(path), False, [str(error)])
            rows.append(replace(row, timestamp=timestamp_of(path)))
            advance()
    doubtful = [row for row in rows if not row.trusted]
    followed = sum(row.followed for row in rows)
    say(f"{len(rows) - len(doubtful)} of {len(rows)} frames trusted; {followed} followed from the frame before.")
    if scales := [row.scale for row in rows if row.trusted and row.scale]:
        say(f"Fitted scale, fixed to frames: {median(scales):.3f}. Poses are in the camera's own millimetres.")
    for note in dict.fromkeys([*reference.notes, *(note for row in rows for note in row.notes)]):
        say(note, "yellow")
    if doubtful:
        say(f"First not trusted: {doubtful[0].frame}: {doubtful[0].reasons[0]}", "yellow")
    write({file: frames_bytes(rows, suffix, bundle.sha256) for file, suffix in formats.items()})
    if doubtful:
        raise typer.Exit(ExitStatus.NOT_TRUSTED)
