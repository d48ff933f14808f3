"""`canthus align`"""

from pathlib import Path
from typing import Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.batches import corrections_folder
from canthus.cli.terminal import say, say_table, working

_FORMATS = ".ply .obj .stl .vtk .glb .npy .xyz .csv for the aligned scan, .json .txt .tfm for the transform."


def align(
    scan: Annotated[Path, typer.Argument(metavar="SCAN")],
    output: Annotated[list[Path] | None, shared.outputs_option(_FORMATS)] = None,
    units: shared.UnitsOption = "auto",
    distance: shared.DistanceOption = None,
    face: shared.FaceOption = None,
    series: shared.SeriesOption = None,
    skin_level: shared.SkinLevelOption = None,
    intrinsics: shared.IntrinsicsOption = None,
    depth_scale: shared.DepthScaleOption = None,
    corrections: shared.CorrectionsOption = None,
    model: shared.ModelOption = None,
) -> None:
    """Set a scan upright, in millimetres: origin at the nasion, x to the subject's left, y up, z forward."""
    from canthus.api.options import LocateOptions
    from canthus.cli.outputs import check_outputs, write
    from canthus.detection.anatomical import anatomical_from_scan
    from canthus.frames import Frame
    from canthus.io import transforms
    from canthus.io.documents import document_text
    from canthus.io.frame_fields import frame_fields
    from canthus.io.textures import with_texture
    from canthus.io.transforms.transform import Transform
    from canthus.io.write import SCAN_WRITERS
    from canthus.io.write_textured import scan_files
    from canthus.model.loading import load_bundle
    from canthus.report.results import face_summary

    known_distance, camera = shared.parse_distance(distance), shared.parse_intrinsics(intrinsics)
    options = LocateOptions(
        shared.parse_units(units),
        "fit",
        face,
        known_distance,
        series,
        camera,
        depth_scale,
        skin_level=skin_level,
        corrections=corrections_folder(corrections, [scan]),
    )
    formats = check_outputs(output, (*SCAN_WRITERS, ".json", *transforms.TRANSFORM_WRITERS), options.files_of(scan))
    with working("Locating"):
        found = options.locate(options.read(scan), load_bundle(model))
    source, anatomical = found.frame, Frame(1.0)
    transform = Transform(anatomical_from_scan(found), source, anatomical)

    def files(file: Path, suffix: str) -> dict[Path, bytes]:
        if suffix in SCAN_WRITERS:
            return scan_files(transform.of_scan(with_texture(found.scan, scan)), file, suffix)
        if suffix in transforms.TRANSFORM_WRITERS:
            return {file: transforms.TRANSFORM_WRITERS[suffix](transform).encode()}
        fields = {"weights_sha256": found.bundle.sha256, "matrix": transform.fixed_from_moving.tolist()}
        ends = {"moving": frame_fields(source), "fixed": frame_fields(anatomical), "notes": found.notes}
        return {file: document_text(transforms.KIND, fields | ends).encode()}

    say_table([[f"{value:.6f}" for value in row] for row in transform.fixed_from_moving], right=range(4))
    say(face_summary(found))
    for note in found.notes:
        say(note, "yellow")
    write({path: data for output in formats.items() for path, data in files(*output).items()})
