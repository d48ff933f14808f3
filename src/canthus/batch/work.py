"""What a worker does with one scan. It reads, but writes nothing."""

import traceback
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from canthus.analysis.shape import FaceShape
from canthus.api.options import LocateOptions
from canthus.batch.entry import Entry, Status
from canthus.corrections.correction import Correction
from canthus.detection.face import Face
from canthus.detection.scale import unit_by_landmarks
from canthus.errors import CanthusError, NoFaceError, fault_message
from canthus.landmarks import LandmarkSet
from canthus.model.loading import Bundle, load_bundle
from canthus.model.runtime import Device
from canthus.report.results import face_details, surface_ply
from canthus.system.threads import one_thread
from canthus.units import stated_mm_per_unit


@dataclass(frozen=True)
class Outcome:
    automatic: Entry
    corrected: Entry | None = None
    surface: bytes = b""
    """The fitted surface as PLY."""
    shape: bytes = b""
    """The face's `FaceShape`."""
    traceback: bytes = b""
    """Of a fault in canthus itself."""


@lru_cache(maxsize=1)
def worker_bundle(folder: Path | None, device: Device, _sha256: str) -> Bundle:
    """Load it once for each worker. The hash is in the key because a worker can outlive a retrained bundle."""
    return load_bundle(folder, device)


def work_on(path: Path, options: LocateOptions, weights_sha256: str, correction: Correction | None) -> Outcome:
    try:
        with one_thread():
            return _outcome(path, options, worker_bundle(options.model, options.device, weights_sha256), correction)
    except CanthusError as error:
        status: Status = "no face" if isinstance(error, NoFaceError) else "unreadable"
        return Outcome(Entry(scan=str(path), status=status, notes=[str(error)]))
    except Exception as error:  # one scan must never stop the rest
        entry = Entry(scan=str(path), status="failed", notes=[fault_message(path, error)])
        return Outcome(entry, traceback=traceback.format_exc().encode(errors="backslashreplace"))


def _outcome(path: Path, options: LocateOptions, bundle: Bundle, correction: Correction | None) -> Outcome:
    scan, search, face, corrected = options.read(path), options.search(bundle), None, None
    frame = scan.frame(stated_mm_per_unit(options.units))
    try:
        automatic = _entry_of(face := search.automatic(scan))
    except NoFaceError as error:
        automatic = Entry(scan=str(path), status="no face", notes=[str(error)], marks=LandmarkSet.in_frame({}, frame))
    if correction:
        try:
            corrected = _entry_of(face := search.corrected(scan, correction, face))
        except NoFaceError as error:
            marks = LandmarkSet.in_frame(correction.marks.landmarks, frame)
            marks = replace(marks, mm_per_unit=frame.mm_per_unit or unit_by_landmarks(scan, marks, bundle.face_model))
            remedy = "If they are right, accept them in the review" + ("." if marks.mm_per_unit else ", with --units.")
            return Outcome(automatic, replace(automatic, notes=[f"{error}.", remedy], marks=marks))
    if face is None:
        return Outcome(automatic)
    return Outcome(automatic, corrected, surface_ply(face), FaceShape.of(face).as_bytes())


def _entry_of(face: Face) -> Entry:
    entry = Entry(
        scan=face.scan.name,
        status="check" if face.doubts else "ok",
        notes=face.notes,
        marks=face.landmark_set,
        scale_is_estimate=face.scale_is_estimate,
    )
    if face.correction_name:
        return replace(entry, status="manual", is_flagged=bool(face.doubts))
    return replace(entry, details=face_details(face))
