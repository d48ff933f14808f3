"""A scan's unit, from landmarks that the user placed on it."""

from itertools import combinations

import numpy as np

from canthus.detection.sizes import HUMAN_SIZES
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import lengths
from canthus.landmarks import LandmarkSet
from canthus.model.face_model import FaceModel
from canthus.scan import Scan
from canthus.units import MM_PER_UNIT


def unit_by_landmarks(scan: Scan, marks: LandmarkSet, model: FaceModel) -> float | None:
    """The unit that puts millimetre landmarks on the scan, or that makes its own landmarks a human face."""
    marks = marks.on(scan.frame())
    if marks.converted_to_mm:
        cloud = Cloud(scan.points[np.isfinite(scan.points).all(axis=1)])
        return min(MM_PER_UNIT.values(), key=lambda mm: float(cloud.nearest(marks.positions / mm)[0].mean() * mm))
    if (estimate := scale_of_mean_face(marks, model)) is None:
        return None
    return next((mm for mm in MM_PER_UNIT.values() if HUMAN_SIZES[0] < mm / estimate < HUMAN_SIZES[1]), None)


def scale_of_mean_face(marks: LandmarkSet, model: FaceModel) -> float | None:
    """The millimetres per unit at which the landmarks lie as far apart as the mean adult's. None without our names."""
    typical_mm = dict(zip(model.landmark_names, model.mean_landmarks, strict=True))
    pairs = list(combinations([name for name in marks.landmarks if name in typical_mm], 2))
    own_span = sum(float(lengths(marks.landmarks[a].position - marks.landmarks[b].position)) for a, b in pairs)
    typical_span_mm = sum(float(lengths(typical_mm[a] - typical_mm[b])) for a, b in pairs)
    return typical_span_mm / own_span if own_span > 0 else None
