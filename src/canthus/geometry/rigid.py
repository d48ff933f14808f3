"""Rigid motions as (4, 4) matrices, named `target_from_source`."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from canthus.errors import UsageError
from canthus.geometry.arrays import Floats


def lengths(vectors: Floats) -> Floats:
    """Euclidean length along the last axis."""
    result: Floats = np.sqrt(dots(vectors, vectors))
    return result


def dots(first: Floats, second: Floats) -> Floats:
    """Dot product along the last axis."""
    result: Floats = np.einsum("...d,...d->...", first, second)
    return result


def cross(first: Floats, second: Floats) -> Floats:
    """Cross product along the last axis, at half the cost of NumPy's general one."""
    (ax, ay, az), (bx, by, bz) = ((v[..., 0], v[..., 1], v[..., 2]) for v in (first, second))
    return np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], axis=-1)


def normalised(vectors: Floats) -> Floats:
    """Unit vectors along the last axis; a zero vector stays zero."""
    result: Floats = vectors / np.maximum(lengths(vectors), 1e-20)[..., None]
    return result


def rigid(rotation: Floats, translation: ArrayLike = 0.0) -> Floats:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return matrix


def scaling(factor: float) -> Floats:
    """The (4, 4) change of unit."""
    return np.diag([factor, factor, factor, 1.0])


def reflection(normal: Floats, through: Floats) -> Floats:
    """The (4, 4) reflection in the plane that has this normal and passes through this point."""
    unit = normalised(normal)
    return rigid(np.eye(3) - 2 * np.outer(unit, unit), 2 * (unit @ through) * unit)


def scale_of(matrix: Floats) -> float:
    """The factor by which a (4, 4) move changes lengths, on average over the directions."""
    return float(np.cbrt(abs(np.linalg.det(matrix))))


def from_twist(twist: Floats) -> Floats:
    """The motion for a rotation vector in radians followed by a translation, (6,)."""
    return rigid(Rotation.from_rotvec(twist[:3]).as_matrix(), twist[3:6])


def motion_rows(points: Floats, directions: Floats) -> Floats:
    """How far points move along directions with a twist and a change of scale: (N, 7)."""
    return np.column_stack([cross(points, directions), directions, dots(points, directions)])


def invert(target_from_source: Floats) -> Floats:
    rotation = target_from_source[:3, :3].T
    return rigid(rotation, -rotation @ target_from_source[:3, 3])


def move(target_from_source: Floats, points: Floats) -> Floats:
    moved: Floats = points @ target_from_source[:3, :3].T + target_from_source[:3, 3]
    return moved


def random_pose(rng: np.random.Generator, reach: float = 300.0) -> Floats:
    """A uniformly random rotation, and a shift of up to `reach` along each axis."""
    return rigid(Rotation.from_quat(rng.normal(size=4)).as_matrix(), rng.uniform(-reach, reach, 3))


def procrustes(source: Floats, target: Floats, weights: Floats | None = None) -> Floats:
    """The rotation and translation that best take (N, 3) `source` to `target`: equation 2, with weights.

    It never reflects or scales. Points on one line leave a rotation free, and are refused.
    """
    weights = np.ones(len(source)) if weights is None else weights
    if np.count_nonzero(weights > 0) < 3:
        raise UsageError("a rigid fit needs at least three points")
    source_centre, target_centre = (weights @ points / weights.sum() for points in (source, target))
    left, spread, right = np.linalg.svd((target - target_centre).T * weights @ (source - source_centre))
    if not spread[1] > 1e-10 * spread[0]:
        raise UsageError("a rigid fit needs points that do not lie on one line")
    rotation = left * [1, 1, np.sign(np.linalg.det(left @ right))] @ right
    return rigid(rotation, target_centre - rotation @ source_centre)


def perpendiculars(normals: Floats) -> tuple[Floats, Floats]:
    """Unit vectors `u`, `v` such that (u, v, normal) is right-handed, for (..., 3) unit normals."""
    least_aligned_axis = np.eye(3, dtype=normals.dtype)[np.abs(normals).argmin(axis=-1)]
    first = normalised(np.cross(least_aligned_axis, normals))
    return first, np.cross(normals, first)
