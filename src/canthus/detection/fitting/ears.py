"""Find each ear by sliding it over the side of the head. Its folds are so close that a descent stops one fold away."""

from functools import lru_cache

import numpy as np
from scipy import ndimage

from canthus.detection.fitting.descent import Estimate, Problem
from canthus.detection.fitting.schedule import MIDDLE_MODES
from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.rigid import invert, lengths, move, normalised
from canthus.geometry.sampling import unhidden
from canthus.model.face_model import FaceModel

# Set by trial on generated heads, and given for an adult.
_CENTRE_MM, _RADIUS_MM = np.array([78, 24, -92]), 25.0
_PIXEL_MM, _REACH_PIXELS = 2.0, 7
_SHIFT_SIGMA_MM = 24.0  # a shift this long needs a likeness better by 0.5
_LEAST_LIKENESS, _LEAST_SEEN_SHARE = 0.45, 0.7
_FEWEST_VERTICES = 30
_FACE_SLACK_MM = 3.0  # how far the face may move with an ear; the ears must keep to within 1 mm
_FACE_FROM_MM = -55.0


@lru_cache(maxsize=4)
def _outer_vertices(model: FaceModel, side: int) -> Indices:
    """Return the vertices of one ear and of the skin around it that show from that side."""
    near = np.flatnonzero(lengths(model.mean - _CENTRE_MM * [side, 1, 1]) < _RADIUS_MM)
    return near[unhidden(model.mean[near][:, [1, 2, 0]] * [1, 1, side], 3.0, 3.0)] if len(near) else near


@lru_cache(maxsize=4)
def _weights_per_shift(model: FaceModel, side: int) -> Floats:
    """(modes, 3): the likeliest change of identity that moves one ear by a millimetre along each axis."""
    identity = model.identity[:MIDDLE_MODES].astype(np.float32)
    on_face = identity[:, model.mean[:, 2] > _FACE_FROM_MM] / np.float32(_FACE_SLACK_MM)
    on_ear, on_other_ear = (identity[:, _outer_vertices(model, either)] for either in (side, -side))
    moves = np.concatenate([on_face, on_ear, on_other_ear], axis=1).reshape(len(identity), -1)
    return np.linalg.solve(moves @ moves.T + np.eye(len(identity)), on_ear.sum(axis=1))


def with_ears_found(problem: Problem, estimate: Estimate) -> Estimate:
    """Return the estimate with its identity changed so that each ear lies on the scan's, where that shows one."""
    model, shape_mm = problem.model, estimate.shape
    size, scan_mm = model.size(shape_mm), move(invert(estimate.cloud_from_model), problem.cloud.points)
    weights = np.zeros(len(model.expression) + min(MIDDLE_MODES, len(model.identity)))
    weights[: len(estimate.weights)] = estimate.weights
    for side in (1, -1):
        if len(ear := _outer_vertices(model, side)) >= _FEWEST_VERTICES:
            centre_mm = shape_mm[ear].mean(axis=0)
            usual_mm = model.mean[ear] - model.mean[ear].mean(axis=0)
            shift_mm = _best_shift_mm(usual_mm * [side, 1, 1], (scan_mm - centre_mm) * [side, 1, 1] / size)
            weights[len(model.expression) :] += _weights_per_shift(model, side) @ (shift_mm * size)
    return Estimate.of(model, estimate.cloud_from_model, weights)


def _best_shift_mm(ear_mm: Floats, scan_mm: Floats) -> Floats:
    """Return the shift in y and z that best correlates the depth maps seen from +x. Zero if none is like an ear."""
    half = round(_RADIUS_MM / _PIXEL_MM) + 2 * _REACH_PIXELS
    pixels = np.round(scan_mm[:, 1:] / _PIXEL_MM).astype(int) + half
    is_near = ((pixels >= 0) & (pixels <= 2 * half)).all(axis=1) & (np.abs(scan_mm[:, 0]) < _RADIUS_MM)
    depths_mm = np.full((2 * half + 1,) * 2, -np.inf)
    np.maximum.at(depths_mm, tuple(pixels[is_near].T), scan_mm[is_near, 0])
    depths_mm = ndimage.grey_closing(depths_mm, (2, 2))

    shifts = np.mgrid[-_REACH_PIXELS : _REACH_PIXELS + 1, -_REACH_PIXELS : _REACH_PIXELS + 1].reshape(2, -1).T
    places = np.round(ear_mm[:, 1:] / _PIXEL_MM).astype(int) + half + shifts[:, None]
    scanned_mm = depths_mm[places[..., 0], places[..., 1]]
    is_seen = np.isfinite(scanned_mm)
    scanned_mm = np.where(is_seen, scanned_mm, ear_mm[:, 0])
    plane = np.linalg.qr(np.column_stack([np.ones(len(ear_mm)), ear_mm[:, 1:]]))[0]
    usual, scanned = (heights - heights @ plane @ plane.T for heights in (ear_mm[:, 0], scanned_mm))
    likenesses = normalised(scanned) * is_seen @ normalised(usual)
    likenesses[is_seen.mean(axis=1) < _LEAST_SEEN_SHARE] = 0
    best = np.argmax(likenesses - 0.5 * (lengths(shifts * _PIXEL_MM) / _SHIFT_SIGMA_MM) ** 2)
    return np.append(0, shifts[best] * _PIXEL_MM) if likenesses[best] > _LEAST_LIKENESS else np.zeros(3)
