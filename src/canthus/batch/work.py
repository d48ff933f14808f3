"""What a worker does with one scan. It reads, but writes nothing."""

import traceback
from dataclasses import dataclass, replace
from typing import NamedTuple

from canthus.analysis.shape import FaceShape
from canthus.api.options import BatchScan, LocateOptions, name_of
from canthus.api.search import Search
from canthus.batch.entry import Entry, Status
from canthus.corrections.correction import Correction
from canthus.detection.face import Face
from canthus.detection.scale import unit_by_landmarks
from canthus.errors import CanthusError, NoFaceError, fault_message
from canthus.frames import Frame
from canthus.landmarks import LandmarkSet
from canthus.report.results import face_details, surface_ply
from canthus.scan import Scan
from canthus.system.threads import one_thread
from canthus.units import stated_mm_per_unit


@dataclass(frozen=True)
class Outcome:
    """A scan's row without its correction and with it, and the contents of the files that go with the later row."""

    automatic: Entry
    corrected: Entry | None = None
    surface: bytes = b""
    """The fitted surface as PLY."""
    shape: bytes = b""
    """The face's `FaceShape`."""
    traceback: bytes = b""
    """Set after a fault in canthus itself."""


class _Attempt(NamedTuple):
    entry: Entry
    face: Face | None


def work_on(scan: BatchScan, options: LocateOptions, correction: Correction | None) -> Outcome:
    """Locate the scan. Whatever goes wrong becomes its row, since one scan must never stop the rest."""
    name = name_of(scan)
    try:
        with one_thread():
            return _outcome(options.read(scan), options.search(), correction)
    except CanthusError as error:
        status: Status = "no face" if isinstance(error, NoFaceError) else "unreadable"
        return Outcome(Entry(scan=name, status=status, notes=[str(error)]))
    except Exception as error:
        entry = Entry(scan=name, status="failed", notes=[fault_message(name, error)])
        return Outcome(entry, traceback=traceback.format_exc().encode(errors="backslashreplace"))


def _outcome(scan: Scan, search: Search, correction: Correction | None) -> Outcome:
    automatic = _automatic(scan, search)
    corrected = _corrected(scan, search, correction, automatic) if correction else None
    outcome = Outcome(automatic.entry, corrected.entry if corrected else None)
    if face := (corrected or automatic).face:
        return replace(outcome, surface=surface_ply(face), shape=FaceShape.of(face).as_bytes())
    return outcome


def _automatic(scan: Scan, search: Search) -> _Attempt:
    try:
        face = search.automatic(scan)
    except NoFaceError as error:
        no_marks = LandmarkSet.in_frame({}, _frame(scan, search))
        return _Attempt(Entry(scan=scan.name, status="no face", notes=[str(error)], marks=no_marks), None)
    return _Attempt(replace(_entry_of(face, "check" if face.doubts else "ok"), details=face_details(face)), face)


def _corrected(scan: Scan, search: Search, correction: Correction, automatic: _Attempt) -> _Attempt:
    """If the hand's points start no fit, the row keeps them, so that the user can still accept them."""
    try:
        face = search.corrected(scan, correction, automatic.face)
    except NoFaceError as error:
        marks = LandmarkSet.in_frame(correction.marks.landmarks, _frame(scan, search))
        mm_per_unit = marks.mm_per_unit or unit_by_landmarks(scan, marks, search.bundle.face_model)
        remedy = "If they are right, accept them in the review" + ("." if mm_per_unit else ", with --units.")
        notes, marks = [f"{error}.", remedy], replace(marks, mm_per_unit=mm_per_unit)
        return _Attempt(replace(automatic.entry, notes=notes, marks=marks), None)
    return _Attempt(replace(_entry_of(face, "manual"), is_flagged=bool(face.doubts)), face)


def _frame(scan: Scan, search: Search) -> Frame:
    return scan.frame(stated_mm_per_unit(search.units))


def _entry_of(face: Face, status: Status) -> Entry:
    marks, is_estimate = face.landmark_set, face.scale_is_estimate
    return Entry(scan=face.scan.name, status=status, notes=face.notes, marks=marks, scale_is_estimate=is_estimate)
