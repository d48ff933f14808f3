"""Whether a scan shows an eye, an ear or the lips, or only a surface in their place: hair, or a smoothed scalp."""

from typing import NamedTuple

import numpy as np

from canthus.detection.detect import Detection
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import invert, lengths, move, normalised, perpendiculars
from canthus.geometry.sampling import grid_cells, group_means, unhidden
from canthus.landmarks import without_side
from canthus.model.face_model import FaceModel


class _Feature(NamedTuple):
    """A round window on the mean adult's left side, and the direction from which it is looked into."""

    landmarks: tuple[str, ...]
    centre_mm: tuple[float, float, float]
    outward: tuple[float, float, float]


_EYE = _Feature(("outer_canthus", "inner_canthus", "upper_lid", "lower_lid"), (33, 35, -1), (0.3, 0, 1))
_LIPS = _Feature(("mouth_corner", "upper_lip", "lower_lip", "stomion", "crista_philtri"), (12, -36, 5), (0.3, 0, 1))
_EAR = _Feature(("preauricular", "tragion"), (75, 20, -88), (1, 0, 0.15))

# Set on generated heads. A bare eye has 0.4 mm of relief or more; an ear's likeness is over 0.4, and hair's under.
_LEAST_RELIEF_MM = 0.3
_LEAST_EAR_LIKENESS = 0.4
_MOST_WRONG_LIDS_CHANCE = 0.05
_RADIUS_MM, _DEPTH_MM, _PIXEL_MM = 15.0, 25.0, 2.5
_LEAST_SEEN_SHARE = 0.6
_FEWEST_VERTICES = 12


def features_show(model: FaceModel, detection: Detection) -> Mask:
    """(L,): False for each landmark whose feature is not on the scan.

    If most of a window is a hole, the face around it still places an eye or the lips. Nothing else places an ear.
    """
    fit, kinds = detection.fit, list(map(without_side, model.landmark_names))
    scan_mm, fitted_mm = (
        move(invert(fit.cloud_from_model), at) / fit.size for at in (detection.cloud.points, fit.vertices)
    )
    # A scan that cannot tell open eyes from shut ones does not show where the lids end.
    shows: Mask = ~np.isin(kinds, ("upper_lid", "lower_lid")) | (fit.lids_doubt**2 < _MOST_WRONG_LIDS_CHANCE)
    for feature in (_EYE, _LIPS, _EAR):
        for side in (np.array([1.0, 1, 1]), np.array([-1.0, 1, 1])):
            is_near = lengths(model.mean - side * feature.centre_mm) < _RADIUS_MM + _PIXEL_MM
            if not is_near.any():
                continue
            outward, shift_mm = normalised(side * feature.outward), (fitted_mm - model.mean)[is_near].mean(axis=0)
            axes, centre_mm = np.column_stack([*perpendiculars(outward), outward]), side * feature.centre_mm + shift_mm
            window_mm = _front_of_window((scan_mm - centre_mm) @ axes)
            is_shown = not _is_smooth(window_mm)
            if feature is _EAR:
                # Halfway to the mean, since the fitted shape alone can mimic the hair.
                ear_mm = (fitted_mm[is_near] + model.mean[is_near] + shift_mm) / 2
                is_shown &= _likeness((ear_mm - centre_mm) @ axes, window_mm) >= _LEAST_EAR_LIKENESS
            shows[np.isin(kinds, feature.landmarks) & (model.mean_landmarks[:, 0] * side[0] > -1)] &= is_shown
    return shows


def _front_of_window(points_mm: Floats) -> Floats:
    points_mm = points_mm[(lengths(points_mm[:, :2]) < _RADIUS_MM) & (np.abs(points_mm[:, 2]) < _DEPTH_MM)]
    return points_mm[unhidden(points_mm, 0.8 * _PIXEL_MM, 1.2 * _PIXEL_MM)] if len(points_mm) else points_mm


def _relief_mm(points_mm: Floats, degree: int) -> Floats:
    """The heights along z that a polynomial of that degree leaves."""
    x, y = points_mm[:, :2].T / _RADIUS_MM
    design = np.column_stack([x**a * y**b for a in range(degree + 1) for b in range(degree + 1 - a)])
    relief_mm: Floats = points_mm[:, 2] - design @ np.linalg.lstsq(design, points_mm[:, 2])[0]
    return relief_mm


def _is_smooth(window_mm: Floats) -> bool:
    """Whether the patch lacks relief; False if it has too few points."""
    pixels = grid_cells(window_mm[:, :2], _PIXEL_MM)
    if pixels.max(initial=0) * _PIXEL_MM**2 < _LEAST_SEEN_SHARE * np.pi * _RADIUS_MM**2:
        return False
    return bool(_relief_mm(group_means(pixels, window_mm), degree=3).std() < _LEAST_RELIEF_MM)


def _likeness(model_mm: Floats, window_mm: Floats) -> float:
    """The concordance 2 a.b / (a.a + b.b) of the two reliefs, or 0 if the scan covers too little of the model."""
    model_mm = _front_of_window(model_mm)
    if min(len(model_mm), len(window_mm)) < _FEWEST_VERTICES:
        return 0.0
    distances_mm, over = Cloud(window_mm[:, :2]).neighbours(model_mm[:, :2], 2)
    is_seen = distances_mm[:, 0] < _PIXEL_MM
    if is_seen.mean() < _LEAST_SEEN_SHARE or is_seen.sum() < _FEWEST_VERTICES:
        return 0.0
    usual, scanned = (
        _relief_mm(model_mm[is_seen], degree=2),
        _relief_mm(window_mm[over[is_seen]].mean(axis=1), degree=2),
    )
    return float(2 * scanned @ usual / (scanned @ scanned + usual @ usual))
