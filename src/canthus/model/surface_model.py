"""The even, symmetric mesh that users get. It is a membrane, carried along by the coarser mesh that is fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack
from scipy.sparse.linalg import SuperLU, splu

from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.blend import Blend
from canthus.geometry.cloud import Cloud
from canthus.geometry.mesh import neighbour_means
from canthus.landmarks import ACROSS_MIDLINE

# Weights against that of one carrier, which is 1.
_STIFFNESS = 0.7
_LANDMARK_PULL = 3.0
_STAYING = 1e-3  # for a vertex that nothing else holds


@dataclass(frozen=True, eq=False)
class SurfaceModel:
    mean: Floats
    """(S, 3), in the face model's frame. The landmarks come first, in their names' order."""
    triangles: Indices
    landmark_count: int
    carriers: Indices
    """(C,): the face model's vertices that lie on this mesh."""
    feet: Blend
    """Where each of those lies on it."""

    @cached_property
    def mirror_vertices(self) -> Indices:
        """(S,): each vertex's twin on the other side. One on the midline is its own."""
        return Cloud(self.mean).nearest(self.mean * ACROSS_MIDLINE)[1]

    @cached_property
    def averaging(self) -> csr_array:
        return neighbour_means(self.triangles, len(self.mean))

    @cached_property
    def _pulls(self) -> csr_array:
        landmarks = _LANDMARK_PULL * eye_array(self.landmark_count, len(self.mean))
        return csr_array(vstack([self.feet.matrix(len(self.mean)), landmarks]))

    @cached_property
    def _solver(self) -> SuperLU:
        same = eye_array(len(self.mean))
        bending = _STIFFNESS * (same - self.averaging)
        return splu((self._pulls.T @ self._pulls + bending.T @ bending + _STAYING**2 * same).tocsc())

    def smoothed(self, values: Floats) -> Floats:
        """(S,) values averaged over about 2 mm, which removes most of a scanner's noise. NaN stays, and spreads not."""
        is_known = np.isfinite(values)
        sums, weights = (self.averaging @ (self.averaging @ each) for each in (np.nan_to_num(values), 1.0 * is_known))
        return np.where(is_known, sums / np.maximum(weights, 1e-9), np.nan)

    def shape(self, vertex_offsets_mm: Floats, landmarks_mm: Floats) -> Floats:
        """The least bent mesh that moves as the face model's (V, 3) vertices did, and meets these landmarks."""
        landmark_offsets_mm = landmarks_mm - self.mean[: self.landmark_count]
        targets_mm = np.vstack([vertex_offsets_mm[self.carriers], _LANDMARK_PULL * landmark_offsets_mm])
        shape_mm: Floats = self.mean + self._solver.solve(self._pulls.T @ targets_mm)
        return shape_mm
