"""From a scan as it was read to its landmarks, in its own coordinates."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from canthus.detection.bundle.loading import Bundle
from canthus.detection.detect import Detection
from canthus.detection.face import Face
from canthus.detection.fitting.fit import FULL, QUICK
from canthus.detection.prepare import Prepared, prepare
from canthus.detection.scale import HUMAN_SIZES, Found, at_any_scale, at_scale, in_any_unit
from canthus.errors import NoFaceError, UsageError
from canthus.geometry.arrays import Floats
from canthus.geometry.planes import beyond
from canthus.geometry.rigid import invert, lengths, move, scaling
from canthus.landmarks import FIVE, Landmark
from canthus.scan import Scan
from canthus.units import Units, stated_mm_per_unit, unit_name

Method = Literal["fit", "paper"]

_FIELD_MARGIN_MM = 4.0
_MOST_ERASED_LANDMARKS = 4


class KnownDistance(NamedTuple):
    """A measured distance between two landmarks, which fixes an unscaled scan's scale."""

    first: str
    second: str
    distance_mm: float


def locate_in(
    scan: Scan,
    units: Units,
    bundle: Bundle,
    method: Method | Literal["rough"] = "fit",
    face: int = 1,
    known_distance: KnownDistance | None = None,
) -> Face:
    """The method "rough" does only as much as a registration needs: no Clean expert, a coarse fit and no radii."""
    steps = QUICK if method == "rough" else FULL
    stated = stated_mm_per_unit(units) or (scan.mm_per_unit if units == "auto" else None)
    if known_distance:
        _check_distance(known_distance, units, bundle)
    prepared = prepare(scan)
    if known_distance or units == "unknown":
        found = at_any_scale(prepared, bundle, steps)
    else:
        found = at_scale(prepared, stated, bundle, steps) if stated else in_any_unit(prepared, bundle, steps)
    if known_distance:
        rough = _chosen(scan, prepared, found, bundle, "fit", face, None)
        found = at_scale(prepared, _measured_scale(rough, known_distance), bundle, steps)
    result = _chosen(scan, prepared, found, bundle, method, face, stated)
    _refuse_if_erased(result)
    return replace(result, mm_per_unit=_measured_scale(result, known_distance)) if known_distance else result


def _check_distance(known: KnownDistance, units: Units, bundle: Bundle) -> None:
    names = bundle.face_model.landmark_names
    if stated_mm_per_unit(units):
        raise UsageError("give either units or a known distance, not both")
    if known.first == known.second or not {known.first, known.second} <= set(names):
        raise UsageError(f"a known distance needs two different landmarks from: {', '.join(names)}")
    if not 0 < known.distance_mm < np.inf:
        raise UsageError("a known distance must be a positive number of millimetres")


def _measured_scale(face: Face, known: KnownDistance) -> float:
    """Only a distance between observed landmarks is a measurement of this scan."""
    marks = (
        face.landmarks
        if face.method == "fit"
        else _landmarks(face.detection, face.scan_from_upright, face.bundle, "fit")
    )
    if unseen := [name for name in known[:2] if not marks[str(name)].observed]:
        raise UsageError(f"{face.scan.name}: {unseen[0]} is not on the scan, so a distance to it cannot fix the scale")
    mm_per_unit = known.distance_mm / float(lengths(marks[known.first].position - marks[known.second].position))
    size = face.detection.fit.size * mm_per_unit / face.mm_per_unit
    if not HUMAN_SIZES[0] < size < HUMAN_SIZES[1]:
        raise UsageError(f"{face.scan.name}: that distance makes the face {size:.2f} times an adult's; is it in mm?")
    return mm_per_unit


def _chosen(
    scan: Scan, prepared: Prepared, found: Found, bundle: Bundle, method: str, number: int, stated: float | None
) -> Face:
    if not found.faces:
        hint = scan.no_face_hint or (f"its unit was taken to be {unit_name(stated)}" if stated else None)
        raise NoFaceError(f"{scan.name}: no face found" + (f"; {hint}" if hint else ""))
    if not 1 <= number <= len(found.faces):
        raise UsageError(f"{scan.name}: there is no face {number}; it holds {len(found.faces)}")
    detection = found.faces[number - 1]
    scan_from_upright = (
        invert(prepared.principal_from_scan)
        @ scaling(1 / found.mm_per_unit)
        @ invert(detection.experts.upright_from_cloud)
    )
    landmarks = _landmarks(detection, scan_from_upright, bundle, method)
    return Face(
        scan,
        landmarks,
        found.mm_per_unit,
        found.is_estimate,
        method,
        len(found.faces),
        scan_from_upright,
        detection,
        bundle,
    )


def _landmarks(detection: Detection, scan_from_upright: Floats, bundle: Bundle, method: str) -> dict[str, Landmark]:
    names = FIVE if method == "paper" else bundle.face_model.landmark_names
    points_mm = detection.five_mm if method == "paper" else detection.landmarks_mm
    radii_mm: list[float | None] = [None] * len(names)
    if method == "fit":
        radii_mm = bundle.manifest.radii.radii95_mm(detection.radius_features).tolist()
    marks = map(Landmark, move(scan_from_upright, points_mm), detection.observed(points_mm).tolist(), radii_mm)
    return dict(zip(names, marks, strict=True))


def _refuse_if_erased(face: Face) -> None:
    """A volume hides no skin. If what should be in it is not, or only a forehead is left, it was defaced."""
    if (planes := face.scan.field_of_view) is None:
        return
    points_mm = face.detection.landmarks_mm
    points_mm = points_mm[face.bundle.face_model.is_core[: len(points_mm)]]
    imaged = ~beyond(planes, move(face.scan_from_upright, points_mm), _FIELD_MARGIN_MM)
    present = face.detection.cloud.nearest(points_mm)[0] < _FIELD_MARGIN_MM
    if np.count_nonzero(imaged & ~present) > _MOST_ERASED_LANDMARKS or np.count_nonzero(imaged & present) < 2:
        raise NoFaceError(f"{face.scan.name}: no face found: its features are missing; {face.scan.no_face_hint}")
