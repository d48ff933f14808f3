"""Where each landmark lies on ICT-FaceKit's mesh. docs/landmarks.md says where each definition came from."""

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.blend import Blend
from canthus.geometry.cloud import Cloud
from canthus.landmarks import ACROSS_MIDLINE, NAMES, mirror_name

# Vertex numbers and their weights. The right side mirrors the left.
_LEFT_AND_MIDLINE = {
    "left_outer_canthus": {2808: 0.49, 4436: 0.51},
    "nasal_tip": {4841: 0.55, 4857: 0.45},
    "left_nasolabial": {2708: 1.0},
    "left_inner_canthus": {2868: 0.27, 2872: 0.14, 2867: 0.59},
    "glabella": {1398: 1.0},
    "nasion": {1358: 0.87, 977: 0.13},
    "subnasale": {1147: 0.54, 5: 0.46},
    "left_alare": {5312: 1.0},
    "left_mouth_corner": {6155: 0.35, 6211: 0.41, 6185: 0.24},
    "upper_lip": {5525: 1.0},
    "lower_lip": {5518: 0.25, 5945: 0.75},
    "pogonion": {968: 1.0},
    "left_preauricular": {7172: 0.18, 7105: 0.75, 7104: 0.07},
    "soft_tissue_nasion": {2031: 0.78, 2012: 0.22},
    "columella": {4557: 0.22, 4949: 0.78},
    "stomion": {5533: 0.5, 5517: 0.5},
    "sublabiale": {7: 0.63, 10: 0.37},
    "gnathion": {962: 0.21, 966: 0.79},
    "menton": {965: 0.21, 969: 0.79},
    "left_alar_curvature": {2308: 0.16, 3483: 0.08, 3482: 0.76},
    "left_subalare": {3391: 0.24, 3361: 0.41, 3362: 0.35},
    "left_crista_philtri": {4275: 0.53, 4263: 0.24, 6533: 0.23},
    "left_upper_lid": {2924: 0.83, 4164: 0.14, 2923: 0.03},
    "left_lower_lid": {3728: 0.15, 2817: 0.74, 2820: 0.11},
    "left_tragion": {6770: 0.39, 7352: 0.36, 6753: 0.25},
}
_MOST_CORNERS = 3


def ict_landmarks(neutral: Floats) -> Blend:
    """Return them in the order of `NAMES`. The neutral head is in ICT-FaceKit's frame, symmetric about x = 0."""
    corners, weights = np.zeros((len(NAMES), _MOST_CORNERS), int), np.zeros((len(NAMES), _MOST_CORNERS))
    for row, name in enumerate(NAMES):
        mixture = _LEFT_AND_MIDLINE.get(name) or _LEFT_AND_MIDLINE[mirror_name(name)]
        corners[row], weights[row, : len(mixture)] = np.resize(list(mixture), _MOST_CORNERS), list(mixture.values())
    is_right = np.array([name not in _LEFT_AND_MIDLINE for name in NAMES])
    corners[is_right] = Cloud(neutral).nearest(neutral[corners[is_right]] * ACROSS_MIDLINE)[1]
    return Blend(corners, weights)
