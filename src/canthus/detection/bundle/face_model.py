"""A compact linear model of faces and ears, learnt from the head generator."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from io import BytesIO
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.rigid import lengths
from canthus.geometry.sampling import area_vectors

_HALF_RIGID_MOBILITY_MM = 14.0


@dataclass(frozen=True, eq=False)
class FaceModel:
    mean: Floats
    """(V, 3) in the upright frame, in millimetres. The landmarks come first, in their names' order.
    The rest are shuffled, so any leading part covers the whole face."""
    triangles: Indices
    landmark_names: tuple[str, ...]
    identity: Floats
    """(K, V, 3): size, identity and relief together, to be weighted by N(0, 1)."""
    expression: Floats
    """(E, V, 3)"""
    is_gesture: Mask
    """(E,): True for a gesture, weighted from 0 to 1; False for the signed difference between its two sides."""
    height_bias_mm: Floats
    """(V,): the mean height of a flawless scan above its own true vertex. Averaging points cuts corners."""
    height_spread_mm: Floats
    """(V,): how much that height varies with the sampling."""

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
    def rigidity(self) -> Floats:
        """(V,): near 1 on the forehead and the bridge of the nose, and a few per cent on the lips and jaw."""
        rigidity: Floats = 1 / (1 + (self.mobility_mm / _HALF_RIGID_MOBILITY_MM) ** 2)
        return rigidity

    @cached_property
    def smoothing(self) -> csr_array:
        """(V, V): averages a value over each vertex's neighbours, two edges out."""
        start, end, count = self.triangles.ravel(), np.roll(self.triangles, 1, axis=1).ravel(), len(self.mean)
        edges = csr_array((np.ones(len(start)), (start, end)), shape=(count, count))
        near = edges + edges.T + 2 * eye_array(count)
        step = diags_array(1 / near.sum(axis=1)) @ near
        return csr_array(step @ step)

    @cached_property
    def vertex_area_mm2(self) -> Floats:
        areas = lengths(area_vectors(self.mean, self.triangles))
        return np.bincount(self.triangles.ravel(), areas.repeat(3) / 3, len(self.mean)).astype(float)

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
        offsets = weights.astype(np.float32) @ self.basis[: len(weights)].reshape(len(weights), -1)
        return np.add(self.mean, offsets.reshape(3, -1).T, dtype=float)

    def per_vertex(self, change: Callable[[Floats, int], Floats]) -> "FaceModel":
        """With `change(array, axis)` applied to each array that has an axis of vertices."""
        return replace(
            self,
            mean=change(self.mean, 0),
            identity=change(self.identity, 1),
            expression=change(self.expression, 1),
            height_bias_mm=change(self.height_bias_mm, 0),
            height_spread_mm=change(self.height_spread_mm, 0),
        )

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **{field.name: getattr(self, field.name) for field in fields(self)})

    @staticmethod
    def from_bytes(data: bytes) -> "FaceModel":
        with np.load(BytesIO(data)) as file:
            arrays = dict(file)
        return FaceModel(landmark_names=tuple(arrays.pop("landmark_names").tolist()), **arrays)
