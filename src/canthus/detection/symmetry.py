"""A face's midsagittal plane: the one in which its upper part best mirrors itself. A deviated jaw has no say."""

import numpy as np

from canthus.detection.detect import Detection
from canthus.detection.fitting.heights import skin_heights
from canthus.geometry.arrays import Floats
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.normal_equations import NormalEquations
from canthus.geometry.rigid import dots, move, normalised, perpendiculars, procrustes, reflection
from canthus.geometry.robust import geman_mcclure

_LOWEST_MM, _REARMOST_MM = 5.0, -60.0  # on the mean face: above the nostrils, and before the ears
_KERNEL_WIDTHS_MM = (3.0, 2.0, 1.5, 1.5)
_AREA_PER_MEASUREMENT_MM2 = 100.0  # skin within this departs from symmetry together, by about a millimetre
_START_SIGMAS = np.array([0.03, 0.03, 2.0])  # two tilts in radians, and a shift in millimetres


def symmetry_plane(detection: Detection) -> Floats:
    """(4,): in the upright frame, the normal to the subject's left, and an offset.

    The mean face's plane, laid on this face, is the start. It also holds whatever a one-sided scan leaves free.
    """
    fit, model = detection.fit, detection.fit.model
    is_upper = (model.mean[:, 1] > _LOWEST_MM) & (model.mean[:, 2] > _REARMOST_MM) & ~model.is_eyeball
    areas_mm2 = (model.vertex_area_mm2 * model.rigidity)[is_upper]
    vertices_mm, normals = fit.vertices[is_upper], vertex_normals(fit.vertices, model.triangles)[is_upper]
    upright_from_mean = procrustes(model.mean[is_upper] * fit.size, vertices_mm, areas_mm2)
    start = np.append(upright_from_mean[:3, 0], -upright_from_mean[:3, 0] @ upright_from_mean[:3, 3])
    tilts = np.array(perpendiculars(start[:3]))

    own_heights_mm, is_scanned = skin_heights(detection.cloud, vertices_mm, normals)
    plane, change = start, np.zeros(3)
    for width_mm in _KERNEL_WIDTHS_MM:
        flip = reflection(plane[:3], -plane[3] * plane[:3])
        mirrored_normals = normals @ flip[:3, :3]
        heights_mm, is_skin = skin_heights(detection.cloud, move(flip, vertices_mm), mirrored_normals)
        residuals_mm = heights_mm - own_heights_mm
        weights = is_scanned * is_skin * geman_mcclure(residuals_mm, width_mm) * areas_mm2 / _AREA_PER_MEASUREMENT_MM2
        # A point p is mirrored to p - 2 (n.p + d) n. These are that image's moves along its normal.
        across, sides_mm = dots(mirrored_normals, plane[:3])[:, None], vertices_mm @ plane[:3] + plane[3]
        by_tilts = across * (vertices_mm @ tilts.T) + sides_mm[:, None] * (mirrored_normals @ tilts.T)
        rows = -2 * np.column_stack([by_tilts, across])
        of_surface = NormalEquations.of_residuals(rows, residuals_mm, np.sqrt(weights))
        change += (of_surface + NormalEquations.of_prior(_START_SIGMAS, change)).solve()
        plane = np.append(normalised(start[:3] + change[:2] @ tilts), start[3] + change[2])
    return plane
