"""Choose the moving side's points for ICP, and give each the anatomy that a fitted face knows."""

import numpy as np

from canthus.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import invert, move
from canthus.geometry.sampling import voxel_means
from canthus.registration.icp import Probes
from canthus.registration.side import Side

PROBE_SPACING_MM = 2.6
_OFF_FACE_MM = 8.0
_OFF_FACE_RIGIDITY = 0.15  # the scalp, where only the user's landmarks vouch for it


def make_probes(moving: Side, fixed: Side, fixed_from_moving: Floats) -> Probes:
    points_mm = voxel_means(moving.cloud.points[moving.sure_skin > 0], PROBE_SPACING_MM)
    skin = moving.sure_skin[moving.cloud.neighbours(points_mm, 1)[1][:, 0]]
    face = moving.face or fixed.face
    if face is None:
        no_expression = np.zeros((len(points_mm), 3, 0), np.float32)
        return Probes(points_mm, moving.cloud.normals_at(points_mm), skin, np.ones(len(points_mm)), no_expression)

    fit, model = face.detection.fit, face.bundle.face_model
    moving_from_fit = np.eye(4) if moving.face else invert(fixed_from_moving)
    distances_mm, vertices = (a[:, 0] for a in Cloud(move(moving_from_fit, fit.vertices)).neighbours(points_mm, 1))
    on_face = distances_mm < _OFF_FACE_MM
    rigidity = np.where(on_face, model.rigidity[vertices], 0)
    if not (moving.face and fixed.face):
        rigidity[~on_face & (move(invert(moving_from_fit), points_mm)[:, 1] > 0)] = _OFF_FACE_RIGIDITY
    kept = rigidity > 0
    turn = (moving_from_fit @ fit.cloud_from_model)[:3, :3].astype(np.float32)
    expression = turn @ model.basis[vertices[kept], :, len(model.identity) :] * on_face[kept, None, None]
    return Probes(points_mm[kept], moving.cloud.normals_at(points_mm[kept]), skin[kept], rigidity[kept], expression)


def fitted_expression_change(moving: Side, fixed: Side, probes: Probes) -> Floats:
    """Where ICP starts: the difference between the two fitted expressions."""
    count = probes.expression.shape[2]
    if not (moving.face and fixed.face):
        return np.zeros(count)
    change: Floats = fixed.face.detection.fit.weights[-count:] - moving.face.detection.fit.weights[-count:]
    return change
