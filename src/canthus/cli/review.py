"""`canthus review`"""

from __future__ import annotations

import webbrowser
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.batches import (
    corrections_folder,
    input_files,
    is_one_scan,
    listed_scans,
    read_scheme,
    results_folder,
    scheme_files,
)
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
    from canthus.api.options import LocateOptions
    from canthus.batch.run import locate_many
    from canthus.cli.outputs import check_outputs
    from canthus.model.loading import load_bundle
    from canthus.review.outputs import Outputs, suffixes_for
    from canthus.review.review import Review

    known_distance, camera = shared.parse_distance(distance), shared.parse_intrinsics(intrinsics)
    options = LocateOptions(
        shared.parse_units(units), method, face, known_distance, series, camera, depth_scale, model, device, skin_level
    )
    found = listed_scans(scans, options)
    is_one = not results and is_one_scan(scans, found)
    found, results = scans if is_one else found, results_folder(results, output) or _DEFAULT_RESULTS
    options = replace(options, corrections=corrections_folder(corrections, found, results))
    options = replace(options, scheme=read_scheme(scheme, options))
    outputs = Outputs(
        formats=check_outputs(output, suffixes_for(is_one), [*input_files(found, options), *scheme_files(scheme)]),
        is_one_scan=is_one,
        landmarks=landmarks or options.scheme_names,
        include_inferred=tps_inferred,
        options=options,
        provenance=provenance(load_bundle(model).sha256),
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
