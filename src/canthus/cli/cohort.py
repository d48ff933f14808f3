"""`canthus cohort`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from canthus.cli import options as shared
from canthus.cli.batches import (
    corrections_folder,
    input_files,
    listed_scans,
    located_batch,
    read_scheme,
    results_folder,
    say_entries,
    scheme_files,
)
from canthus.cli.provenance import provenance
from canthus.cli.terminal import working

_FORMATS = ".csv .npz for the points, .ply .obj .stl .vtk for the mean face, .json .html .png for a summary."
_ALIGN = "procrustes removes pose and size, rigid pose alone, and none keeps each scan's own axes."


def cohort(
    scans: shared.ScansArgument,
    output: Annotated[list[Path], shared.outputs_option(_FORMATS)],
    align: Annotated[Literal["procrustes", "rigid", "none"], typer.Option(help=_ALIGN)] = "procrustes",
    scheme: shared.SchemeOption = None,
    units: shared.UnitsOption = "auto",
    series: shared.SeriesOption = None,
    skin_level: shared.SkinLevelOption = None,
    intrinsics: shared.IntrinsicsOption = None,
    depth_scale: shared.DepthScaleOption = None,
    jobs: shared.JobsOption = 1,
    results: shared.ResultsOption = None,
    corrections: shared.CorrectionsOption = None,
    model: shared.ModelOption = None,
) -> None:
    """Write the dense corresponding points of many faces as one table, and their mean face."""
    from canthus.api.options import LocateOptions
    from canthus.batch.pooling import SUFFIXES, pool_entries
    from canthus.cli.outputs import check_outputs, write
    from canthus.model.loading import load_bundle

    camera = shared.parse_intrinsics(intrinsics)
    options = LocateOptions(
        shared.parse_units(units),
        series=series,
        intrinsics=camera,
        depth_scale_mm=depth_scale,
        model=model,
        skin_level=skin_level,
    )
    found = listed_scans(scans, options)
    formats = check_outputs(output, SUFFIXES, [*input_files(found, options), *scheme_files(scheme)])
    options = replace(options, corrections=corrections_folder(corrections, found, results_folder(results, output)))
    options = replace(options, scheme=read_scheme(scheme, options))
    with located_batch(found, output, results, options, jobs) as entries:
        with working("Pooling"):
            bundle = load_bundle(model)
            pooled = pool_entries(entries, bundle.face_model, align, options.scheme_names)
            contents = {file: pooled.as_bytes(suffix, provenance(bundle.sha256)) for file, suffix in formats.items()}
        say_entries(pooled.entries)
        write(contents)
