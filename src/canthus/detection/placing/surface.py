"""The fitted surface: the same even mesh for every scan, laid on the skin wherever that was scanned."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from canthus.detection.detect import OBSERVED_WITHIN_MM, Detection
from canthus.detection.placing.place import Placed
from canthus.detection.placing.scanned_skin import ScannedSkin
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import dots, invert, lengths, move
from canthus.model.face_model import FaceModel

_MOST_SIDEWAYS_MM = 1.2  # a foot farther aside than this is on the rim of a hole
_SMOOTHINGS = 6
_LEAST_REACH_MM, _REACH_PER_SHIFT = 8.0, 2.0  # of a correction; a shorter reach would fold the mesh


@dataclass(frozen=True, eq=False)
class FittedSurface:
    """The face as a mesh with the same vertices for every scan. The landmarks are the first."""

    vertices: Floats
    triangles: Indices
    observed: Mask
    mirror_vertices: Indices
    """Each vertex's twin on the other side. One on the midline is its own."""


def lay_surface(model: FaceModel, detection: Detection, placed: Placed, skin: ScannedSkin) -> FittedSurface:
    """Lay the model's dense surface on the scan, in the upright frame."""
    fit, surface = detection.fit, model.surface
    fitted_mm, pinned_mm = (
        move(invert(fit.cloud_from_model), points_mm) / fit.size for points_mm in (fit.vertices, placed.landmarks_mm)
    )
    vertices_mm = move(fit.cloud_from_model, surface.shape(fitted_mm - model.mean, pinned_mm) * fit.size)

    landmarks_mm = placed.landmarks_mm
    if placed.corrections_mm is not None and placed.corrections_mm.any():
        vertices_mm += _spread(placed.corrections_mm, landmarks_mm, vertices_mm)
        landmarks_mm = landmarks_mm + placed.corrections_mm

    skin = skin.near(vertices_mm)
    # First a smooth step, which keeps the spacing even and carries the rims of holes along. Then the rest.
    steps_mm, observed = _steps_onto_skin(vertices_mm, surface.triangles, detection, skin)
    for _ in range(_SMOOTHINGS):
        steps_mm = surface.averaging @ steps_mm
    vertices_mm += steps_mm
    steps_mm, observed = _steps_onto_skin(vertices_mm, surface.triangles, detection, skin)
    vertices_mm += steps_mm

    vertices_mm[: len(landmarks_mm)], observed[: len(landmarks_mm)] = landmarks_mm, placed.signs.observed
    return FittedSurface(vertices_mm, surface.triangles, observed, surface.mirror_vertices)


def _spread(shifts_mm: Floats, places_mm: Floats, vertices_mm: Floats) -> Floats:
    """(V, 3): a field that has these shifts at these places, and fades away from them."""
    reach_mm = max(_LEAST_REACH_MM, _REACH_PER_SHIFT * float(lengths(shifts_mm).max()))
    among, to_vertices = (np.exp(-cdist(each, places_mm) / reach_mm) for each in (places_mm, vertices_mm))
    ridge = 1e-3 * np.eye(len(among))  # the landmarks of shut lids coincide
    field_mm: Floats = to_vertices @ np.linalg.solve(among + ridge, shifts_mm)
    return field_mm


def _steps_onto_skin(
    vertices_mm: Floats, triangles: Indices, detection: Detection, skin: ScannedSkin
) -> tuple[Floats, Mask]:
    """Return each vertex's move onto the scan, and a mask of the valid ones."""
    observed, steps_mm = detection.has_skin_at(vertices_mm), np.zeros_like(vertices_mm)
    steps_mm[observed] = skin.feet(vertices_mm[observed], detection.fit.noise_mm) - vertices_mm[observed]
    normals = vertex_normals(vertices_mm, triangles)
    sideways_mm = lengths(steps_mm - normals * dots(steps_mm, normals)[:, None])
    observed &= (sideways_mm < _MOST_SIDEWAYS_MM) & (lengths(steps_mm) < OBSERVED_WITHIN_MM)
    return steps_mm * observed[:, None], observed
