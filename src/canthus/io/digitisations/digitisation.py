"""A digitisation, in MNE's head frame."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move, normalised, rigid, scaling

FIDUCIALS = ("left_preauricular", "nasion", "right_preauricular")
FEWEST_POINTS = 30

_SPELLINGS = {  # in lower case, with letters and digits alone
    "left_preauricular": r"(fid)?(lpa|lhj|l(eft)?(ear|preauricular(point)?)|left)|fidt9",
    "nasion": r"(fid)?(nasion|nas|nz|na)",
    "right_preauricular": r"(fid)?(rpa|rhj|r(ight)?(ear|preauricular(point)?)|right)|fidt10",
}
_HEAD_SHAPE_SPELLINGS = r"(extra|headshape|hsp?)\d*|"
_COILS = ("hpil", "hpin", "hpir")
_TYPICAL_EARS_MM, _EARS_RANGE_MM = 145.0, (60.0, 220.0)
_LEAST_NASION_MM = 30.0  # from the line between the ears


@dataclass(frozen=True, eq=False)
class Digitisation:
    """The head frame's x axis runs from the left ear point to the right, and its y axis through the nasion."""

    name: str
    fiducials_mm: Floats
    """(3, 3), in the order of `FIDUCIALS`."""
    head_shape_mm: Floats
    sensors_mm: Floats
    """EEG electrodes and head-position coils, which stand a little off the scalp."""
    fiducials_are_coils: bool = False
    """True for CTF's recordings, whose "nasion" may be on the forehead."""

    @property
    def needs_sensors(self) -> bool:
        return len(self.head_shape_mm) < FEWEST_POINTS

    @property
    def scalp_points_mm(self) -> Floats:
        """The points to fit to the scalp."""
        return np.vstack([self.head_shape_mm, self.sensors_mm]) if self.needs_sensors else self.head_shape_mm


def _plain(label: str) -> str:
    return re.sub(r"[\W_]", "", label.lower())


def fiducial_name(label: str) -> str | None:
    """Return our name for any of the labels that laboratories give a fiducial, or None."""
    return next((name for name, spellings in _SPELLINGS.items() if re.fullmatch(spellings, _plain(label))), None)


def fiducials_among(positions: Mapping[str, Floats]) -> Floats:
    """(3, 3), in the order of `FIDUCIALS`."""
    named = {fiducial_name(label): position for label, position in positions.items()}
    if not set(FIDUCIALS) <= named.keys():
        raise ValueError("it lacks a digitised nasion, or left or right preauricular point (LPA, RPA)")
    return np.array([named[name] for name in FIDUCIALS], float)


def head_from_own(fiducials_mm: Floats) -> Floats:
    """(4, 4): into the head frame that these fiducials define."""
    left, nasion, right = fiducials_mm
    if not _EARS_RANGE_MM[0] < lengths(right - left) < _EARS_RANGE_MM[1]:
        raise ValueError(f"its ear points are {lengths(right - left):.0f} mm apart, which no head's are")
    rightward = normalised(right - left)
    origin = left + rightward * ((nasion - left) @ rightward)
    if not lengths(nasion - origin) > _LEAST_NASION_MM:
        raise ValueError("its nasion lies between its ear points")
    forward = normalised(nasion - origin)
    rotation = np.array([rightward, forward, np.cross(rightward, forward)])
    return rigid(rotation, -rotation @ origin)


def mm_per_unit_of(fiducials: Floats) -> float:
    """The power of ten that puts the ear points a head's width apart."""
    if not (between_ears := lengths(fiducials[2] - fiducials[0])) > 0:
        raise ValueError("its left and right preauricular points are the same")
    return float(10.0 ** np.round(np.log10(_TYPICAL_EARS_MM / between_ears)))


def in_head_frame(
    name: str, fiducials: Floats, head_shape: Floats, sensors: Floats, frame_points: Floats | None = None
) -> Digitisation:
    """Move points from any frame and decimal unit into that of the fiducials, or of `frame_points` if given."""
    to_mm = scaling(mm_per_unit_of(fiducials))
    to_head = head_from_own(move(to_mm, fiducials if frame_points is None else frame_points)) @ to_mm
    head_shape_mm, sensors_mm = (move(to_head, points.reshape(-1, 3)) for points in (head_shape, sensors))
    return Digitisation(name, move(to_head, fiducials), head_shape_mm, sensors_mm)


def of_named_points(name: str, labels: Sequence[str], positions: Floats) -> Digitisation:
    """A point with no label is of the head shape. One that was digitised several times is averaged."""
    by_label: defaultdict[str, list[Floats]] = defaultdict(list)
    head_shape: list[Floats] = []
    for label, position in zip(map(_plain, labels), positions, strict=True):
        if np.isfinite(position).all():
            is_head_shape = re.fullmatch(_HEAD_SHAPE_SPELLINGS, label)
            (head_shape if is_head_shape else by_label[fiducial_name(label) or label]).append(position)
    means = {label: np.mean(points, axis=0) for label, points in by_label.items()}
    # MNE defines a CTF recording's head frame by its coils, wherever the anatomical points are.
    coils = np.array([means[label] for label in _COILS]) if set(_COILS) <= means.keys() else None
    # An electrode that was never digitised is stored as zeros.
    sensors = np.array([point for label, point in means.items() if label not in FIDUCIALS and point.any()])
    return in_head_frame(name, fiducials_among(means), np.array(head_shape), sensors, coils)
