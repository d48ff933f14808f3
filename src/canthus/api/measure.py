"""`canthus.measure`"""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from canthus.analysis.measured import Measured, Protocol, measure_face, uncertain_landmarks
from canthus.analysis.shape import FaceShape
from canthus.api.locate import locate
from canthus.api.scheme import Scheme
from canthus.api.sources import FilePath, Marks, Model, Source, as_marks, as_paths, files_among
from canthus.corrections.correction import is_same_place
from canthus.corrections.on_face import MOST_OFF_OWN_SCAN_MM, gaps_mm, observed_of
from canthus.detection.corrected import with_corrections
from canthus.detection.detect import OBSERVED_WITHIN_MM
from canthus.detection.face import Face
from canthus.errors import UsageError
from canthus.landmark_names import with_our_names
from canthus.landmarks import LandmarkSet
from canthus.system.threads import one_thread
from canthus.units import Units

_UNMOVED_MM = 0.01
_FEWEST_TO_TELL_A_STRANGER = 5


def measure(
    source: Source | Face,
    units: Units = "auto",
    *,
    landmarks: Marks | None = None,
    definitions: FilePath | Sequence[FilePath] = (),
    norms: FilePath | None = None,
    scheme: Scheme | None = None,
    corrections: FilePath | None = None,
    model: Model = None,
) -> Measured:
    """Measure a face's distances, angles and asymmetry.

    Args:
        source: As for `locate`, or a `Face` from it.
        units: As for `locate`.
        landmarks: Points that you placed or corrected by hand, which take the place of ours.
        definitions: TOML files of your own measurements.
        norms: A table of means and standard deviations, for z-scores.
        scheme: Your own landmarks, for your measurements to use.
        corrections: As for `locate`.
        model: A bundle, or its folder.

    Returns:
        Each measurement with its 95 % interval, and the face's asymmetry.

    Raises:
        NoFaceError: The surface holds no face.
        InputError: A file cannot be read.
        UsageError: The landmarks do not lie on this scan, or one has a name that seems misspelt.

    Examples:
        >>> width = canthus.measure("face.ply")["nasal_width"]
        >>> width.unit, width.interval95[0] < width.value < width.interval95[1]
        ('mm', True)
    """
    face = (
        source
        if isinstance(source, Face)
        else locate(source, units, scheme=scheme, corrections=corrections, model=model)
    )
    marks = as_marks(landmarks)
    protocol = as_protocol(definitions, norms, [*face.landmark_names, *(marks.landmarks if marks else ())])
    with one_thread():
        face = with_own_landmarks(face, marks, protocol)
        measured = measure_located(face, FaceShape.of(face), protocol)
    return replace(measured, input_files=files_among(face, marks, definitions, norms))


def as_protocol(
    definitions: FilePath | Sequence[FilePath], norms: FilePath | None, landmarks: Sequence[str]
) -> Protocol:
    return Protocol.read(as_paths(definitions), Path(norms) if norms else None, landmarks)


def measure_located(face: Face, shape: FaceShape, protocol: Protocol) -> Measured:
    marks = uncertain_landmarks(face.landmark_set, shape, face.model, scale_is_estimate=face.scale_is_estimate)
    measured = measure_face(face.scan.name, marks, shape, face.model, protocol, face.notes)
    return replace(measured, face=face, shape=shape, input_files=face.input_files, weights_sha256=face.weights_sha256)


def with_own_landmarks(face: Face, marks: LandmarkSet | None, protocol: Protocol) -> Face:
    """A point that lies where we put it stays ours. One that was moved is observed, unless it is off the scan."""
    if marks is None or not marks.landmarks:
        return face
    own, landmarks, warnings = with_our_names(marks).on(face.frame), dict(face.landmarks), []
    gap_mm_of = dict(zip(own.landmarks, gaps_mm(own.positions, face.prepared, face.mm_per_unit), strict=True))
    _check_they_are_of(face, [gap_mm_of[name] for name in observed_of(own).landmarks])
    for name in own.landmarks.keys() - {*face.landmark_names, *protocol.landmark_names}:
        if meant := get_close_matches(name.lower(), face.landmark_names, 1, cutoff=0.8):
            raise UsageError(f"no landmark or measurement has the point {name!r}; is it {meant[0]}?")
        warnings.append(f"No measurement uses the point {name!r}.")
    for name, mark in own.landmarks.items():
        if not is_same_place(mark, landmarks.get(name), face.mm_per_unit, _UNMOVED_MM):
            landmarks[name] = replace(mark, observed=bool(gap_mm_of[name] < OBSERVED_WITHIN_MM), radius95_mm=None)
    return replace(
        with_corrections(face, landmarks), correction_warnings=(*face.correction_warnings, *sorted(warnings))
    )


def _check_they_are_of(face: Face, each_gap_mm: Sequence[float]) -> None:
    """Another person's points lie near this face if both scans are upright, but most lie a little off its skin."""
    most_mm = MOST_OFF_OWN_SCAN_MM if len(each_gap_mm) >= _FEWEST_TO_TELL_A_STRANGER else OBSERVED_WITHIN_MM
    if (gap_mm := np.median(each_gap_mm)) > most_mm:
        raise UsageError(
            f"{face.scan.name}: the landmarks given do not lie on it, but a median of {gap_mm:.1f} mm off; "
            "check that they are this scan's, their units, and RAS against LPS"
        )
