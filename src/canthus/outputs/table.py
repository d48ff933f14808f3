"""Which files each kind of result can be saved as, and which of those need it to be trusted."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from canthus.analysis.change import Change
from canthus.analysis.measured import Measured
from canthus.api.align import Aligned
from canthus.api.apply import Specimens
from canthus.batch.compared import ComparedBatch
from canthus.batch.located import LocatedBatch, LocatedScan
from canthus.batch.measuring import MeasuredBatch
from canthus.batch.pooling import Cohort
from canthus.detection.face import Face
from canthus.io.transforms import TRANSFORM_WRITERS
from canthus.io.write import SCAN_WRITERS
from canthus.landmarks import LandmarkSet
from canthus.outputs import batches, changes, faces, poses
from canthus.outputs.output import Output
from canthus.registration.meg.result import Coregistration
from canthus.registration.result import Registration
from canthus.report.frames import Tracked
from canthus.scan import Scan


class Writer(NamedTuple):
    endings: tuple[str, ...]
    write: Callable[[Any, Output], bytes | str | dict[Path, bytes]]
    """Returns the file's contents, or those of several files by their paths."""
    is_allowed: Callable[[Any], bool] = lambda _: True
    """Whether the result may be written so without `force`."""


REPORTS = (".html", ".png")
_JSON, _CSV = (".json",), (".csv",)
_LANDMARKS = (".csv", ".mrk.json", ".fcsv", ".pp", ".tps")
_SCANS, _TRANSFORMS, _MAPS = tuple(SCAN_WRITERS), tuple(TRANSFORM_WRITERS), (".ply", ".vtk")

_WRITERS: dict[type, list[Writer]] = {
    Scan: [
        Writer(_SCANS, faces.scan),
        Writer(REPORTS, faces.scan_report),
    ],
    LandmarkSet: [Writer((*_JSON, *_LANDMARKS), faces.landmarks)],
    Specimens: [Writer((*_JSON, *_LANDMARKS), faces.specimens)],
    Face: [
        Writer(_JSON, faces.face_json),
        Writer(_LANDMARKS, faces.face_landmarks),
        Writer((".fif",), faces.face_fiducials),
        Writer((".ply",), faces.face_surface),
        Writer(REPORTS, faces.face_report),
    ],
    Aligned: [
        Writer(_JSON, poses.aligned_json),
        Writer(_TRANSFORMS, poses.transform),
        Writer(_SCANS, lambda aligned, output: faces.scan(aligned.scan, output)),
        Writer(REPORTS, lambda aligned, output: faces.face_report(aligned.face, output)),
    ],
    Registration: [
        Writer(_JSON, poses.registration_json),
        Writer(_TRANSFORMS, poses.transform, lambda result: result.trusted),
        Writer(_SCANS, poses.moved_scan, lambda result: result.trusted),
        Writer(REPORTS, poses.registration_report),
    ],
    Coregistration: [
        Writer(("-trans.fif", "_trans.fif"), poses.trans_fif, lambda result: result.trusted),
        # A head with no fiducials of its own is given the recording's, as they were fitted.
        Writer(
            ("-fid.fif", "_fid.fif", "-fiducials.fif"),
            poses.fiducials_fif,
            lambda result: result.trusted or result.head.fiducials_mm is not None,
        ),
        Writer(_JSON, poses.coregistration_json),
        Writer(REPORTS, poses.coregistration_report),
    ],
    Tracked: [
        Writer(_CSV, lambda tracked, _: tracked.csv_text()),
        Writer(_JSON, lambda tracked, _: tracked.json_text()),
    ],
    Measured: [
        Writer(_CSV, changes.measured_csv),
        Writer(_JSON, changes.measured_json),
        Writer(REPORTS, changes.measured_report),
        Writer(_MAPS, changes.asymmetry_mesh),
    ],
    Change: [
        Writer(_CSV, changes.change_csv),
        Writer(_JSON, changes.change_json),
        Writer(REPORTS, changes.change_report),
        Writer(_MAPS, changes.change_mesh, lambda change: change.is_usable),
    ],
    LocatedScan: [
        Writer((*_JSON, *_LANDMARKS), batches.scan_landmarks),
        Writer((".ply",), batches.scan_surface),
    ],
    LocatedBatch: [
        Writer(_CSV, batches.landmarks_csv),
        Writer((".tps",), batches.landmarks_tps),
        Writer(_JSON, batches.landmarks_json),
        Writer(REPORTS, batches.landmarks_sheet),
    ],
    MeasuredBatch: [
        Writer(_CSV, lambda batch, _: batch.csv_text()),
        Writer(_JSON, lambda batch, _: batch.json_text()),
        Writer(REPORTS, batches.measured_sheet),
    ],
    Cohort: [
        Writer(_CSV, lambda cohort, _: cohort.csv_bytes()),
        Writer((".npz",), lambda cohort, _: cohort.npz_bytes()),
        Writer(_JSON, lambda cohort, _: cohort.json_text()),
        Writer(REPORTS, batches.cohort_sheet),
        Writer((".ply", ".obj", ".stl", ".vtk"), lambda cohort, output: faces.scan(cohort.mean_face, output)),
    ],
    ComparedBatch: [
        Writer(_CSV, lambda batch, _: batch.csv_text()),
        Writer(_JSON, lambda batch, _: batch.json_text()),
        Writer(REPORTS, lambda batch, output: batch.sheet_bytes(output.ending, output.provenance)),
    ],
}


def endings_of(kind: type) -> list[str]:
    return [ending for writer in _writers(kind) for ending in writer.endings]


def writer_of(kind: type, ending: str) -> Writer:
    return next(writer for writer in _writers(kind) if ending in writer.endings)


def _writers(kind: type) -> list[Writer]:
    return next(_WRITERS[base] for base in kind.__mro__ if base in _WRITERS)
