"""Slide the landmarks that anatomists define as extremes of the profile to where this face has its own."""

from functools import lru_cache

import numpy as np

from canthus.detection.detect import Detection
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import lengths, normalised
from canthus.geometry.sampling import area_vectors, sample_triangles
from canthus.model.face_model import FaceModel

_EXTREMES = ("nasal_tip", "glabella", "nasion", "sublabiale", "pogonion")
_WIDTH_MM = 3.0  # of the Gaussian window in which the profile is measured, on an adult
_FLAT_CURVATURE_PER_MM = 0.08  # on a flatter profile than this, the model's place is the better guess
_MOST_SLIDE_MM = 2.5
_FEWEST_POINTS, _MOST_LOPSIDED = 20, 0.35  # the latter in widths, of the window's points; more, and a hole cuts it
_MEAN_SAMPLES = 60_000
_LEFT, _FORWARD = np.array([1.0, 0, 0]), np.array([0, 0, 1.0])


def _profile(points_mm: Floats, axes: Floats, width_mm: float) -> tuple[float, float] | None:
    """The slope and curvature, along the second axis, of the quadric through the points about the origin."""
    x, y, z = (points_mm[lengths(points_mm) < 2.5 * width_mm] @ axes).T
    weights = np.exp(-0.5 * (x**2 + y**2) / width_mm**2)
    if len(x) < _FEWEST_POINTS or np.hypot(weights @ x, weights @ y) > _MOST_LOPSIDED * width_mm * weights.sum():
        return None
    design = np.column_stack([y, y * y / 2, np.ones(len(x)), x, x * x, x * y]) * np.sqrt(weights)[:, None]
    slope, curvature, *_ = np.linalg.lstsq(design, z * np.sqrt(weights))[0]
    return slope, curvature


def _axes(outward: Floats) -> Floats:
    return np.column_stack([_LEFT, np.cross(outward, _LEFT), outward])


@lru_cache(maxsize=2)
def _extreme_axes(model: FaceModel) -> dict[int, Floats]:
    """Return by landmark number the axes left, up, and that along which it is the mean profile's extreme."""
    areas = lengths(area_vectors(model.mean, model.triangles))
    skin_mm = sample_triangles(model.mean, model.triangles, areas, _MEAN_SAMPLES, np.random.default_rng(0))[0]
    normals = Cloud(skin_mm).normals_at(model.mean_landmarks)
    found = {}
    for number in np.flatnonzero(np.isin(model.landmark_names, _EXTREMES)).tolist():
        axes = _axes(normalised(normals[number] * [0, 1, 1] * np.sign(normals[number] @ _FORWARD)))
        if profile := _profile(skin_mm - model.mean_landmarks[number], axes, _WIDTH_MM):
            found[number] = _axes(normalised(axes[:, 2] - profile[0] * axes[:, 1]))
    return found


def slides_to_extremes_mm(model: FaceModel, detection: Detection, observed: Mask) -> Floats:
    """(L, 3): a damped Newton step along the scan's profile for each such landmark, and 0 for the others."""
    fit, cloud = detection.fit, detection.cloud
    slides_mm = np.zeros_like(fit.landmarks_mm)
    for number, mean_axes in _extreme_axes(model).items():
        axes = fit.cloud_from_model[:3, :3] @ mean_axes
        if observed[number] and (
            profile := _profile(cloud.points - fit.landmarks_mm[number], axes, _WIDTH_MM * fit.size)
        ):
            slope, curvature = profile
            flat = _FLAT_CURVATURE_PER_MM / fit.size * (1 + fit.noise_mm)
            step_mm = -slope * curvature / (curvature**2 + flat**2)
            slides_mm[number] = np.clip(step_mm, -_MOST_SLIDE_MM * fit.size, _MOST_SLIDE_MM * fit.size) * axes[:, 1]
    return slides_mm
