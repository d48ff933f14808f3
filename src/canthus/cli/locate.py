"""`canthus locate`"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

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

if TYPE_CHECKING:
    from canthus.api.options import LocateOptions
    from canthus.detection.face import Face

_FORMATS = (
    ".json .csv .mrk.json .fcsv .pp .tps for landmarks, -fid.fif for MNE, .ply for the fitted surface, "
    ".html .png for a report. For many scans: .csv .tps .json .html .png."
)


class _Choice(NamedTuple):
    """What goes into the outputs."""

    landmarks: list[str]
    tps_inferred: bool
    scheme_files: list[Path]


def locate(
    scans: shared.ScansArgument,
    output: Annotated[list[Path] | None, shared.outputs_option(_FORMATS)] = None,
    units: shared.UnitsOption = "auto",
    distance: shared.DistanceOption = None,
    method: shared.MethodOption = "fit",
    face: shared.FaceOption = None,
    series: shared.SeriesOption = None,
    skin_level: shared.SkinLevelOption = None,
    intrinsics: shared.IntrinsicsOption = None,
    depth_scale: shared.DepthScaleOption = None,
    landmarks: shared.LandmarksOption = None,
    scheme: shared.SchemeOption = None,
    tps_inferred: shared.InferredOption = False,
    jobs: shared.JobsOption = 1,
    results: shared.ResultsOption = None,
    corrections: shared.CorrectionsOption = None,
    model: shared.ModelOption = None,
    device: shared.DeviceOption = "cpu",
) -> None:
    """Find the landmarks of one scan, or of many."""
    from canthus.api.options import LocateOptions

    known_distance, camera = shared.parse_distance(distance), shared.parse_intrinsics(intrinsics)
    options = LocateOptions(
        shared.parse_units(units), method, face, known_distance, series, camera, depth_scale, model, device, skin_level
    )
    found = listed_scans(scans, options)
    is_one = results is None and is_one_scan(scans, found)
    kept_in = None if is_one else results_folder(results, output)
    options = replace(options, corrections=corrections_folder(corrections, found, kept_in))
    options = replace(options, scheme=read_scheme(scheme, options))
    chosen = landmarks or options.scheme_names
    choice = _Choice(list(chosen), tps_inferred, scheme_files(scheme))
    if is_one:
        _locate_one(scans[0], output, options, choice)
    else:
        _locate_many(found, output, options, choice, jobs, results)


def _locate_one(path: Path, output: list[Path] | None, options: LocateOptions, choice: _Choice) -> None:
    from canthus.cli.outputs import REPORTS, check_outputs, reporting_no_face, write
    from canthus.io.landmarks import SUFFIXES
    from canthus.io.textures import with_texture
    from canthus.landmark_names import chosen_names
    from canthus.model.loading import load_bundle
    from canthus.report.results import face_summary, landmark_rows

    formats = check_outputs(
        output, (*SUFFIXES, ".fif", ".ply", *REPORTS), [path, *options.files_of(path), *choice.scheme_files]
    )
    with reporting_no_face(formats, str(path)), working("Reading"):
        bundle, scan = load_bundle(options.model, options.device), options.read(path)
        if set(REPORTS) & set(formats.values()):
            scan = with_texture(scan, path)
    with reporting_no_face(formats, str(path), scan), working("Locating"):
        face = options.locate(scan, bundle)
        names = chosen_names(choice.landmarks, face.landmark_names)
        contents = {file: _face_bytes(face, suffix, names, choice.tps_inferred) for file, suffix in formats.items()}
    say_table(landmark_rows(face.landmark_set.only(names or face.landmarks)), right=(1, 2, 3, 5), has_header=True)
    say(face_summary(face))
    for note in face.notes:
        say(note, "yellow")
    write(contents)


def _face_bytes(face: Face, suffix: str, names: list[str], tps_inferred: bool) -> bytes:
    from canthus.api.mri_head import fiducials_file
    from canthus.io.landmarks import landmark_text
    from canthus.io.landmarks.tps import column_order
    from canthus.report.reports import face_report
    from canthus.report.results import face_json, surface_ply

    if suffix == ".json":
        return face_json(face, names).encode()
    if suffix == ".fif":
        return fiducials_file(face)
    if suffix == ".ply":
        return surface_ply(face)
    if suffix in (".html", ".png"):
        return face_report(face, names).as_bytes(suffix, provenance(face.bundle.sha256))
    if suffix == ".tps":  # a missing point keeps its row
        names = names or list(column_order(face.landmark_names))
    return landmark_text(face.landmark_set, suffix, face.scan.name, names=names, include_inferred=tps_inferred).encode()


def _locate_many(
    scans: list[Path],
    output: list[Path] | None,
    options: LocateOptions,
    choice: _Choice,
    jobs: int,
    results: Path | None,
) -> None:
    from canthus.batch.tables import SUFFIXES, batch_bytes
    from canthus.cli.outputs import check_outputs, write
    from canthus.model.loading import load_bundle

    formats = check_outputs(output, SUFFIXES, [*input_files(scans, options), *choice.scheme_files])
    with located_batch(scans, output, results, options, jobs) as entries:
        say_entries(entries)
        made_by = provenance(load_bundle(options.model).sha256)
        write(
            {
                file: batch_bytes(entries, suffix, choice.tps_inferred, choice.landmarks, made_by)
                for file, suffix in formats.items()
            }
        )
