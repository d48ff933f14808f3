"""`canthus measure`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.batches import finish_batch, located_batch
from canthus.cli.inputs import Inputs, gather, locate_options, located_face
from canthus.cli.terminal import say, say_table, working
from canthus.errors import UsageError

if TYPE_CHECKING:
    from canthus.analysis.measured import Measured

_FORMATS = ".csv .json .html .png, and for one scan .ply .vtk for the asymmetry map."
_MARKS = "For one scan: a landmark file whose points take the place of ours."


def measure(
    scans: shared.ScansArgument,
    output: Annotated[list[Path] | None, shared.outputs_option(_FORMATS)] = None,
    definitions: shared.DefinitionsOption = None,
    norms: Annotated[Path | None, typer.Option(metavar="FILE", help="A table of measurement,mean,sd.")] = None,
    corrected: Annotated[Path | None, typer.Option(metavar="FILE", help=_MARKS)] = None,
    scheme: shared.SchemeOption = None,
    range_mm: shared.RangeOption = None,
    units: shared.UnitsOption = "auto",
    distance: shared.DistanceOption = None,
    face: shared.FaceOption = None,
    series: shared.SeriesOption = None,
    skin_level: shared.SkinLevelOption = None,
    intrinsics: shared.IntrinsicsOption = None,
    depth_scale: shared.DepthScaleOption = None,
    jobs: shared.JobsOption = 1,
    results: shared.ResultsOption = None,
    corrections: shared.CorrectionsOption = None,
    model: shared.ModelOption = None,
) -> None:
    """Measure the distances, angles and asymmetry of one scan, or of many."""
    from canthus.analysis.measured import Measured
    from canthus.batch.measuring import MeasuredBatch

    options = locate_options(
        units,
        distance,
        intrinsics,
        face=face,
        series=series,
        skin_level=skin_level,
        depth_scale_mm=depth_scale,
        model=model,
    )
    other_files = [*(definitions or ()), norms, corrected]
    inputs = gather(
        scans,
        options,
        output,
        one=Measured,
        many=MeasuredBatch,
        results=results,
        corrections=corrections,
        scheme=scheme,
        other_files=other_files,
    )
    if inputs.is_one:
        _measure_one(inputs, output, definitions or [], norms, corrected, range_mm)
    elif corrected:
        raise UsageError("--corrected goes with one scan; correct a batch with canthus review")
    else:
        _measure_many(inputs, output, definitions or [], norms, jobs, range_mm)


def _measure_one(
    inputs: Inputs,
    output: list[Path] | None,
    definitions: list[Path],
    norms: Path | None,
    corrected: Path | None,
    range_mm: float | None,
) -> None:
    from canthus.api.measure import as_protocol
    from canthus.api.measure import measure as measure_face
    from canthus.cli.outputs import saved_first
    from canthus.io.landmarks import read_landmarks

    marks = read_landmarks(corrected) if corrected else None
    names = [*inputs.options.landmark_names, *(marks.landmarks if marks else ())]
    as_protocol(definitions, norms, names)  # so that a bad file is refused before a long read
    face = located_face(inputs.scans[0], inputs.options, output)
    with working("Measuring"):
        measured = measure_face(face, landmarks=marks, definitions=definitions, norms=norms)
    with saved_first(measured, output, range_mm=range_mm):
        _say_measured(measured)


def _say_measured(measured: Measured) -> None:
    from canthus.report.measurements import asymmetry_rows, measurement_rows

    say_table(measurement_rows(measured.measurements), right=(1, 2), has_header=True)
    if measured.asymmetry:
        say()
        say_table(asymmetry_rows(measured.asymmetry), has_header=True)
    for note in measured.notes:
        say(note, "yellow")


def _measure_many(
    inputs: Inputs,
    output: list[Path] | None,
    definitions: list[Path],
    norms: Path | None,
    jobs: int,
    range_mm: float | None,
) -> None:
    from canthus.api.measure import as_protocol
    from canthus.batch.measuring import measure_batch

    protocol = as_protocol(definitions, norms, inputs.options.landmark_names)
    located = located_batch(inputs, jobs)
    with working("Measuring"):
        measured = measure_batch(located, inputs.options.bundle.face_model, protocol)
    finish_batch(measured, inputs, output, range_mm=range_mm)
