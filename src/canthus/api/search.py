"""How a face is looked for in a scan, on its own and with a hand correction."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from canthus.analysis.scheme import SchemePoints, with_scheme
from canthus.api.sources import FilePath
from canthus.corrections.correction import Correction
from canthus.corrections.identity import require_origin, sha256_in_memory
from canthus.corrections.on_face import with_correction
from canthus.corrections.store import CorrectionStore
from canthus.detection.face import Face
from canthus.detection.locate import (
    Method,
    locate_by_distance,
    locate_from_landmarks,
    locate_in,
    scale_by_distance,
    with_paper_landmarks,
)
from canthus.detection.scale import KnownDistance, given_mm_per_unit
from canthus.errors import NoFaceError, UsageError
from canthus.model.loading import Bundle
from canthus.scan import Scan
from canthus.units import Units, stated_mm_per_unit

_STARTED_BY_HAND = "No face was found, so the fit was started from the points placed by hand; check them all."

_log = logging.getLogger(__name__)


def correction_of(scan: Scan, folder: FilePath | None, face_number: int | None = None) -> Correction | None:
    """Return None unless that folder of corrections changes this scan's points."""
    if folder is None or (store := CorrectionStore(Path(folder))).is_unused:
        return None
    require_origin(scan)
    sha256 = sha256_in_memory(scan, face_number)
    if not (sha256 and (correction := store.find(sha256, Path(scan.name))).changes_points):
        _log.info("%s: has no correction in %s", scan.name, store.folder)
        return None
    _log.info("%s: its correction is %s", scan.name, store.folder / correction.file_name)
    return correction


@dataclass(frozen=True)
class Search:
    """See `canthus.locate`."""

    bundle: Bundle
    units: Units = "auto"
    method: Method = "fit"
    face_number: int | None = None
    known_distance: KnownDistance | None = None
    scheme: SchemePoints | None = None

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise UsageError(f"method must be {' or '.join(get_args(Method))}, not {self.method!r}")
        if stated_mm_per_unit(self.units) and self.known_distance:
            raise UsageError("give either units or a known distance, not both")

    def face(self, scan: Scan, corrections: FilePath | None) -> Face:
        correction = correction_of(scan, corrections, self.face_number)
        return self.corrected(scan, correction) if correction else self.automatic(scan)

    def automatic(self, scan: Scan) -> Face:
        if self.known_distance:
            return self._with_chosen_points(
                locate_by_distance(scan, self.known_distance, self.bundle, self.face_number)
            )
        return self._with_chosen_points(locate_in(scan, self.units, self.bundle, self.face_number))

    def corrected(self, scan: Scan, correction: Correction, automatic: Face | None = None) -> Face:
        """Return the face with the correction. If none is found or given, the hand's points start the fit.

        Raises:
            NoFaceError: They start none.
        """
        if self.known_distance:
            # The distance lies between the corrected points, so they give the scale at which the face is fitted.
            known = self.known_distance.among(self.bundle.face_model.landmark_names)
            unscaled = replace(self, known_distance=None, units="unknown")
            mm_per_unit = scale_by_distance(unscaled.corrected(scan, correction, automatic), known)
            face = replace(unscaled, units=mm_per_unit).corrected(scan, correction)
            return replace(face, mm_per_unit=scale_by_distance(face, known))
        with suppress(NoFaceError):
            automatic = automatic or self.automatic(scan)
        face = automatic or self._started_by_hand(scan, correction)
        corrected, warnings = with_correction(face, correction, self.scheme.names if self.scheme else ())
        if added := sorted(correction.by_hand - {*face.landmarks, *face.model.landmark_names}):
            warnings.append(f"Added by hand, and in a .tps only if every scan has it: {', '.join(added)}.")
        warnings += [] if automatic else [_STARTED_BY_HAND]
        return replace(corrected, correction_name=correction.file_name, correction_warnings=tuple(warnings))

    def _started_by_hand(self, scan: Scan, correction: Correction) -> Face:
        mm_per_unit = given_mm_per_unit(scan, self.units)
        return self._with_chosen_points(locate_from_landmarks(scan, correction.marks, mm_per_unit, self.bundle))

    def _with_chosen_points(self, face: Face) -> Face:
        face = with_paper_landmarks(face) if self.method == "paper" else face
        return with_scheme(face, self.scheme) if self.scheme else face
