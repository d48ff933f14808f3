"""Drop the landmarks of shut lids and closed lips into the scan's own crease, where it is fine enough to show one."""

import numpy as np
from scipy import ndimage

from canthus.detection.fitting.fit import Fit
from canthus.detection.placing.scanned_skin import ScannedSkin
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import normalised
from canthus.landmarks import without_side
from canthus.model.face_model import FaceModel

# On the left side: the direction from which each is seen.
_OF_LIPS = {"stomion": (0, 0, 1)}
_OF_SHUT_LIDS = {"outer_canthus": (0.6, 0, 0.8), "upper_lid": (0.1, 0, 1), "lower_lid": (0.1, 0, 1)}
_SHUT = 0.75  # a weight of the lids' gesture
_HALF_WIDTH_MM, _DEPTH_MM = 1.0, 8.0
_STEP_MM, _HALF_STEPS, _SMOOTHING_STEPS = 0.7, 10, 7
_SIGMA_MM = 2.0  # of the model's place about the crease
_LEAST_DEPTH_MM, _LEAST_DEPTH_IN_NOISES = 0.15, 1.0


def slides_into_slits_mm(model: FaceModel, fit: Fit, skin: ScannedSkin, observed: Mask) -> Floats:
    """(L, 3), and 0 for every other landmark."""
    views = _OF_LIPS | (_OF_SHUT_LIDS if fit.expression[model.lids_gesture] > _SHUT else {})
    slides_mm = np.zeros_like(fit.landmarks_mm)
    for number, name in enumerate(model.landmark_names):
        if observed[number] and (view := views.get(without_side(name))):
            outward, up = (
                normalised(np.multiply(view, [-1.0 if name.startswith("right") else 1.0, 1, 1])),
                np.array([0, 1, 0]),
            )
            axes = fit.cloud_from_model[:3, :3] @ np.column_stack([np.cross(up, outward), up, outward])
            place_mm = fit.landmarks_mm[number]
            local_mm = (skin.near(place_mm[None]).dense_points_mm() - place_mm) @ axes / fit.size
            slides_mm[number] = axes @ _bottom_of_crease_mm(local_mm, fit.noise_mm) * fit.size
    return slides_mm


def _bottom_of_crease_mm(points_mm: Floats, noise_mm: float) -> Floats:
    """Find a crease on the profile along y, seen from +z. With none nearby take y = 0; with a gap, do not move."""
    steps = np.round(points_mm[:, 1] / _STEP_MM).astype(int) + _HALF_STEPS
    is_used = (np.abs(points_mm[:, [0, 2]]) < [_HALF_WIDTH_MM, _DEPTH_MM]).all(axis=1)
    is_used &= (steps >= 0) & (steps <= 2 * _HALF_STEPS)
    profile_mm = np.full(2 * _HALF_STEPS + 1, -np.inf)
    np.maximum.at(profile_mm, steps[is_used], points_mm[is_used, 2])
    if not np.isfinite(profile_mm).all():
        return np.zeros(3)
    heights_mm = _STEP_MM * np.arange(-_HALF_STEPS, _HALF_STEPS + 1)
    # Under the mean of the profile a little above and below, which a slope does not change.
    depths_mm = ndimage.uniform_filter1d(profile_mm, _SMOOTHING_STEPS, mode="nearest") - profile_mm
    best = int(np.argmax(depths_mm * np.exp(-0.5 * (heights_mm / _SIGMA_MM) ** 2)))
    if (
        depths_mm[best] < max(_LEAST_DEPTH_MM, _LEAST_DEPTH_IN_NOISES * noise_mm)
        or abs(heights_mm[best]) > 2 * _SIGMA_MM
    ):
        best = _HALF_STEPS
    return np.array([0, heights_mm[best], profile_mm[best]])
