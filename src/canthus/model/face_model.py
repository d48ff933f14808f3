"""A compact linear model of faces and ears, learnt from the head generator."""

from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.blend import Blend
from canthus.geometry.mesh import neighbour_means, vertex_areas
from canthus.geometry.pieces import is_in_largest_piece
from canthus.geometry.rigid import lengths
from canthus.model.surface_model import SurfaceModel

_HALF_RIGID_MOBILITY_MM = 14.0
_UPPER_LID_MM, _LID_RADIUS_MM = np.array([32, 40, 3]), 7.0
_PLAIN_ARRAYS = (
    "mean",
    "triangles",
    "identity",
    "is_personal",
    "expression",
    "is_gesture",
    "height_bias_mm",
    "height_spread_mm",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class FaceModel:
    mean: Floats
    """(V, 3) in the upright frame, in millimetres: an adult. They are shuffled, so any leading part covers the face."""
    triangles: Indices
    landmark_names: tuple[str, ...]
    landmarks: Blend
    identity: Floats
    """(K, V, 3): every way in which a resting face's scan varies, to be weighted by N(0, 1). The largest come first."""
    is_personal: Mask
    """(K,): True for a mode that tells adults apart; False for growth, and for how scanners bridge creases."""
    expression: Floats
    """(E, V, 3)"""
    is_gesture: Mask
    """(E,): True for a gesture, weighted from 0 to 1; False for the signed difference between its two sides."""
    height_bias_mm: Floats
    """(V,): the mean height of a flawless scan above its own true vertex. Averaging points cuts corners."""
    height_spread_mm: Floats
    """(V,): how much that height varies with the sampling."""
    surface: SurfaceModel

    @cached_property
    def mean_landmarks(self) -> Floats:
        return self.landmarks.of(self.mean.astype(float))

    @cached_property
    def landmark_basis(self) -> Floats:
        """(E + K, L, 3)"""
        return np.ascontiguousarray(self.landmarks.of(self.basis.swapaxes(1, 2)))

    @cached_property
    def basis(self) -> Floats:
        """(E + K, 3, V): expressions, then identity modes from the largest, so any leading part is a model."""
        return np.ascontiguousarray(np.concatenate([self.expression, self.identity]).swapaxes(1, 2), np.float32)

    @cached_property
    def expression_by_vertex(self) -> Floats:
        """(V, 3, E)"""
        return np.ascontiguousarray(self.expression.transpose(1, 2, 0), np.float32)

    @cached_property
    def mobility_mm(self) -> Floats:
        """(V,): how far expression can move each vertex."""
        mobility: Floats = np.sqrt(np.square(self.expression[self.is_gesture], dtype=float).sum(axis=(0, 2)))
        return mobility

    @cached_property
    def jaw_gesture(self) -> int:
        """The number of the one that opens the mouth, which lowers the face more than any other."""
        return int(self.expression[..., 1].sum(axis=1, dtype=float).argmin())

    @cached_property
    def lids_gesture(self) -> int:
        """The number of the one that shuts the eyes, which takes the upper lid farthest down."""
        on_lid = (lengths(self.mean - _UPPER_LID_MM) < _LID_RADIUS_MM) & ~self.is_eyeball
        return int(np.argmin(self.expression[:, on_lid, 1].min(axis=1, initial=0) * self.is_gesture))

    @cached_property
    def is_eyeball(self) -> Mask:
        """(V,)"""
        return ~is_in_largest_piece(self.triangles, len(self.mean))

    @cached_property
    def rigidity(self) -> Floats:
        """(V,): near 1 on the forehead and the bridge of the nose, and a few per cent on the lips and jaw."""
        rigidity: Floats = 1 / (1 + (self.mobility_mm / _HALF_RIGID_MOBILITY_MM) ** 2)
        return rigidity

    @cached_property
    def smoothing(self) -> csr_array:
        """(V, V): averages a value over each vertex's neighbours, two edges out."""
        step = neighbour_means(self.triangles, len(self.mean))
        return csr_array(step @ step)

    @cached_property
    def vertex_area_mm2(self) -> Floats:
        return vertex_areas(self.mean, self.triangles)

    @cached_property
    def is_core(self) -> Mask:
        """(V,): from the brows to the chin and cheek to cheek, where a face differs from any rounded thing."""
        x, y, z = self.mean.T
        core: Mask = (np.hypot(x / 58, (y + 3) / 68) < 1) & (z > -40)
        return core

    def size(self, shape: Floats) -> float:
        """How large a shape's core is, relative to the mean's."""
        own, mean = (vertices[self.is_core].var(axis=0).sum() for vertices in (shape, self.mean))
        return float(np.sqrt(own / mean))

    def shape(self, weights: Floats) -> Floats:
        """The vertices for weights on the leading part of the basis."""
        offsets = weights.astype(np.float32) @ self.basis[: len(weights)].reshape(len(weights), self.mean.size)
        return np.add(self.mean, offsets.reshape(3, -1).T, dtype=float)

    def save(self, path: Path) -> None:
        surface = self.surface
        np.savez_compressed(
            path,
            **{name: getattr(self, name) for name in _PLAIN_ARRAYS},
            landmark_names=self.landmark_names,
            landmark_corners=self.landmarks.corners,
            landmark_weights=self.landmarks.weights,
            surface_mean=surface.mean,
            surface_triangles=surface.triangles,
            surface_carriers=surface.carriers,
            surface_corners=surface.feet.corners,
            surface_weights=surface.feet.weights,
        )

    @staticmethod
    def from_bytes(data: bytes, format_version: int) -> "FaceModel":
        with np.load(BytesIO(data)) as file:
            arrays = _from_format_1(dict(file)) if format_version == 1 else dict(file)
        names = tuple(arrays["landmark_names"].tolist())
        return FaceModel(
            **{name: arrays[name] for name in _PLAIN_ARRAYS},
            landmark_names=names,
            landmarks=Blend(arrays["landmark_corners"], arrays["landmark_weights"]),
            surface=SurfaceModel(
                mean=arrays["surface_mean"],
                triangles=arrays["surface_triangles"],
                landmark_count=len(names),
                carriers=arrays["surface_carriers"],
                feet=Blend(arrays["surface_corners"], arrays["surface_weights"]),
            ),
        )


def _from_format_1(arrays: dict[str, Any]) -> dict[str, Any]:
    """Its one mesh was both fitted and given to the user, and began with the landmarks."""
    each_vertex = Blend.of_vertices(np.arange(len(arrays["mean"])))
    landmarks = each_vertex.at(slice(len(arrays["landmark_names"])))
    return arrays | {
        "is_personal": np.ones(len(arrays["identity"]), bool),
        "landmark_corners": landmarks.corners,
        "landmark_weights": landmarks.weights,
        "surface_mean": arrays["mean"],
        "surface_triangles": arrays["triangles"],
        "surface_carriers": each_vertex.corners.ravel(),
        "surface_corners": each_vertex.corners,
        "surface_weights": each_vertex.weights,
    }
