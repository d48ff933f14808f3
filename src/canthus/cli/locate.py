"""`canthus locate`"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from canthus.cli import options as shared
from canthus.cli.batches import finish_batch, located_batch
from canthus.cli.inputs import gather, locate_options, located_face
from canthus.cli.terminal import say, say_table

if TYPE_CHECKING:
    from canthus.detection.face import Face

_FORMATS = (
    ".json .csv .mrk.json .fcsv .pp .tps for landmarks, -fid.fif for MNE, .ply for the fitted surface, "
    ".html .png for a report. For many scans: .csv .tps .json .html .png."
)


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
    from canthus.batch.located import LocatedBatch
    from canthus.cli.outputs import saved_first
    from canthus.detection.face import Face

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
    inputs = gather(
        scans, options, output, one=Face, many=LocatedBatch, results=results, corrections=corrections, scheme=scheme
    )
    choices = {"landmarks": landmarks or (), "tps_inferred": tps_inferred}
    if inputs.is_one:
        found = located_face(scans[0], inputs.options, output)
        with saved_first(found, output, **choices):
            _say_face(found, landmarks or found.scheme_names)
    else:
        finish_batch(located_batch(inputs, jobs), inputs, output, **choices)


def _say_face(face: Face, chosen: Sequence[str]) -> None:
    from canthus.landmark_names import chosen_names
    from canthus.report.results import face_summary, landmark_rows

    marks = face.landmark_set.only(chosen_names(chosen, face.landmark_names) or face.landmarks)
    say_table(landmark_rows(marks), right=(1, 2, 3, 5), has_header=True)
    say(face_summary(face))
    for note in face.notes:
        say(note, "yellow")
