"""Choose the moving side's points for ICP, and give each the anatomy that a fitted face knows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from canthus.detection.face import Face
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import dots, invert, move
from canthus.landmarks import outward_normals
from canthus.registration.side import PROBE_SPACING_MM, Side
from canthus.registration.tissues import tissues_of

OFF_FACE = -1
_GRID_CROWDING = 1.4  # a tilted surface passes through more voxels than its area would fill
_OFF_FACE_MM = 8.0  # from the nearest vertex of the fitted face
_CLICKED_SCALP_RIGIDITY = 0.15  # off the face, where only the user's landmarks vouch for the surface


@dataclass(frozen=True, eq=False, kw_only=True)
class Probes:
    """Points of the moving side, in its local frame, and what is known about each."""

    points_mm: Floats
    normals: Floats
    """Out of the head if there is a face, and otherwise of either sign."""
    skin: Floats
    """From 0 to 1: how surely the point is bare skin. An excluded point has 0."""
    rigidity: Floats
    """From 0 to 1: how little expression can move it."""
    vertices: Indices
    """The face model's nearest vertex, or `OFF_FACE`."""
    on_mean_head_mm: Floats
    """The same place on the mean adult head, upright. With no face, the point itself."""
    noise_mm: float
    is_imaged: bool
    """True for the skin of a CT or MRI, which nothing covers."""
    area_mm2: float
    """The surface that each stands for."""
    face: Face | None
    """The fitted face, of either side, that the anatomy comes from."""
    upright_from_moving: Floats
    """(4, 4), into that face's frame."""
    has_scalp: bool = False
    """True if those off the face are on a scalp that is taken to be bare."""

    @property
    def _arrays(self) -> list[str]:
        return ["points_mm", "normals", "skin", "rigidity", "vertices", "on_mean_head_mm"]

    def at(self, rows: Indices | Mask | slice) -> "Probes":
        return replace(self, **{name: getattr(self, name)[rows] for name in self._arrays})

    def kept_to(self, is_used: Mask) -> "Probes":
        """Return the same probes, of which the others count for nothing."""
        return replace(self, skin=np.where(is_used, self.skin, 0))

    def joined(self, other: "Probes") -> "Probes":
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in self._arrays
        }
        return replace(self, **arrays)


def make_probes(moving: Side, fixed: Side, fixed_from_moving: Floats) -> Probes:
    points_mm, normals, skin = moving.probe_points
    probes = Probes(
        points_mm=points_mm,
        normals=normals,
        skin=skin,
        rigidity=np.ones(len(points_mm)),
        vertices=np.full(len(points_mm), OFF_FACE),
        on_mean_head_mm=points_mm,
        noise_mm=moving.noise_mm,
        is_imaged=moving.scan.kind == "image",
        area_mm2=max(PROBE_SPACING_MM**2 / _GRID_CROWDING, moving.cloud.spacing**2),
        face=None,
        upright_from_moving=np.eye(4),
    )
    if moving.identity_face and (moving.face or not fixed.face):
        face = moving.identity_face
        upright_from_moving = face.upright_from_scan @ moving.scan_from_local
    elif fixed.identity_face:
        face = fixed.identity_face
        upright_from_moving = face.upright_from_scan @ fixed.scan_from_local @ fixed_from_moving
    else:
        return probes
    probes = with_anatomy(probes, face, upright_from_moving)
    if not (moving.face and fixed.face):
        is_scalp = (probes.vertices == OFF_FACE) & (probes.on_mean_head_mm[:, 1] > 0)
        probes = replace(probes, rigidity=np.where(is_scalp, _CLICKED_SCALP_RIGIDITY, probes.rigidity))
    return probes.at(probes.rigidity > 0)


def with_anatomy(probes: Probes, face: Face, upright_from_moving: Floats) -> Probes:
    """A point that is off the face gets no rigidity."""
    turn, upright_mm = upright_from_moving[:3, :3], move(upright_from_moving, probes.points_mm)
    distances_mm, vertices = Cloud(face.vertices_mm).nearest(upright_mm)
    on_face = distances_mm < _OFF_FACE_MM
    normals = outward_normals(upright_mm, probes.normals @ turn.T)
    # In the creases of the nose and the ears, only the model knows which side is out.
    model_normals = vertex_normals(face.vertices_mm, face.model.triangles)[vertices]
    normals[on_face & (dots(normals, model_normals) < 0)] *= -1
    as_mean_mm = move(invert(face.upright_from_model), upright_mm) / face.size
    return replace(
        probes,
        normals=normals @ turn,
        rigidity=np.where(on_face, tissues_of(face.model).rigidity[vertices], 0.0),
        vertices=np.where(on_face, vertices, OFF_FACE),
        on_mean_head_mm=np.where(on_face[:, None], face.model.mean[vertices], as_mean_mm),
        face=face,
        upright_from_moving=upright_from_moving,
    )
