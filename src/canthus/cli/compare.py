"""`canthus compare`"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.batches import (
    corrections_folder,
    input_files,
    is_one_scan,
    listed_scans,
    read_scheme,
    scheme_files,
)
from canthus.cli.provenance import provenance
from canthus.cli.terminal import ExitStatus, complain, progress, say, say_table, working
from canthus.errors import UsageError

if TYPE_CHECKING:
    from canthus.analysis.change import Change
    from canthus.batch.comparing import CompareOptions

_FORMATS = ".csv .json .html .png, and for one pair .ply .vtk for the map."
_INCLUDE = "Superimpose on this region; may repeat. Regions are as for register, on BEFORE. [default: forehead, bridge]"
_REGION = "Give the change in this region; may repeat. [default: each cheek, nose, lips, chin, jaw]"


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
    corrections: shared.CorrectionsOption = None,
    model: shared.ModelOption = None,
) -> None:
    """Superimpose two scans of one face, and give the change in millilitres, in millimetres and as a map."""
    from canthus.analysis.change import REPORTED_REGIONS
    from canthus.api.options import LocateOptions
    from canthus.batch.comparing import SUFFIXES, CompareOptions, pairs_by_name
    from canthus.cli.outputs import check_outputs
    from canthus.report.maps import MESH_SUFFIXES

    camera = shared.parse_intrinsics(intrinsics)
    locating = LocateOptions(
        shared.parse_units(units),
        series=series,
        intrinsics=camera,
        depth_scale_mm=depth_scale,
        model=model,
        skin_level=skin_level,
    )
    befores, afters = (listed_scans([source], locating) for source in (before, after))
    if (is_one := is_one_scan([before], befores)) != is_one_scan([after], afters):
        raise UsageError("give two scans, or two folders of scans")
    inputs = [*input_files([*befores, *afters], locating), *(definitions or ()), *scheme_files(scheme)]
    formats = check_outputs(output, (*SUFFIXES, *MESH_SUFFIXES) if is_one else SUFFIXES, inputs)
    locating = replace(locating, corrections=corrections_folder(corrections, [*befores, *afters]))
    options = CompareOptions(
        locating=replace(locating, scheme=read_scheme(scheme, locating)),
        include=include or (),
        exclude=exclude or (),
        regions=region or REPORTED_REGIONS,
        definitions=definitions or (),
        force=force,
        range_mm=range_mm,
        tolerance_mm=tolerance,
        same_person=same_person,
    )
    if is_one:
        _compare_one(before, after, formats, options)
    else:
        _compare_many(pairs_by_name(before, befores, after, afters), formats, options, jobs)


def _compare_one(before: Path, after: Path, formats: dict[Path, str], options: CompareOptions) -> None:
    from canthus.cli.outputs import reporting_no_face, withhold, write
    from canthus.cli.register import say_verdict
    from canthus.report.changes import region_rows
    from canthus.report.maps import MESH_SUFFIXES

    options.check()
    with reporting_no_face(formats, f"From {before} to {after}"), working("Comparing"):
        change = options.compare(before, after)
        allowed = {file: suffix for file, suffix in formats.items() if change.is_usable or suffix not in MESH_SUFFIXES}
        contents = {file: _change_bytes(change, suffix, options) for file, suffix in allowed.items()}
    if change.is_usable:
        say_table(region_rows(change, options.regions), right=range(1, 7), has_header=True)
    say_verdict(change.reasons, change.notes)
    if not change.is_usable:
        say("No volumes are given. Superimpose on more of the face with --include, or override with --force.")
    write(contents)
    for file in formats.keys() - allowed:
        withhold(file)
    if not change.trusted:
        raise typer.Exit(ExitStatus.NOT_TRUSTED)


def _change_bytes(change: Change, suffix: str, options: CompareOptions) -> bytes:
    from canthus.io.documents import document_text
    from canthus.report.changes import KIND, change_csv, change_fields, change_map, change_report
    from canthus.report.maps import MESH_SUFFIXES

    if suffix == ".json":
        return document_text(KIND, change_fields(change, options.regions)).encode()
    if suffix == ".csv":
        return change_csv([change_fields(change, options.regions)]).encode()
    if suffix in MESH_SUFFIXES:
        return change_map(change, options.range_mm).mesh_bytes(suffix, change.before.scan, "change_mm")
    return change_report(change, options.regions, options.range_mm).as_bytes(
        suffix, provenance(change.before.bundle.sha256)
    )


def _compare_many(pairs: list[tuple[Path, Path]], formats: dict[Path, str], options: CompareOptions, jobs: int) -> None:
    from canthus.batch.comparing import compare_many, compared_bytes
    from canthus.cli.outputs import write
    from canthus.model.loading import load_bundle

    with progress("Comparing", len(pairs)) as advance:
        results = compare_many(pairs, options, jobs, advance)
    say_table([("before", "status"), *((result.lines[0], result.status) for result in results)], has_header=True)
    for result in results:
        if result.status in ("failed", "unreadable", "no face"):
            complain(result.fields["reasons"][0])
            for line in result.fields.get("traceback", "").splitlines():
                complain(line)
        elif remarks := [*result.fields["reasons"], *result.fields["notes"]]:
            say(f"{result.lines[0]}: {' '.join(remarks)}", "yellow")
    made_by = provenance(load_bundle(options.locating.model).sha256)
    write({file: compared_bytes(results, suffix, made_by, options.range_mm) for file, suffix in formats.items()})
    exits = dict.fromkeys(("failed", "unreadable"), ExitStatus.UNREADABLE)
    exits |= {"no face": ExitStatus.NO_FACE, "not trusted": ExitStatus.NOT_TRUSTED}
    if failures := [exits[result.status] for result in results if result.status in exits]:
        raise typer.Exit(min(failures))
