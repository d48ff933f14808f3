"""Move a fitted model onto the skin where the scan shows a shape that the model cannot express."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from canthus.detection.fitting.heights import skin_heights
from canthus.detection.fitting.skin import SkinCloud
from canthus.geometry.arrays import Floats
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.robust import geman_mcclure, robust_sigma
from canthus.model.face_model import FaceModel

# Set by trial on generated heads.
MOST_NOISE_MM = 3.0  # a larger residual is a wrong match, and no scanner's noise
FINE_PASSES, ROUGH_PASSES = (4.0, 2.0), (3.0,)  # the width of the robust kernel in each, in millimetres
_STAYING_WEIGHT = 0.1  # holds a vertex in place when its neighbours have no skin over them
_SUPPORT_SLACK_MM, _SUPPORT_NOISES = 1.0, 2.5  # skin within their sum of a vertex supports it
_NEGLIGIBLE_MISFIT_MM = 1.0


class Detail(NamedTuple):
    vertices: Floats
    support: Floats
    misfit_mm: Floats
    noise_mm: float


def follow_detail(model: FaceModel, cloud: SkinCloud, vertices: Floats, passes: Sequence[float]) -> Detail:
    """Move the vertices along their normals, smoothly, so that a swollen face keeps its own shape."""
    normals, misfit_mm = vertex_normals(vertices, model.triangles), np.zeros(len(vertices))
    for width_mm in passes:
        heights_mm, is_skin = skin_heights(cloud, vertices + misfit_mm[:, None] * normals, normals)
        heights_mm -= model.height_bias_mm
        weights = is_skin * geman_mcclure(heights_mm, width_mm)
        change_mm = model.smoothing @ (weights * heights_mm) / (model.smoothing @ weights + _STAYING_WEIGHT)
        misfit_mm += change_mm

    residuals_mm = heights_mm - change_mm
    noise_mm = min(robust_sigma(residuals_mm, weights), MOST_NOISE_MM)
    # A small misfit is mostly noise, and the model's own shape is then the better guess.
    followed_mm = misfit_mm * (1 - geman_mcclure(misfit_mm, _NEGLIGIBLE_MISFIT_MM))
    return Detail(
        vertices=vertices + followed_mm[:, None] * normals,
        support=is_skin * (np.abs(residuals_mm) < _SUPPORT_SLACK_MM + _SUPPORT_NOISES * noise_mm),
        misfit_mm=misfit_mm,
        noise_mm=noise_mm,
    )
