"""`canthus track`"""

from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.inputs import corrections_folder, listed_frames, locate_options
from canthus.cli.terminal import ExitStatus, progress, say, working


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
    """Register every frame in a folder to one scan, each starting from the last."""
    from canthus.api.reference import Reference
    from canthus.api.sources import files_among
    from canthus.cli.outputs import check_outputs, save
    from canthus.report.frames import Tracked

    options = locate_options(
        units,
        intrinsics=intrinsics,
        series=series,
        skin_level=skin_level,
        depth_scale_mm=depth_scale,
        model=model,
        device=device,
    )
    paths, targets = listed_frames(frames, intrinsics is not None, [fixed]), shared.parse_targets(target)
    check_outputs(output, Tracked, [*options.input_files([fixed, *paths]), fixed_landmarks, *files_among(targets)])
    with working("Preparing"):
        bundle, image = options.bundle, options.read(fixed)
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
    with progress("Registering", len(paths)) as advance:
        tracked = reference.track(paths, options.units, force=force, on_progress=advance, **options.read_options)
    say(repr(tracked))
    if scales := [row.scale for row in tracked.rows if row.trusted and row.scale]:
        say(f"Fitted scale, fixed to frames: {median(scales):.3f}. Poses are in the camera's own millimetres.")
    for note in dict.fromkeys([*reference.notes, *(note for row in tracked.rows for note in row.notes)]):
        say(note, "yellow")
    if doubtful := [row for row in tracked.rows if not row.trusted]:
        say(f"First not trusted: {doubtful[0].frame}: {doubtful[0].reasons[0]}", "yellow")
    save(tracked, output)
    if doubtful:
        raise typer.Exit(ExitStatus.NOT_TRUSTED)
