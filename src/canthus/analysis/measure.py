"""Take measurements between landmarks, and carry the landmarks' joint uncertainty through to each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from canthus.analysis.definitions import FORMULAS, Definition, Unit
from canthus.analysis.norms import Norm
from canthus.geometry.arrays import Floats
from canthus.landmarks import Landmark

Status = Literal["observed", "inferred", "guessed scale", "missing"]

_DEVIATIONS_95 = 1.96
_HAND_SIGMA_MM = 0.85  # of a person's placing of a landmark on an adult, along each axis; see the radii's calibration
_RADIUS_PER_SIGMA = 2.45  # for 95 % of the errors on a surface
_STEP_MM = 1e-3


@dataclass(frozen=True)
class Measurement:
    value: float | None
    unit: Unit
    status: Status
    """Only an "observed" one is a measurement of this person. The others rest on a guess, or have no value."""
    margin95: float | None = None
    """The truth, under our definitions of the landmarks, is within this of the value 95 % of the time."""
    margin95_by_hand: float | None = None
    """The same for what a person would get by placing the landmarks on this scan."""
    z_score: float | None = None

    @property
    def interval95(self) -> tuple[float, float] | None:
        if self.value is None or self.margin95 is None:
            return None
        return self.value - self.margin95, self.value + self.margin95

    def less(self, other: "Measurement") -> "Measurement":
        """The difference between two scans, whose errors are taken to be independent."""
        if self.value is None or other.value is None:
            return Measurement(None, self.unit, "missing")
        status = other.status if self.status == "observed" else self.status
        return Measurement(
            self.value - other.value, self.unit, status, math.hypot(self.margin95 or 0, other.margin95 or 0)
        )


class UncertainLandmarks(NamedTuple):
    """Landmarks with their joint uncertainty, in millimetres along the anatomical axes."""

    landmarks: Mapping[str, Landmark]
    joint_names: Sequence[str]
    covariance_mm2: Floats
    """The named landmarks' covariance. Any other errs alone: by its radius, or with none, as a hand does."""
    size: float
    scale_is_estimate: bool

    def covariance_of(self, names: Sequence[str]) -> Floats:
        """(3 N, 3 N), for distinct names."""
        sigmas_mm = [
            radius_mm / _RADIUS_PER_SIGMA if (radius_mm := self.landmarks[name].radius95_mm) else self.hand_sigma_mm
            for name in names
        ]
        covariance_mm2 = np.diag(np.repeat(sigmas_mm, 3) ** 2)
        joint = [(own, self.joint_names.index(name)) for own, name in enumerate(names) if name in self.joint_names]
        own_rows, rows = (3 * np.array(joint, int).reshape(-1, 2).T[:, :, None] + np.arange(3)).reshape(2, -1)
        covariance_mm2[np.ix_(own_rows, own_rows)] = self.covariance_mm2[np.ix_(rows, rows)]
        return covariance_mm2

    @property
    def hand_sigma_mm(self) -> float:
        return _HAND_SIGMA_MM * self.size


def take(definition: Definition, marks: UncertainLandmarks, norm: Norm | None = None) -> Measurement:
    formula, names = FORMULAS[definition.formula], list(dict.fromkeys(definition.landmarks))
    if not set(names) <= marks.landmarks.keys():
        return Measurement(None, formula.unit, "missing")
    points_mm = np.array([marks.landmarks[name].position for name in names])
    nudged_mm = points_mm + _STEP_MM * np.eye(points_mm.size + 1, points_mm.size, -1).reshape(-1, *points_mm.shape)
    with np.errstate(all="ignore"):
        values = formula.of(nudged_mm.swapaxes(0, 1)[[names.index(name) for name in definition.landmarks]])
    if not np.isfinite(values).all():  # as for a ratio to two landmarks in one place
        return Measurement(None, formula.unit, "missing")
    gradient = (values[1:] - values[0]) / _STEP_MM
    sigma = float(np.sqrt(gradient @ marks.covariance_of(names) @ gradient))

    status: Status = "observed"
    if not all(marks.landmarks[name].observed for name in names):
        status = "inferred"
    elif marks.scale_is_estimate and formula.unit == "mm":
        status = "guessed scale"
    return Measurement(
        value=float(values[0]),
        unit=formula.unit,
        status=status,
        margin95=_DEVIATIONS_95 * sigma,
        margin95_by_hand=_DEVIATIONS_95 * float(np.hypot(sigma, marks.hand_sigma_mm * np.linalg.norm(gradient))),
        z_score=float((values[0] - norm.mean) / norm.deviation) if norm and status == "observed" else None,
    )
