"""`canthus cohort`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from canthus.cli import options as shared
from canthus.cli.batches import finish_batch, located_batch
from canthus.cli.inputs import gather, locate_options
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
    """Write many faces' dense corresponding points as one table, with their mean face."""
    from canthus.batch.pooling import Cohort, pool_batch

    options = locate_options(
        units, intrinsics=intrinsics, series=series, skin_level=skin_level, depth_scale_mm=depth_scale, model=model
    )
    inputs = gather(
        scans, options, output, one=None, many=Cohort, results=results, corrections=corrections, scheme=scheme
    )
    located = located_batch(inputs, jobs)
    with working("Pooling"):
        pooled = pool_batch(located, options.bundle.face_model, align)
    finish_batch(pooled, inputs, output)
