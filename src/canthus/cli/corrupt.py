"""`canthus corrupt`"""

from pathlib import Path
from typing import Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.terminal import say

_PATTERN = (
    "spherical, random, contiguous, left, right, horizontal-stripes, vertical-stripes, depth, nasal-tip, "
    "right-canthus, left-canthus, quantised or sensor."
)


def corrupt(
    source: Annotated[Path, typer.Argument(metavar="SCAN", help="Anything that locate reads.")],
    output: Annotated[list[Path], shared.outputs_option(".ply .obj .stl .vtk .glb .npy .xyz .csv")],
    pattern: Annotated[str, typer.Option(metavar="NAME", help=_PATTERN)] = "spherical",
    share: Annotated[float, typer.Option(help="Of the points to remove, from 0 to 1.")] = 0.3,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")] = 0,
    face_only: Annotated[bool, typer.Option("--face-only", help="First crop to the face, as the study does.")] = False,
    units: shared.UnitsOption = "auto",
    series: shared.SeriesOption = None,
    intrinsics: shared.IntrinsicsOption = None,
    depth_scale_mm: shared.DepthScaleOption = None,
    model: shared.ModelOption = None,
) -> None:
    """Remove part of a scan in one of the paper's patterns.

    What is left stays in the scan's own coordinates.
    """
    from canthus.api.options import LocateOptions
    from canthus.cli.outputs import write
    from canthus.datasets.corrupt_scan import corrupt_scan
    from canthus.datasets.corruptions import pattern_named
    from canthus.io.textures import with_texture, with_texture_baked
    from canthus.io.write import SCAN_WRITERS
    from canthus.outputs.checks import check_outputs

    options = LocateOptions(
        shared.parse_units(units),
        series=series,
        intrinsics=shared.parse_intrinsics(intrinsics),
        depth_scale_mm=depth_scale_mm,
        model=model,
    )
    formats = check_outputs(output, SCAN_WRITERS, options.files_of(source))
    needs_face = pattern_named(pattern).needs_face or face_only
    scan = options.read(source)
    face = options.locate(scan) if needs_face else None
    result, count = corrupt_scan(
        with_texture_baked(with_texture(scan)), face, pattern, share, seed, face_only=face_only
    )
    say(f"Removed {count - len(result.points)} of {count} points")
    write({file: SCAN_WRITERS[suffix](result) for file, suffix in formats.items()})
