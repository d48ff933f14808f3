"""`canthus review`"""

from __future__ import annotations

import webbrowser
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.inputs import gather, locate_options
from canthus.cli.provenance import provenance
from canthus.cli.terminal import progress, say, until_interrupted, working
from canthus.system.extras import require_extra

if TYPE_CHECKING:
    from canthus.review.review import Review

_FORMATS = "as for locate, and kept up to date. For one scan, its landmark files and .ply."
_DEFAULT_RESULTS = Path("review-scans")


def review(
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
    port: Annotated[int, typer.Option(min=0, max=65535, help="On this machine alone. 0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Check and correct landmarks in the browser."""
    with require_extra("review", "reviewing"):
        import canthus.review.server  # noqa: F401  (to fail before any scan is located)
    from canthus.batch.located import LocatedBatch, LocatedScan
    from canthus.batch.run import locate_many
    from canthus.outputs.saving import Choices
    from canthus.review.outputs import Outputs
    from canthus.review.review import Review

    options = locate_options(
        units,
        distance,
        intrinsics,
        method=method,
        face=face,
        series=series,
        skin_level=skin_level,
        depth_scale_mm=depth_scale,
        model=model,
        device=device,
    )
    found, is_one, results, options = gather(
        scans,
        options,
        output,
        one=LocatedScan,
        many=LocatedBatch,
        results=results,
        corrections=corrections,
        scheme=scheme,
        always_keeps_in=_DEFAULT_RESULTS,
    )
    assert results
    outputs = Outputs(
        paths=output or (),
        is_one_scan=is_one,
        choices=Choices(
            landmarks=landmarks or options.scheme_names, tps_inferred=tps_inferred, provenance=provenance()
        ),
        results=results,
        weights_sha256=options.bundle.sha256,
    )
    with progress("Locating", len(found)) as advance:
        entries = locate_many(found, results, options, jobs, advance)
    with working("Writing"):
        outputs.write(entries, jobs)
    _serve(Review(entries, results, options, outputs), port, browser)


def _serve(review: Review, port: int, opens_browser: bool) -> None:
    from canthus.review.server import Server

    try:
        server = Server(review, port)
        say(f"Review at {server.address}", "bold")
        say(f"Changes are saved at once, in {review.corrections_folder}. Press Ctrl+C to finish.")
        if opens_browser:  # a browser that runs in the terminal does not return
            Thread(target=webbrowser.open, args=[server.ticket_address], daemon=True).start()
        with until_interrupted():
            server.run()
    finally:
        with working("Finishing the tables"):
            review.close()
