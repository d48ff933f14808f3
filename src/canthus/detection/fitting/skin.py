"""The scan around one face, with the chance that each point is bare skin."""

import numpy as np

from canthus.detection.experts.predict import ExpertPass
from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import move
from canthus.geometry.sampling import in_ball, voxel_means

VOXEL_MM = 1.5
# A ball in the upright frame that holds the face model, ears included, on the largest heads.
_CROP_CENTRE_MM, _CROP_RADIUS_MM = np.array([0, 10, -45]), 135.0
_LABEL_REACH_MM = 25.0
_UNLABELLED_SKIN = 0.6


class SkinCloud(Cloud):
    def __init__(self, points_mm: Floats, skin: Floats) -> None:
        super().__init__(points_mm)
        self.skin = skin


def skin_cloud(points_mm: Floats, experts: ExpertPass) -> SkinCloud:
    """The head's points in the experts' frame. Their labels reach a little past their crop, then fade."""
    upright_mm = move(experts.upright_from_cloud, points_mm)
    head_mm = voxel_means(in_ball(upright_mm, _CROP_CENTRE_MM, _CROP_RADIUS_MM), VOXEL_MM)
    distances, nearest = Cloud(experts.points_mm).nearest(head_mm, _LABEL_REACH_MM)
    fading = np.minimum(distances / _LABEL_REACH_MM, 1) ** 2
    return SkinCloud(head_mm, (1 - fading) * np.append(experts.skin, 0)[nearest] + fading * _UNLABELLED_SKIN)
