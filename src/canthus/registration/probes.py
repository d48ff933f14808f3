"""Choose the moving side's points for ICP, and give each the anatomy that a fitted face knows."""

from dataclasses import dataclass, replace

import numpy as np

from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import invert, move
from canthus.registration.side import PROBE_SPACING_MM, Side

_GRID_CROWDING = 1.4  # a tilted surface passes through more voxels than its area would fill
_OFF_FACE_MM = 8.0  # from the nearest vertex of the fitted face
_OFF_FACE_RIGIDITY = 0.15  # the scalp, where only the user's landmarks vouch for it


@dataclass(frozen=True, eq=False, kw_only=True)
class Probes:
    """Points of the moving side, in its local frame, and what is known about each."""

    points_mm: Floats
    normals: Floats
    skin: Floats
    """From 0 to 1: how surely the point is bare skin. An excluded point has 0."""
    rigidity: Floats
    """From 0 to 1: how little expression can move it."""
    expression: Floats
    """(N, 3, E): how each point moves with each expression weight. E is 0 when neither side has a fitted face."""
    noise_mm: float
    area_mm2: float
    """The surface that each stands for."""

    def at(self, rows: Indices | Mask | slice) -> "Probes":
        return replace(
            self,
            points_mm=self.points_mm[rows],
            normals=self.normals[rows],
            skin=self.skin[rows],
            rigidity=self.rigidity[rows],
            expression=self.expression[rows],
        )

    def every(self, stride: int) -> "Probes":
        return replace(self.at(slice(None, None, stride)), area_mm2=self.area_mm2 * stride)


def make_probes(moving: Side, fixed: Side, fixed_from_moving: Floats) -> Probes:
    points_mm, normals, skin = moving.probe_points
    probes = Probes(
        points_mm=points_mm,
        normals=normals,
        skin=skin,
        rigidity=np.ones(len(points_mm)),
        expression=np.zeros((len(points_mm), 3, 0), np.float32),
        noise_mm=moving.noise_mm,
        area_mm2=max(PROBE_SPACING_MM**2 / _GRID_CROWDING, moving.cloud.spacing**2),
    )
    if (face := moving.face or fixed.face) is None:
        return probes
    upright_from_moving = np.eye(4) if moving.face else fixed_from_moving
    upright_mm = move(upright_from_moving, points_mm)
    distances_mm, vertices = Cloud(face.vertices_mm).nearest(upright_mm)
    on_face = distances_mm < _OFF_FACE_MM
    rigidity = np.where(on_face, face.model.rigidity[vertices], 0.0)
    if not (moving.face and fixed.face):
        rigidity[~on_face & (upright_mm[:, 1] > 0)] = _OFF_FACE_RIGIDITY
    is_used = rigidity > 0
    moving_from_model = (invert(upright_from_moving) @ face.upright_from_model)[:3, :3].astype(np.float32)
    expression = moving_from_model @ face.model.expression_by_vertex[vertices[is_used]]
    expression[~on_face[is_used]] = 0
    return replace(probes.at(is_used), rigidity=rigidity[is_used], expression=expression)


def fitted_expression_change(moving: Side, fixed: Side, probes: Probes) -> Floats:
    """Where ICP starts: the difference between the two fitted expressions."""
    if moving.face and fixed.face:
        return fixed.face.expression - moving.face.expression
    return np.zeros(probes.expression.shape[2])
