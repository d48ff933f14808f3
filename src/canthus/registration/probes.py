"""Choose the moving side's points for ICP, and give each the anatomy that a fitted face knows."""

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import invert, move
from canthus.registration.icp import Probes
from canthus.registration.side import PROBE_SPACING_MM, Side

_GRID_CROWDING = 1.4  # a tilted surface passes through more voxels than its area would fill
_OFF_FACE_MM = 8.0
_OFF_FACE_RIGIDITY = 0.15  # the scalp, where only the user's landmarks vouch for it


def make_probes(moving: Side, fixed: Side, fixed_from_moving: Floats) -> Probes:
    points_mm, normals, skin = moving.probe_points
    rigidity: Floats = np.ones(len(points_mm))
    expression: Floats = np.zeros((len(points_mm), 3, 0), np.float32)
    if face := moving.face or fixed.face:
        fit, model = face.detection.fit, face.bundle.face_model
        fit_from_moving = np.eye(4) if moving.face else fixed_from_moving
        upright_mm = move(fit_from_moving, points_mm)
        distances_mm, vertices = Cloud(fit.vertices).nearest(upright_mm)
        on_face = distances_mm < _OFF_FACE_MM
        on_scalp = (upright_mm[:, 1] > 0) & (not (moving.face and fixed.face))
        rigidity = np.where(on_face, model.rigidity[vertices], _OFF_FACE_RIGIDITY * on_scalp)
        kept = rigidity > 0
        points_mm, normals, skin, rigidity = points_mm[kept], normals[kept], skin[kept], rigidity[kept]
        turn = (invert(fit_from_moving) @ fit.cloud_from_model)[:3, :3].astype(np.float32)
        expression = turn @ model.expression_by_vertex[vertices[kept]] * on_face[kept, None, None]
    area_mm2 = max(PROBE_SPACING_MM**2 / _GRID_CROWDING, moving.cloud.spacing**2)
    return Probes(points_mm, normals, skin, rigidity, expression, moving.noise_mm, area_mm2)


def fitted_expression_change(moving: Side, fixed: Side, probes: Probes) -> Floats:
    """Where ICP starts: the difference between the two fitted expressions."""
    if moving.face and fixed.face:
        return fixed.face.detection.fit.expression - moving.face.detection.fit.expression
    return np.zeros(probes.expression.shape[2])
