"""How two scans of one person can differ, as a linear model whose weights are estimated along with the pose.

Each family of differences is a few fields over the probes, scaled so that a weight of 1 means about a millimetre.
Its weights share a zero-mean Gaussian prior, whose own sigma is estimated from the pair. That is a Student's t
prior: a family that a pair does not show costs little accuracy, and one that it shows strongly is not held back.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from canthus.detection.face import Face
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.mesh import vertex_curvatures, vertex_normals
from canthus.geometry.rigid import dots, invert, move
from canthus.geometry.sampling import farthest_points
from canthus.landmarks import MID_HEAD_MM
from canthus.registration.probes import OFF_FACE, Probes
from canthus.registration.tissues import gaussians, tissues_of

HEAD_RADIUS_MM = 100.0
"""A weight of 1 on a field that grows with distance moves a point this far from its centre by 1 mm."""


class Prior(NamedTuple):
    sigma_mm: float
    strength: float
    """The degrees of freedom of the Student's t: how many weights' worth of evidence `sigma_mm` counts for."""


_OF_SMALL_BUMPS = ("firm skin", "cheeks", "temples", "eyelids")
_WARP_WIDTH_MM = 50.0
_WARP_CENTRES_MM = np.array([[x, y, -10 - abs(x)] for x in (-55, 0, 55) for y in (-40, 20, 80)], float)
_SHEARS = np.abs(np.cross(np.eye(3)[:, None], np.eye(3)))  # symmetric, so that none is a turn
_SCALP_BUMP_WIDTH_MM, _SCALP_BUMPS = 28.0, 36
_BLUR_VARIANCE_MM2 = 10.0  # a blur moves a surface inward by its variance times the mean curvature
_MOST_BLUR_MM = 2.5
_PLACE_NEIGHBOURS = 12


@dataclass(frozen=True, eq=False)
class Differences:
    """The weights are in this order: the expression's, the other vector fields', and those along the normals."""

    fields: Floats
    """(N, 3, F): how each probe moves with each weight, in the moving side's frame."""
    normal_basis: Floats
    """(N, L): how far each moves along its normal."""
    expressions: int
    families: dict[str, slice]
    """Each one's weights."""
    priors: dict[str, Prior]

    @staticmethod
    def of_expression(fields: Floats) -> "Differences":
        """Return those of a pair that can differ in nothing else."""
        return Differences(fields, np.zeros((len(fields), 0), np.float32), fields.shape[2], families={}, priors={})

    @property
    def count(self) -> int:
        return int(self.fields.shape[2] + self.normal_basis.shape[1])

    def at(self, rows: Indices | Mask | slice) -> "Differences":
        return replace(self, fields=self.fields[rows], normal_basis=self.normal_basis[rows])

    def without_bumps(self) -> "Differences":
        """The broad families alone, which have a third of the weights and come first."""
        families = {name: columns for name, columns in self.families.items() if name not in _OF_SMALL_BUMPS}
        normal_basis = max(columns.stop for columns in families.values()) - self.fields.shape[2]
        return replace(self, normal_basis=self.normal_basis[:, :normal_basis], families=families)

    def only(self, weights: Floats, *families: str) -> Floats:
        """The weights, with those of every other family set to 0."""
        kept = np.zeros_like(weights)
        for name in self.families.keys() & families:
            kept[self.families[name]] = weights[self.families[name]]
        return kept

    def displacements_mm(self, weights: Floats, normals: Floats) -> Floats:
        on_fields, on_normals = np.split(weights.astype(np.float32), [self.fields.shape[2]])
        by_fields = np.einsum("ndf,f->nd", self.fields, on_fields)
        displacements: Floats = by_fields + normals * (self.normal_basis @ on_normals)[:, None]
        return displacements

    def fill_jacobian(self, jacobian: Floats, directions: Floats, normals: Floats) -> None:
        """Write into (N, F + L) how far each probe moves along its direction with each weight."""
        by_fields, by_normals = np.split(jacobian, [self.fields.shape[2]], axis=1)
        np.einsum("nd,ndf->nf", directions.astype(np.float32), self.fields, out=by_fields)
        np.multiply(self.normal_basis, dots(directions, normals).astype(np.float32)[:, None], out=by_normals)


def space_fields(probes: Probes, points_mm: Floats) -> dict[str, Floats]:
    """The families that bend space itself, and so move a target in the head too: each (N, 3, K), at any points.

    Both are in the moving side's frame. All vanish at the middle of the head, where the pose is therefore defined.
    """
    upright_mm = move(probes.upright_from_moving, points_mm)
    from_centre = (upright_mm - (MID_HEAD_MM if probes.face else 0)) / HEAD_RADIUS_MM
    along_each_axis = from_centre[:, :, None] * np.eye(3)
    fields = {"scale": from_centre[:, :, None], "stretch": along_each_axis}
    if probes.face:
        fields["gradients"] = along_each_axis * dots(from_centre, from_centre)[:, None, None]
        fields["shear"] = np.einsum("kde,ne->ndk", _SHEARS, from_centre)
    moving_from_upright = invert(probes.upright_from_moving)[:3, :3]
    return {name: moving_from_upright @ field for name, field in fields.items()}


def _scanner_fields(probes: Probes, points_mm: Floats) -> dict[str, Floats]:
    """Errors of a surface scanner, which move the skin and no target under it."""
    upright_mm = move(probes.upright_from_moving, points_mm)
    moving_from_upright = invert(probes.upright_from_moving)[:3, :3].astype(np.float32)
    bumps = gaussians(upright_mm, _WARP_CENTRES_MM, _WARP_WIDTH_MM)
    fields = {"warp": np.einsum("da,nk->ndak", moving_from_upright, bumps).reshape(len(bumps), 3, -1)}
    if probes.face:
        x, y, _ = upright_mm.T / HEAD_RADIUS_MM
        depths = 1.5 * np.column_stack([x * x + y * y, (x * x - y * y) / 2, x * y])
        fields["bowl"] = moving_from_upright[:, 2, None] * depths[:, None, :]
    return fields


def scalp_bumps(probes: Probes) -> Floats:
    """Return (N, K) smooth bumps that cover the probes off the face. There are none if those are too few."""
    on_scalp = probes.vertices == OFF_FACE
    if np.count_nonzero(on_scalp) <= _SCALP_BUMPS:
        return np.zeros((len(on_scalp), 0), np.float32)
    scalp_mm, bumps = probes.on_mean_head_mm[on_scalp], np.zeros((len(on_scalp), _SCALP_BUMPS), np.float32)
    bumps[on_scalp] = gaussians(scalp_mm, scalp_mm[farthest_points(scalp_mm, _SCALP_BUMPS)], _SCALP_BUMP_WIDTH_MM)
    return bumps


def _skin_basis(probes: Probes, face: Face) -> dict[str, Floats]:
    on_face = (probes.vertices != OFF_FACE)[:, None]
    curvatures = vertex_curvatures(face.vertices_mm, face.model.triangles)[probes.vertices, None]
    fitted_normals = vertex_normals(face.vertices_mm, face.model.triangles)[probes.vertices]  # which have no noise
    x, y, z = np.where(on_face, fitted_normals, probes.normals @ probes.upright_from_moving[:3, :3].T).T
    normal_basis = {
        "offset": np.ones((len(on_face), 1)),
        "level": gaussians(probes.on_mean_head_mm, _WARP_CENTRES_MM, _WARP_WIDTH_MM),
        "slant": np.column_stack([x * x - 1 / 3, y * y - 1 / 3, z * z - 1 / 3, x * z, y * z]),
        "blur": on_face * np.clip(-_BLUR_VARIANCE_MM2 * curvatures, -_MOST_BLUR_MM, _MOST_BLUR_MM),
    }
    if (bumps := scalp_bumps(probes)).size:
        normal_basis |= {"scalp": bumps, "cap": 1.0 * ~on_face}
    return normal_basis | {
        name: basis.take(probes.vertices, axis=0) for name, basis in tissues_of(face.model).normal_basis.items()
    }


def _tissue_fields(probes: Probes, face: Face) -> dict[str, Floats]:
    turn = _moving_from_model(probes, face)
    return {name: turn @ moves.take(probes.vertices, axis=0) for name, moves in tissues_of(face.model).moves.items()}


def _expression_fields(probes: Probes) -> Floats:
    if (face := probes.face) is None:
        return np.zeros((len(probes.points_mm), 3, 0), np.float32)
    fields: Floats = _moving_from_model(probes, face) @ face.model.expression_by_vertex[probes.vertices]
    fields[probes.vertices == OFF_FACE] = 0
    return fields


def _moving_from_model(probes: Probes, face: Face) -> Floats:
    turn: Floats = (invert(probes.upright_from_moving) @ face.upright_from_model)[:3, :3].astype(np.float32)
    return turn


def _places_without_own_noise(points_mm: Floats) -> Floats:
    """The mean of each point's neighbours. Fields taken at the points themselves could flatten the scan's noise."""
    if len(points_mm) <= _PLACE_NEIGHBOURS:
        return points_mm
    neighbours = Cloud(points_mm).neighbours(points_mm, _PLACE_NEIGHBOURS + 1)[1][:, 1:]
    places_mm: Floats = points_mm.take(neighbours.T, axis=0).mean(axis=0)
    return places_mm


def possible_differences(probes: Probes, priors: dict[str, Prior], *, is_scale_guessed: bool) -> Differences:
    """Return every family that these probes can show. A guessed scale is too large to be taken at smoothed places."""
    expression = _expression_fields(probes)
    places_mm = probes.points_mm if is_scale_guessed else _places_without_own_noise(probes.points_mm)
    fields = space_fields(probes, places_mm) | _scanner_fields(probes, places_mm)
    normal_basis = {}
    if probes.face:
        fields, normal_basis = fields | _tissue_fields(probes, probes.face), _skin_basis(probes, probes.face)
    families, start = {}, expression.shape[2]
    for name, columns in (fields | normal_basis).items():
        families[name] = slice(start, start := start + columns.shape[-1])
    return Differences(
        fields=np.concatenate([expression, *fields.values()], axis=2, dtype=np.float32),
        normal_basis=np.concatenate([np.zeros((len(expression), 0)), *normal_basis.values()], axis=1, dtype=np.float32),
        expressions=expression.shape[2],
        families=families,
        priors=priors,
    )
