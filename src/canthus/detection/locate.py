"""From a scan as it was read to a `Face`: settle the scale, detect, choose one face, and name its landmarks."""

from dataclasses import replace
from typing import Literal

import numpy as np

from canthus.detection.detect import FULL, ROUGH, Detection, Effort, examine_where_told
from canthus.detection.face import Face
from canthus.detection.no_face import DEFACED, is_blurred, is_erased, likely_cause
from canthus.detection.outer_skin import prepare_outer_skin
from canthus.detection.placing.place import place_landmarks
from canthus.detection.placing.scanned_skin import ScannedSkin
from canthus.detection.prepare import Prepared
from canthus.detection.scale import (
    KnownDistance,
    at_any_scale,
    faces_and_scale,
    is_human_size,
    scale_of_mean_face,
    unit_by_landmarks,
)
from canthus.detection.search import Found, at_scale
from canthus.errors import NoFaceError, UsageError
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import invert, lengths, move, procrustes, scaling
from canthus.landmark_names import ByAnyName
from canthus.landmarks import FIVE, Landmark, LandmarkSet
from canthus.model.loading import Bundle
from canthus.scan import Scan
from canthus.units import Units

Method = Literal["fit", "paper"]

_MOST_DISAGREEMENT_MM = 12.0  # between a point placed by hand and the fit that it started
_LEAST_AREA_MM2 = 1500.0  # of skin about points placed by hand
_SWAPPED_MERIT = 1.2  # over 1, since points on the midline give the same fit either way


def locate_in(scan: Scan, units: Units, bundle: Bundle, number: int | None = None) -> Face:
    """The face of that number, counted from 1, or else the clearest."""
    return _locate(scan, units, bundle, number, FULL)


def locate_roughly(scan: Scan, units: Units, bundle: Bundle) -> Face:
    """The clearest face, with only as much work as a registration needs: one expert, a coarse fit and no radii."""
    return _locate(scan, units, bundle, None, ROUGH)


def locate_without_experts_landmarks(scan: Scan, units: Units, bundle: Bundle) -> Face:
    """Return the clearest face, fitted from the finder's pose alone. Only the study asks for this."""
    return _locate(scan, units, bundle, None, FULL._replace(starts_from_experts=False))


def rough_faces(scan: Scan, prepared: Prepared, mm_per_unit: float, bundle: Bundle) -> list[Face]:
    """Every face at this scale, as `locate_roughly` gives one. There may be none."""
    found = at_scale(prepared, mm_per_unit, bundle, ROUGH)
    return [_face(scan, found, bundle, number) for number in range(1, len(found.faces) + 1)]


def locate_by_distance(scan: Scan, known: KnownDistance, bundle: Bundle, number: int | None = None) -> Face:
    """Find the face at a guessed scale, measure the true scale on it, and find it again at that."""
    known, prepared = known.among(bundle.face_model.landmark_names), prepare_outer_skin(scan)
    guessed = _choose(scan, at_any_scale(prepared, bundle, FULL), bundle, number)
    found = at_scale(prepared, scale_by_distance(guessed, known), bundle, FULL)
    face = _choose(scan, found, bundle, number)
    return replace(face, mm_per_unit=scale_by_distance(face, known))


def locate_from_landmarks(scan: Scan, marks: LandmarkSet, mm_per_unit: float | None, bundle: Bundle) -> Face:
    """Fit the face on which the user has placed three or more of our landmarks, in the scan's own coordinates.

    Raises:
        NoFaceError: They are too few, or the fit does not agree with them.
    """
    model = bundle.face_model
    ours, failure = marks.only(model.landmark_names), f"{scan.name}: no face was fitted to the points placed by hand"
    if len(ours.landmarks) < 3 or not (mean_mm_per_unit := scale_of_mean_face(ours, model)):
        raise NoFaceError(f"{failure}; that takes three of our landmarks")
    known_mm_per_unit = mm_per_unit or unit_by_landmarks(scan, ours, model)
    mm_per_unit, prepared = known_mm_per_unit or mean_mm_per_unit, prepare_outer_skin(scan)
    if not is_human_size(size := mm_per_unit / mean_mm_per_unit):
        raise NoFaceError(f"{failure}; they make it {size:.2f} times an adult's size")
    numbers = [model.landmark_names.index(name) for name in ours.landmarks]
    placed_mm = mm_per_unit * move(prepared.principal_from_scan, ours.positions)
    mean_mm, points_mm = size * model.mean_landmarks[numbers], prepared.surface_mm(mm_per_unit)
    try:
        poses = [procrustes(placed_mm, mean_mm * [side, 1, 1]) for side in (1, -1)]
    except UsageError:
        raise NoFaceError(f"{failure}; they lie on one line") from None
    # With left and right swapped, three points fit just as well a face that looks into the head.
    found, swapped = (examine_where_told(points_mm, pose, size, bundle) for pose in poses)
    if swapped and swapped.merit > _SWAPPED_MERIT * (found.merit if found else 0):
        raise NoFaceError(f"{failure}; left and right seem to be swapped, and are the subject's")
    if not found or found.area_mm2 < _LEAST_AREA_MM2:
        raise NoFaceError(f"{failure}; too little skin lies around them")
    agrees = lengths(found.fit.landmarks_mm[numbers] - move(poses[0], placed_mm)) < _MOST_DISAGREEMENT_MM
    if agrees.sum() < max(3, len(agrees) / 2):
        raise NoFaceError(f"{failure}; check their names")
    return _face(scan, Found([found], prepared, mm_per_unit, is_estimate=known_mm_per_unit is None), bundle, None)


def with_paper_landmarks(face: Face) -> Face:
    """The same face, reporting the fused experts' five landmarks in place of the fitted model's."""
    marks = _as_found(face.detection.five_mm, face.detection, face.scan_from_upright)
    return replace(face, method="paper", landmarks=ByAnyName(zip(FIVE, marks, strict=True)))


def _locate(scan: Scan, units: Units, bundle: Bundle, number: int | None, effort: Effort) -> Face:
    return _choose(scan, faces_and_scale(scan, prepare_outer_skin(scan), units, bundle, effort), bundle, number)


def _choose(scan: Scan, found: Found, bundle: Bundle, number: int | None) -> Face:
    """One of the faces that were found, or the error that says why there is none."""
    if not found.faces:
        cause = likely_cause(scan, found.prepared, None if found.is_estimate else found.mm_per_unit, bundle)
        raise NoFaceError(f"{scan.name}: no face found" + (f"; {cause}" if cause else ""))
    if number is not None and not 1 <= number <= len(found.faces):
        raise UsageError(f"{scan.name}: there is no face {number}; it holds {len(found.faces)}")
    face = _face(scan, found, bundle, number)
    if is_erased(face):
        raise NoFaceError(f"{scan.name}: no face found: its features are missing, so {DEFACED}")
    if is_blurred(face):
        raise NoFaceError(f"{scan.name}: no face found: the face is blurred and the scalp is not, as if to hide it")
    return face


def _face(scan: Scan, found: Found, bundle: Bundle, number: int | None) -> Face:
    detection = found.faces[(number or 1) - 1]
    scan_from_cloud = invert(found.prepared.principal_from_scan) @ scaling(1 / found.mm_per_unit)
    scan_from_upright = scan_from_cloud @ invert(detection.experts.upright_from_cloud)
    model, placed = bundle.face_model, None
    if detection.effort is FULL:
        skin = ScannedSkin(found.prepared.points_in(np.linalg.inv(scan_from_upright)), found.prepared.triangles)
        placed = place_landmarks(model, detection, skin)
        positions, radii_mm = (
            move(scan_from_upright, placed.landmarks_mm),
            bundle.manifest.radii.radii95_mm(placed.signs),
        )
        marks = list(map(Landmark, positions, placed.signs.observed.tolist(), radii_mm.tolist()))
    else:
        marks = _as_found(detection.fit.landmarks_mm, detection, scan_from_upright)
    return Face(
        scan=scan,
        landmarks=ByAnyName(zip(model.landmark_names, marks, strict=True)),
        mm_per_unit=found.mm_per_unit,
        scale_is_estimate=found.is_estimate,
        is_unit_guessed=found.is_unit_guessed,
        method="fit",
        faces_in_scan=len(found.faces),
        is_chosen=number is not None,
        scan_from_upright=scan_from_upright,
        detection=detection,
        placed=placed,
        prepared=found.prepared,
        bundle=bundle,
        input_files=scan.input_files,
        weights_sha256=bundle.sha256,
    )


def _as_found(upright_mm: Floats, detection: Detection, scan_from_upright: Floats) -> list[Landmark]:
    """Return landmarks that are not moved onto the scan, and have no radii, which only a full fit gives."""
    return list(map(Landmark, move(scan_from_upright, upright_mm), detection.has_skin_at(upright_mm).tolist()))


def scale_by_distance(face: Face, known: KnownDistance) -> float:
    """Return the millimetres per unit at which two of the face's landmarks lie that far apart."""
    mm_per_unit = known.mm_per_unit(face.landmarks, face.scan.name)
    size = face.size * mm_per_unit / face.mm_per_unit
    if not is_human_size(size):
        raise UsageError(f"{face.scan.name}: that distance makes the face {size:.2f} times an adult's; is it in mm?")
    return mm_per_unit
