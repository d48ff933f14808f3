"""Generalised Procrustes alignment of many faces' corresponding points, some of which were not observed."""

import numpy as np

from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import lengths, move, procrustes, rigid
from canthus.geometry.robust import robust_sigma

_ROUNDS = 3
_UNOBSERVED_WEIGHT = 1e-3  # so that a vertex which no face shows still has a mean
_FEWEST_FOR_OUTLIERS = 5
_OUTLYING_SIGMAS = 4.0  # robust standard deviations of the logarithm of the distance
_LEAST_LOG_SIGMA = 0.15  # a few very alike faces are no ground for calling the next an outlier


def mean_from_face(face_mm: Floats, is_observed: Mask, mean_mm: Floats, *, is_scaled: bool) -> Floats:
    """Return the (4, 4) move that lays its observed points on the mean's. With `is_scaled`, they take its size too."""
    weights = np.where(is_observed, 1, _UNOBSERVED_WEIGHT)
    pose = procrustes(face_mm, mean_mm, weights)
    if not is_scaled:
        return pose
    centre_mm = np.average(mean_mm, axis=0, weights=weights)
    own_mm2, mean_mm2 = (weights @ np.square(each - centre_mm).sum(axis=1) for each in (move(pose, face_mm), mean_mm))
    factor = np.sqrt(mean_mm2 / own_mm2)
    return rigid(factor * np.eye(3), (1 - factor) * centre_mm) @ pose


def mean_face_mm(points_mm: Floats, observed: Mask, start_mm: Floats) -> Floats:
    """(V, 3), from (N, V, 3) faces in any poses: their mean shape at their mean size, posed as `start_mm` is."""
    mean_mm = start_mm.astype(float)
    for _ in range(_ROUNDS):
        sums_mm, totals = np.zeros_like(mean_mm), np.zeros(len(mean_mm))
        for face_mm, is_observed in zip(points_mm, observed, strict=True):
            weights = np.where(is_observed, 1, _UNOBSERVED_WEIGHT)
            sums_mm += weights[:, None] * move(procrustes(face_mm, mean_mm, weights), face_mm)
            totals += weights
        mean_mm = sums_mm / totals[:, None]
    return mean_mm


def shape_distance_mm(face_mm: Floats, is_observed: Mask, mean_mm: Floats) -> float:
    """The root-mean-square distance of its observed points from the mean's, whatever its size."""
    gaps_mm = lengths(move(mean_from_face(face_mm, is_observed, mean_mm, is_scaled=True), face_mm) - mean_mm)
    return float(np.sqrt(np.average(gaps_mm**2, weights=np.where(is_observed, 1, _UNOBSERVED_WEIGHT))))


def are_outliers(distances_mm: Floats) -> Mask:
    if len(distances_mm) < _FEWEST_FOR_OUTLIERS:
        return np.zeros(len(distances_mm), bool)
    departures = np.log(np.maximum(distances_mm, 0.1) / max(float(np.median(distances_mm)), 0.1))
    sigma = max(robust_sigma(departures, np.ones(len(departures))), _LEAST_LOG_SIGMA)
    is_outlier: Mask = departures > _OUTLYING_SIGMAS * sigma
    return is_outlier
