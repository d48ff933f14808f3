"""`canthus compare`"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.batches import say_other_faces
from canthus.cli.inputs import corrections_folder, is_one_scan, listed_scans, locate_options, with_scheme
from canthus.cli.terminal import ExitStatus, complain, progress, say, say_table, working
from canthus.errors import UsageError

if TYPE_CHECKING:
    from canthus.batch.comparing import CompareOptions

_FORMATS = ".csv .json .html .png, and for one pair .ply .vtk for the map."
_INCLUDE = "Superimpose on this region; may repeat. Regions are as for register, on BEFORE. [default: forehead, bridge]"
_REGION = "Give the change in this region; may repeat. [default: each cheek, nose, lips, chin, jaw]"
_RESULTS = "Keep each pair's result here, so that a batch resumes."
_EXIT_STATUSES = {
    "failed": ExitStatus.UNREADABLE,
    "unreadable": ExitStatus.UNREADABLE,
    "no face": ExitStatus.NO_FACE,
    "not trusted": ExitStatus.NOT_TRUSTED,
}


def compare(
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help="A scan, or a folder of them.")],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help="The later scan, or a folder with the same names.")],
    output: Annotated[list[Path] | None, shared.outputs_option(_FORMATS)] = None,
    include: Annotated[list[str] | None, typer.Option(metavar="REGION", help=_INCLUDE)] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="REGION", help="Do not superimpose on this.")] = None,
    region: Annotated[list[str] | None, typer.Option("--region", metavar="REGION", help=_REGION)] = None,
    range_mm: shared.RangeOption = None,
    tolerance: shared.ToleranceOption = None,
    same_person: shared.SamePersonOption = False,
    force: shared.ForceOption = False,
    definitions: shared.DefinitionsOption = None,
    scheme: shared.SchemeOption = None,
    units: shared.UnitsOption = "auto",
    series: shared.SeriesOption = None,
    skin_level: shared.SkinLevelOption = None,
    intrinsics: shared.IntrinsicsOption = None,
    depth_scale: shared.DepthScaleOption = None,
    jobs: shared.JobsOption = 1,
    results: Annotated[Path | None, typer.Option(metavar="DIR", help=_RESULTS)] = None,
    corrections: shared.CorrectionsOption = None,
    model: shared.ModelOption = None,
) -> None:
    """Give the change between two scans of one face, in millilitres, in millimetres and as a map."""
    from canthus.analysis.change import REPORTED_REGIONS, Change
    from canthus.batch.compared import ComparedBatch
    from canthus.batch.comparing import CompareOptions, pairs_by_name
    from canthus.cli.outputs import check_outputs

    locating = locate_options(
        units, intrinsics=intrinsics, series=series, skin_level=skin_level, depth_scale_mm=depth_scale, model=model
    )
    befores, afters = (listed_scans([source], locating) for source in (before, after))
    if (is_one := is_one_scan([before], befores)) != is_one_scan([after], afters):
        raise UsageError("give two scans, or two folders of scans")
    if is_one and results:
        raise UsageError("--results goes with two folders of scans")
    inputs = [*locating.input_files([*befores, *afters]), *(definitions or ()), *map(Path, scheme or ())]
    check_outputs(output, Change if is_one else ComparedBatch, inputs)
    locating = replace(locating, corrections=corrections_folder(corrections, [*befores, *afters], results))
    options = CompareOptions(
        locating=with_scheme(locating, scheme),
        include=tuple(include or ()),
        exclude=tuple(exclude or ()),
        regions=tuple(region or REPORTED_REGIONS),
        definitions=tuple(definitions or ()),
        force=force,
        range_mm=range_mm,
        tolerance_mm=tolerance,
        same_person=same_person,
    )
    if is_one:
        _compare_one(before, after, output, options)
    else:
        _compare_many(pairs_by_name(before, befores, after, afters), output, options, results, jobs)


def _compare_one(before: Path, after: Path, output: list[Path] | None, options: CompareOptions) -> None:
    from canthus.cli.outputs import reporting_no_face, save
    from canthus.cli.register import say_verdict
    from canthus.report.changes import region_rows

    options.check()
    with reporting_no_face(output, f"From {before} to {after}"), working("Comparing"):
        change = options.compare(before, after)
    if change.is_usable:
        say_table(region_rows(change, options.regions), right=range(1, 7), has_header=True)
    say_verdict(change.reasons, change.notes)
    if not change.is_usable:
        say("No volumes are given. Superimpose on more of the face with --include, or override with --force.")
    save(change, output, regions=options.regions, range_mm=options.range_mm)
    if not change.trusted:
        raise typer.Exit(ExitStatus.NOT_TRUSTED)


def _compare_many(
    pairs: list[tuple[Path, Path]], output: list[Path] | None, options: CompareOptions, results: Path | None, jobs: int
) -> None:
    from canthus.batch.comparing import compare_pairs
    from canthus.batch.entry import FAILURES
    from canthus.batch.kept_pairs import other_pairs
    from canthus.cli.outputs import save

    with progress("Comparing", len(pairs)) as advance:
        batch = compare_pairs(pairs, options, results, jobs, advance)
    say_table([("before", "status"), *((row.lines[0], row.status) for row in batch)], has_header=True)
    for row in batch:
        if row.status in FAILURES:
            for line in (row.fields["reasons"][0], *row.fields.get("traceback", "").splitlines()):
                complain(line)
        elif remarks := [*row.fields["reasons"], *row.fields["notes"]]:
            say(f"{row.lines[0]}: {' '.join(remarks)}", "yellow")
    save(batch, output)
    if results:
        say_other_faces(other_pairs(results, pairs), results, options.locating.corrections)
    if failures := [_EXIT_STATUSES[row.status] for row in batch if row.status != "trusted"]:
        raise typer.Exit(min(failures))
