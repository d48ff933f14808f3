"""Decide how many millimetres a scan's unit is.

In order, that is told by the user, by the file, by a distance measured on the person, by the user's own landmarks,
or by the unit in which a face of human size shows. Failing those, the face is taken to be of mean adult size.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from canthus.detection.detect import Effort
from canthus.detection.prepare import Prepared
from canthus.detection.search import Found, at_scale, support_at
from canthus.errors import UsageError
from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import lengths
from canthus.landmark_names import our_name
from canthus.landmarks import Landmark, LandmarkSet
from canthus.model.face_model import FaceModel
from canthus.model.loading import Bundle
from canthus.scan import Scan
from canthus.units import MM_PER_UNIT, Units, stated_mm_per_unit, unit_name

# Sizes are relative to the mean adult's face.
TRAINED_SIZES = (0.53, 1.17)  # all but about one in a thousand generated heads
_HUMAN_SIZES = (0.5, 1.27)  # a small newborn to beyond the largest adult; an inch is more centimetres than their ratio
_INFANT_SIZE = 0.66
_MOST_INFANT_HEIGHT = 0.64  # eyes to mouth over eye to eye: about 0.55 in generated infants, and 0.73 in adults

_SCENE_RADII_MM = (30.0, 10_000.0)  # from part of a child's face to a hall
_MESH_RADII_MM = (30.0, 2_500.0)
_UNSCALED_RADII_MM = np.geomspace(55, 750, 11)

_log = logging.getLogger(__name__)


def given_mm_per_unit(scan: Scan, units: Units) -> float | None:
    """Return the scale that the user states, or with "auto" the one that the file does. None if neither does."""
    return scan.mm_per_unit if units == "auto" else stated_mm_per_unit(units)


def units_of_each(units: Units, first_states_its_own: bool, second_states_its_own: bool) -> tuple[Units, Units]:
    """Share one `units` between two scans. One that is given for a camera's cloud must not rescale the other's CT."""
    if first_states_its_own == second_states_its_own:
        return units, units
    return ("auto", units) if first_states_its_own else (units, "auto")


def is_human_size(size: float) -> bool:
    return _HUMAN_SIZES[0] < size < _HUMAN_SIZES[1]


def is_life_size(size: float, five_mm: Floats) -> bool:
    """A face as small as an infant's must be as short as one. Otherwise it is an adult's at the wrong scale."""
    height = lengths(five_mm[:2].mean(axis=0) - five_mm[3:].mean(axis=0)) / lengths(five_mm[0] - five_mm[1])
    return bool(is_human_size(size) and (size > _INFANT_SIZE or height < _MOST_INFANT_HEIGHT))


@dataclass(frozen=True)
class KnownDistance:
    """The distance between two named landmarks, as it was measured on the person."""

    first: str
    second: str
    distance_mm: float

    def __post_init__(self) -> None:
        if self.first == self.second:
            raise UsageError("a known distance needs two different landmarks")
        if not 0 < self.distance_mm < np.inf:
            raise UsageError("a known distance must be a positive number of millimetres")

    def among(self, names: Sequence[str]) -> "KnownDistance":
        """Return it between two of a model's landmarks, which the user may have given by Farkas's names."""
        first, second = (name if name in names else our_name(name) for name in (self.first, self.second))
        if not {first, second} <= set(names):
            raise UsageError(f"a known distance needs two different landmarks from: {', '.join(names)}")
        return KnownDistance(first, second, self.distance_mm)

    @property
    def names(self) -> set[str]:
        return {self.first, self.second}

    def mm_per_unit(self, landmarks: Mapping[str, Landmark], scan_name: str) -> float:
        """Return the scale that it gives these landmarks. An inferred one is no measurement, and is refused."""
        for name in (self.first, self.second):
            if name not in landmarks or not landmarks[name].observed:
                raise UsageError(f"{scan_name}: {name} is not on the scan, so a distance to it cannot fix the scale")
        distance = float(lengths(landmarks[self.first].position - landmarks[self.second].position))
        if distance == 0:
            raise UsageError(f"{scan_name}: {self.first} and {self.second} lie in the same place")
        return self.distance_mm / distance


def unit_by_landmarks(scan: Scan, marks: LandmarkSet, model: FaceModel) -> float | None:
    """Return the unit that puts millimetre landmarks on the scan, or that makes its own landmarks a human face."""
    marks = marks.on(scan.frame())
    if marks.converted_to_mm:
        cloud = Cloud(scan.points[np.isfinite(scan.points).all(axis=1)])
        return min(MM_PER_UNIT.values(), key=lambda mm: float(cloud.nearest(marks.positions / mm)[0].mean() * mm))
    if (estimate := scale_of_mean_face(marks, model)) is None:
        return None
    return next((mm for mm in MM_PER_UNIT.values() if is_human_size(mm / estimate)), None)


def scale_of_mean_face(marks: LandmarkSet, model: FaceModel) -> float | None:
    """Return the scale at which the landmarks lie as far apart as the mean adult's. None without our names."""
    typical_mm = dict(zip(model.landmark_names, model.mean_landmarks, strict=True))
    pairs = list(combinations([name for name in marks.landmarks if name in typical_mm], 2))
    own_span = sum(float(lengths(marks.landmarks[a].position - marks.landmarks[b].position)) for a, b in pairs)
    typical_span_mm = sum(float(lengths(typical_mm[a] - typical_mm[b])) for a, b in pairs)
    return typical_span_mm / own_span if own_span > 0 else None


def scale_with_landmarks(scan: Scan, marks: LandmarkSet, units: Units, model: FaceModel) -> float | None:
    """Return the scale of a scan that comes with the user's landmarks. With "unknown" it is only an estimate."""
    if units != "unknown":
        return given_mm_per_unit(scan, units) or unit_by_landmarks(scan, marks, model)
    own = marks.on(scan.frame())
    return None if own.converted_to_mm else scale_of_mean_face(own, model)


def faces_and_scale(scan: Scan, prepared: Prepared, units: Units, bundle: Bundle, effort: Effort) -> Found:
    """Search at the scale that is given, or else at each that it may be."""
    if mm_per_unit := given_mm_per_unit(scan, units):
        return at_scale(prepared, mm_per_unit, bundle, effort)
    in_a_unit = None if units == "unknown" else _in_any_unit(prepared, bundle, effort)
    return in_a_unit or at_any_scale(prepared, bundle, effort)


def _in_any_unit(scan: Prepared, bundle: Bundle, effort: Effort) -> Found | None:
    """Try each unit in which the scan has a believable extent. They differ too much for two to show a face."""
    least_mm, most_mm = _SCENE_RADII_MM if scan.triangles is None else _MESH_RADII_MM
    for mm_per_unit in MM_PER_UNIT.values():
        if least_mm < scan.radius * mm_per_unit < most_mm:
            found = at_scale(scan, mm_per_unit, bundle, effort, is_guess=True)
            if found.faces and is_life_size(found.faces[0].fit.size, found.faces[0].fit.landmarks_mm[:5]):
                _log.info("The unit is taken to be %s, in which the face is of human size", unit_name(mm_per_unit))
                return found._replace(is_unit_guessed=True)
    _log.info("No usual unit shows a face of human size, so all scales are searched")
    return None


def at_any_scale(scan: Prepared, bundle: Bundle, effort: Effort) -> Found:
    """Search all scales, then take the face to be of mean adult size."""
    if (mm_per_unit := best_scale(scan, bundle)) is None:
        return Found(faces=[], prepared=scan, mm_per_unit=1.0, is_estimate=True)
    found = at_scale(scan, mm_per_unit, bundle, effort)
    for _ in range(2):  # the prior pulls a fitted size toward the mean, so one correction falls short
        if found.faces:
            found = at_scale(scan, found.mm_per_unit / found.faces[0].fit.size, bundle, effort)
    return found._replace(is_estimate=True)


def best_scale(scan: Prepared, bundle: Bundle) -> float | None:
    """Return the scale, among a ladder of them, at which the finder best sees a face. None if it sees none."""
    best_support, best = bundle.calibration.acceptance.convincing_support, None
    for mm_per_unit in (_UNSCALED_RADII_MM / scan.radius).tolist():
        if (support := support_at(scan, mm_per_unit, bundle)) > best_support:
            best_support, best = support, mm_per_unit
        elif best_support > bundle.calibration.acceptance.sure_support:
            break
    return best
