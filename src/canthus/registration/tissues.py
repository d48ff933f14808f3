"""How the soft tissue of one face can differ between two scans, as fields over the face model's vertices."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import dots, lengths
from canthus.geometry.sampling import farthest_points
from canthus.model.face_model import FaceModel

_BUMP_WIDTH_MM, _BUMPS = 13.0, 130
_SWELLING_WIDTH_MM, _SWELLING_BUMPS, _SWELLING_UNEVENNESS = 26.0, 30, 0.7
_LEAST_BUMP_SHARE = 0.15  # of a tissue's softness at a bump's centre, for the bump to be one of that tissue's
_EYES_DOUBT = 0.75  # lashes, wet eyeballs and thin lids differ between any two scanners
_RELIEF_WIDTH_MM, _RELIEF_PER_WEIGHT = 12.0, 0.25


class Tissues(NamedTuple):
    """How the soft tissues move, by family: a row for each vertex, and a last of zeros for a point off the face."""

    moves: dict[str, Floats]
    """Each (V + 1, 3, K), in the model's frame."""
    normal_basis: dict[str, Floats]
    """Each (V + 1, K), along the normals."""
    rigidity: Floats
    """(V,), from 0 to 1: how little expression can move a vertex, and how alike two scanners see it."""


def gaussians(points_mm: Floats, centres_mm: Floats, width_mm: float) -> Floats:
    """Return (N, K) bumps, scaled so that with weights of unit variance the sum has about unit variance."""
    squares = dots(points_mm, points_mm)[:, None] - 2 * points_mm @ centres_mm.T + dots(centres_mm, centres_mm)
    bumps = np.exp(-0.5 * np.minimum(squares / width_mm**2, 30), dtype=np.float32)
    return np.asarray(bumps / np.sqrt(np.square(bumps).sum(axis=1).mean()), np.float32)


@lru_cache(maxsize=2)
def tissues_of(model: FaceModel) -> Tissues:
    mean_mm = model.mean.astype(float)
    softness, centres = _softness(mean_mm), farthest_points(mean_mm, _BUMPS)
    bumps = gaussians(mean_mm, mean_mm[centres], _BUMP_WIDTH_MM)
    on_nose = _on_nose(mean_mm)
    moves = {
        "nose": on_nose[:, None, None] * np.eye(3),
        "gravity": _each_way(mean_mm, _near(mean_mm, (45, -28, -15), (22, 32, 30))),
        "brows": _each_way(mean_mm, _near(mean_mm, (22, 52, 12), (28, 12, 30))),
    }
    normal_basis = {
        "relief": _relief_basis(model, mean_mm[centres]),
        "window": on_nose[:, None],
        "swelling": _swelling_basis(mean_mm, softness),
        "firm skin": bumps[:, mean_mm[centres, 1] > -20],
    } | {name: soft[:, None] * bumps[:, soft[centres] > _LEAST_BUMP_SHARE] for name, soft in softness.items()}
    moves, normal_basis = ({name: _padded(field) for name, field in fields.items()} for fields in (moves, normal_basis))
    return Tissues(moves, normal_basis, model.rigidity * (1 - _EYES_DOUBT * softness["eyelids"]))


def _padded(field: Floats) -> Floats:
    return np.concatenate([field, np.zeros_like(field[:1])], dtype=np.float32)


def _rising(values: Floats, start: float, end: float) -> Floats:
    return np.clip((values - start) / (end - start), 0, 1)


def _near(mean_mm: Floats, centre_mm: tuple[float, ...], widths_mm: tuple[float, ...]) -> Floats:
    """Return a Gaussian about a place on the left of the face, and about its twin on the right."""
    folded_mm = np.column_stack([np.abs(mean_mm[:, 0]), mean_mm[:, 1:]])
    return np.asarray(np.exp(-0.5 * lengths((folded_mm - centre_mm) / widths_mm) ** 2))


def _each_way(mean_mm: Floats, shares: Floats) -> Floats:
    """Return (V, 3, 4) moves of a part that has two sides: along each axis, and apart from the midline."""
    apart = np.tanh(mean_mm[:, :1, None] / 15) * np.eye(3)[:, :1]
    moves: Floats = shares[:, None, None] * np.dstack([np.broadcast_to(np.eye(3), (len(shares), 3, 3)), apart])
    return moves


def _on_nose(mean_mm: Floats) -> Floats:
    """Return, from 0 to 1, the part of the face that every mask leaves bare."""
    x, y, z = mean_mm.T
    return np.where(z > -30, _rising(np.hypot(x / 28, (y + 5) / 30), 1.25, 0.9), 0)


def _softness(mean_mm: Floats) -> dict[str, Floats]:
    """Return, from 0 to 1, where each kind of soft tissue lies. The forehead and the nose are left as firm skin."""
    x, y, z = mean_mm.T
    aside = np.abs(x)
    off_nose = np.maximum(_rising(aside, 12, 32), _rising(y, -12, -28))
    return {
        "cheeks": off_nose * _rising(y, 32, 8),
        "temples": _rising(aside, 42, 62) * _rising(z, -5, -25) * _rising(y, -15, 10),
        "eyelids": _rising(lengths(np.column_stack([(aside - 32) / 1.3, y - 32, (z + 2) / 2])), 22, 10),
    }


def _relief_basis(model: FaceModel, even_mm: Floats) -> Floats:
    """Return the (V, 1) move along the normals by which a time-of-flight camera flattens the face's relief."""
    mean_mm = model.mean.astype(float)
    weights = gaussians(mean_mm[:, :2], even_mm[:, :2], _RELIEF_WIDTH_MM) * (even_mm[:, 2] > -60)
    to_smooth_mm = weights @ even_mm[:, 2] / weights.sum(axis=1) - mean_mm[:, 2]
    facing = vertex_normals(mean_mm, model.triangles)[:, 2].clip(0) * (mean_mm[:, 2] > -60)
    basis: Floats = (_RELIEF_PER_WEIGHT * to_smooth_mm * facing)[:, None]
    return basis


def _swelling_basis(mean_mm: Floats, softness: dict[str, Floats]) -> Floats:
    """Return outward moves of the cheeks and the lids, each whole and both together, and of broad parts of them.

    Small independent bumps seldom add up to so wide a change, so without these it would be taken for a nod.
    """
    cheeks, eyelids = softness["cheeks"], softness["eyelids"]
    loose, centres = np.maximum(cheeks, eyelids), farthest_points(mean_mm, _SWELLING_BUMPS)
    bumps = gaussians(mean_mm, mean_mm[centres[loose[centres] > _LEAST_BUMP_SHARE]], _SWELLING_WIDTH_MM)
    return np.column_stack([cheeks, eyelids, cheeks + eyelids, _SWELLING_UNEVENNESS * loose[:, None] * bumps])
