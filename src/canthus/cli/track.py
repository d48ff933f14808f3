"""`canthus track`"""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.terminal import ExitStatus, progress, say, working
from canthus.errors import CanthusError, InputError


def _frame_order(path: Path) -> str:
    """Numbers in names count as numbers, so frame 10 follows frame 9."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(24), str(path))


def track(
    frames: Annotated[Path, typer.Argument(metavar="FRAMES", help="A folder of one camera's clouds or depth images.")],
    fixed: Annotated[Path, typer.Argument(metavar="FIXED", help="The scan to put them on.")],
    output: Annotated[list[Path], shared.outputs_option(".csv .json.")],
    include: shared.IncludeOption = None,
    exclude: shared.ExcludeOption = None,
    target: shared.TargetOption = None,
    tolerance: shared.ToleranceOption = None,
    force: shared.ForceOption = False,
    units: shared.UnitsOption = "auto",
    fixed_units: shared.SideUnitsOption = None,
    fixed_landmarks: shared.SideLandmarksOption = None,
    series: shared.SeriesOption = None,
    skin_level: shared.SkinLevelOption = None,
    intrinsics: shared.IntrinsicsOption = None,
    depth_scale: shared.DepthScaleOption = None,
    model: shared.ModelOption = None,
    device: shared.DeviceOption = "cpu",
) -> None:
    """Register every frame in a folder to FIXED, each starting from the last."""
    from canthus.api.options import LocateOptions
    from canthus.api.reference import Reference
    from canthus.cli.outputs import check_outputs, name_passed_over, write
    from canthus.detection.bundle.loading import load_bundle
    from canthus.io.folders import find_scans
    from canthus.report.frames import FrameRow, frames_bytes

    options = LocateOptions(
        shared.parse_units(units),
        series=series,
        intrinsics=shared.parse_intrinsics(intrinsics),
        depth_scale_mm=depth_scale,
        skin_level=skin_level,
    )
    listing = find_scans([frames], has_intrinsics=intrinsics is not None)
    name_passed_over(listing)
    paths = [path for path in listing.scans if os.path.realpath(path) != os.path.realpath(fixed)]
    if not (frames.is_dir() and paths):
        raise InputError(f"{frames}: is not a folder with frames in it; depth images need intrinsics")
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
            model=bundle,
        )
    rows = []
    with progress("Registering", len(paths)) as advance:
        for path in sorted(paths, key=_frame_order):
            try:
                rows.append(FrameRow.of(str(path), reference.register(options.read(path), options.units), force))
            except CanthusError as error:
                rows.append(FrameRow(str(path), False, [str(error)]))
            advance()
    doubtful = [row for row in rows if not row.trusted]
    followed = sum(row.followed for row in rows)
    say(f"{len(rows) - len(doubtful)} of {len(rows)} frames trusted; {followed} followed from the frame before.")
    if doubtful:
        say(f"First not trusted: {doubtful[0].frame}: {doubtful[0].reasons[0]}", "yellow")
    write({file: frames_bytes(rows, suffix, bundle.sha256) for file, suffix in formats.items()})
    if doubtful:
        raise typer.Exit(ExitStatus.NOT_TRUSTED)
