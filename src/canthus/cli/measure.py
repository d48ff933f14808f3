"""`canthus measure`"""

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
    located_batch,
    read_scheme,
    results_folder,
    say_entries,
    scheme_files,
)
from canthus.cli.provenance import provenance
from canthus.cli.terminal import say, say_table, working
from canthus.errors import UsageError

if TYPE_CHECKING:
    from canthus.analysis.measured import Measured
    from canthus.analysis.shape import FaceShape
    from canthus.detection.face import Face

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
    from canthus.analysis.shape import FaceShape
    from canthus.api.measure import as_protocol, measure_located, with_own_landmarks
    from canthus.api.options import LocateOptions
    from canthus.batch.measuring import SUFFIXES, measure_entries
    from canthus.cli.outputs import REPORTS, check_outputs, reporting_no_face, write
    from canthus.io.landmarks import read_landmarks
    from canthus.io.textures import with_texture
    from canthus.model.loading import load_bundle
    from canthus.report.maps import MESH_SUFFIXES

    known_distance, camera = shared.parse_distance(distance), shared.parse_intrinsics(intrinsics)
    options = LocateOptions(
        shared.parse_units(units),
        "fit",
        face,
        known_distance,
        series,
        camera,
        depth_scale,
        model,
        skin_level=skin_level,
    )
    found = listed_scans(scans, options)
    is_one = results is None and is_one_scan(scans, found)
    if corrected and not is_one:
        raise UsageError("--corrected goes with one scan; correct a batch with canthus review")
    inputs = [
        *scans[:is_one],
        *input_files(found, options),
        *(definitions or ()),
        norms,
        corrected,
        *scheme_files(scheme),
    ]
    formats = check_outputs(output, (*SUFFIXES, *MESH_SUFFIXES) if is_one else SUFFIXES, inputs)
    kept_in = None if is_one else results_folder(results, output)
    options = replace(options, corrections=corrections_folder(corrections, found, kept_in))
    options, bundle = replace(options, scheme=read_scheme(scheme, options)), load_bundle(model)
    marks = read_landmarks(corrected) if corrected else None
    protocol = as_protocol(definitions or (), norms, [*options.names(bundle), *(marks.landmarks if marks else ())])

    if not is_one:
        with located_batch(found, output, results, options, jobs) as entries:
            with working("Measuring"):
                batch = measure_entries(entries, bundle.face_model, protocol)
                contents = {
                    file: batch.as_bytes(suffix, range_mm, provenance(bundle.sha256))
                    for file, suffix in formats.items()
                }
            say_entries(batch.entries)
            write(contents)
        return
    with reporting_no_face(formats, str(scans[0])), working("Reading"):
        scan = options.read(scans[0])
        if set(REPORTS) & set(formats.values()):
            scan = with_texture(scan, scans[0])
    with reporting_no_face(formats, str(scans[0]), scan), working("Measuring"):
        located = with_own_landmarks(options.locate(scan, bundle), marks, protocol)
        shape = FaceShape.of(located)
        measured = measure_located(located, shape, protocol)
        contents = {
            file: _measured_bytes(measured, located, shape, suffix, range_mm) for file, suffix in formats.items()
        }
    _say_measured(measured)
    write(contents)


def _say_measured(measured: Measured) -> None:
    from canthus.report.measurements import asymmetry_rows, measurement_rows

    say_table(measurement_rows(measured.measurements), right=(1, 2), has_header=True)
    if measured.asymmetry:
        say()
        say_table(asymmetry_rows(measured.asymmetry), has_header=True)
    for note in measured.notes:
        say(note, "yellow")


def _measured_bytes(measured: Measured, face: Face, shape: FaceShape, suffix: str, range_mm: float | None) -> bytes:
    from canthus.analysis.asymmetry import asymmetry_of
    from canthus.io.documents import document_text
    from canthus.report.maps import MESH_SUFFIXES, SurfaceMap
    from canthus.report.measurements import KIND, measured_csv, measured_fields, measured_report
    from canthus.report.views import face_view

    if suffix == ".csv":
        return measured_csv(measured).encode()
    if suffix == ".json":
        return document_text(KIND, {"weights_sha256": face.bundle.sha256} | measured_fields(measured)).encode()
    surface = face.model.surface
    asymmetry_map = SurfaceMap(shape, surface.triangles, asymmetry_of(shape, surface).heights_mm, range_mm)
    if suffix in MESH_SUFFIXES:
        return asymmetry_map.mesh_bytes(suffix, face.scan, "asymmetry_mm")
    return measured_report(measured, face_view(face), asymmetry_map).as_bytes(suffix, provenance(face.bundle.sha256))
