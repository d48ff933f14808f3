"""How two scans of one person can differ, as a linear model whose weights are estimated along with the pose.

Each family of differences is a few fields over the probes, scaled so that a weight of 1 means about a millimetre.
Its weights share a zero-mean Gaussian prior, whose own spread is estimated from the pair. That is a Student's t
prior: a family that a pair does not show costs little accuracy, and one that it shows strongly is not held back.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from canthus.detection.bundle.calibration import Prior
from canthus.detection.bundle.face_model import FaceModel
from canthus.detection.face import Face
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.mesh import vertex_curvatures
from canthus.geometry.rigid import dots, invert, lengths, move
from canthus.geometry.sampling import farthest_points
from canthus.landmarks import MID_HEAD_MM
from canthus.registration.probes import OFF_FACE, Probes
from canthus.registration.side import Side

HEAD_RADIUS_MM = 100.0
"""A weight of 1 on a field that grows with distance moves a point this far from its centre by 1 mm."""


_SURE_STRENGTH = 8.0  # of a family that the kind of input makes likely, whatever the pair seems to show
_UNLIKELY_SHARE = 0.3  # of its spread, for a family that the kind of input makes unlikely
_OF_SCANNERS = ("scale", "stretch", "gradients", "bowl", "warp", "offset", "blur", "firm skin")
_OF_SMALL_BUMPS = ("firm skin", "cheeks", "temples", "eyelids")
_ONE_SCANNER_SHARE = 0.25
_GUESSED_SCALE, _RULED_OUT = Prior(20.0, 100.0), Prior(0.01, 100.0)

_WARP_WIDTH_MM = 50.0
_WARP_CENTRES_MM = np.array([[x, y, -10 - abs(x)] for x in (-55, 0, 55) for y in (-40, 20, 80)], float)
_BUMP_WIDTH_MM, _BUMPS = 13.0, 130
_SWELLING_WIDTH_MM, _SWELLING_BUMPS, _SWELLING_UNEVENNESS = 26.0, 30, 0.7
_SCALP_BUMP_WIDTH_MM, _SCALP_BUMPS = 28.0, 36
_LEAST_BUMP_SHARE = 0.15  # of a tissue's softness at a bump's centre, for the bump to be one of that tissue's
_BLUR_VARIANCE_MM2 = 10.0  # a blur moves a surface inward by its variance times the mean curvature
_MOST_BLUR_MM = 2.5
_PLACE_NEIGHBOURS = 12


@dataclass(frozen=True, eq=False)
class Differences:
    """The weights are in this order: the expression's, the other vector fields', and the lifts'."""

    fields: Floats
    """(N, 3, F): how each probe moves with each weight, in the moving side's frame."""
    lifts: Floats
    """(N, L): how far each moves along its normal."""
    expressions: int
    families: dict[str, slice]
    """Each one's weights."""
    priors: dict[str, Prior]

    @property
    def count(self) -> int:
        return int(self.fields.shape[2] + self.lifts.shape[1])

    def at(self, rows: Indices | Mask | slice) -> "Differences":
        return replace(self, fields=self.fields[rows], lifts=self.lifts[rows])

    def without_bumps(self) -> "Differences":
        """The broad families alone, which have a third of the weights and come first."""
        families = {name: columns for name, columns in self.families.items() if name not in _OF_SMALL_BUMPS}
        lifts = max(columns.stop for columns in families.values()) - self.fields.shape[2]
        return replace(self, lifts=self.lifts[:, :lifts], families=families)

    def only(self, weights: Floats, *families: str) -> Floats:
        """The weights, with those of every other family set to 0."""
        kept = np.zeros_like(weights)
        for name in families:
            kept[self.families[name]] = weights[self.families[name]]
        return kept

    def displacements_mm(self, weights: Floats, normals: Floats) -> Floats:
        on_fields, on_lifts = np.split(weights.astype(np.float32), [self.fields.shape[2]])
        by_fields = np.einsum("ndf,f->nd", self.fields, on_fields)
        displacements: Floats = by_fields + normals * (self.lifts @ on_lifts)[:, None]
        return displacements

    def fill_jacobian(self, jacobian: Floats, directions: Floats, normals: Floats) -> None:
        """Write into (N, F + L) how far each probe moves along its direction with each weight."""
        by_fields, by_lifts = np.split(jacobian, [self.fields.shape[2]], axis=1)
        np.einsum("nd,ndf->nf", directions.astype(np.float32), self.fields, out=by_fields)
        np.multiply(self.lifts, dots(directions, normals).astype(np.float32)[:, None], out=by_lifts)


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
    moving_from_upright = invert(probes.upright_from_moving)[:3, :3]
    return {name: moving_from_upright @ field for name, field in fields.items()}


def _scanner_fields(probes: Probes, points_mm: Floats) -> dict[str, Floats]:
    """Errors of a surface scanner, which move the skin and no target under it."""
    upright_mm = move(probes.upright_from_moving, points_mm)
    moving_from_upright = invert(probes.upright_from_moving)[:3, :3].astype(np.float32)
    bumps = _gaussians(upright_mm, _WARP_CENTRES_MM, _WARP_WIDTH_MM)
    fields = {"warp": np.einsum("da,nk->ndak", moving_from_upright, bumps).reshape(len(bumps), 3, -1)}
    if probes.face:
        x, y, _ = upright_mm.T / HEAD_RADIUS_MM
        depths = 1.5 * np.column_stack([x * x + y * y, (x * x - y * y) / 2, x * y])
        fields["bowl"] = moving_from_upright[:, 2, None] * depths[:, None, :]
    return fields


def _gaussians(points_mm: Floats, centres_mm: Floats, width_mm: float) -> Floats:
    """(N, K) bumps, scaled so that with weights of unit variance the sum has about unit variance."""
    squares = dots(points_mm, points_mm)[:, None] - 2 * points_mm @ centres_mm.T + dots(centres_mm, centres_mm)
    bumps = np.exp(-0.5 * np.minimum(squares / width_mm**2, 30), dtype=np.float32)
    return np.asarray(bumps / np.sqrt(np.square(bumps).sum(axis=1).mean()), np.float32)


def _softness(on_mean_head_mm: Floats) -> dict[str, Floats]:
    """From 0 to 1, where each kind of soft tissue lies. The forehead and the nose are left as firm skin."""
    x, y, z = on_mean_head_mm.T
    aside = np.abs(x)

    def rising(values: Floats, start: float, end: float) -> Floats:
        return np.clip((values - start) / (end - start), 0, 1)

    off_nose = np.maximum(rising(aside, 12, 32), rising(y, -12, -28))
    return {
        "cheeks": off_nose * rising(y, 32, 8),
        "temples": rising(aside, 42, 62) * rising(z, -5, -25) * rising(y, -15, 10),
        "eyelids": rising(lengths(np.column_stack([(aside - 32) / 1.3, y - 32, (z + 2) / 2])), 22, 10),
    }


def _swelling_lifts(mean_mm: Floats) -> Floats:
    """The cheeks and the lids, each whole and both together, and broad parts of them.

    Small independent bumps seldom add up to so wide a change, so without these it would be taken for a nod.
    """
    softness = _softness(mean_mm)
    cheeks, eyelids = softness["cheeks"], softness["eyelids"]
    loose, centres = np.maximum(cheeks, eyelids), farthest_points(mean_mm, _SWELLING_BUMPS)
    bumps = _gaussians(mean_mm, mean_mm[centres[loose[centres] > _LEAST_BUMP_SHARE]], _SWELLING_WIDTH_MM)
    parts = _SWELLING_UNEVENNESS * loose[:, None] * bumps
    return np.column_stack([cheeks, eyelids, cheeks + eyelids, parts]).astype(np.float32)


class _SkinModel:
    """The lifts at each vertex of a face model, worked out once. A last row of zeros serves `OFF_FACE`."""

    def __init__(self, model: FaceModel) -> None:
        self._model = model

    @cached_property
    def lifts(self) -> dict[str, Floats]:
        mean = self._model.mean.astype(float)
        centres = farthest_points(mean, _BUMPS)
        bumps = _gaussians(mean, mean[centres], _BUMP_WIDTH_MM)
        lifts = {"swelling": _swelling_lifts(mean), "firm skin": bumps[:, mean[centres, 1] > -20]}
        for tissue, softness in _softness(mean).items():
            lifts[tissue] = (softness[:, None] * bumps[:, softness[centres] > _LEAST_BUMP_SHARE]).astype(np.float32)
        return {name: np.pad(lift, ((0, 1), (0, 0))) for name, lift in lifts.items()}


_skin_model = lru_cache(maxsize=2)(_SkinModel)


def _skin_lifts(probes: Probes, face: Face) -> dict[str, Floats]:
    on_face = (probes.vertices != OFF_FACE)[:, None]
    curvatures = vertex_curvatures(face.vertices_mm, face.model.triangles)[probes.vertices, None]
    lifts = {
        "offset": np.ones((len(on_face), 1)),
        "blur": on_face * np.clip(-_BLUR_VARIANCE_MM2 * curvatures, -_MOST_BLUR_MM, _MOST_BLUR_MM),
    }
    if np.count_nonzero(~on_face) > _SCALP_BUMPS:
        scalp_mm = probes.on_mean_head_mm[~on_face[:, 0]]
        lifts["scalp"] = np.zeros((len(on_face), _SCALP_BUMPS))
        centres_mm = scalp_mm[farthest_points(scalp_mm, _SCALP_BUMPS)]
        lifts["scalp"][~on_face[:, 0]] = _gaussians(scalp_mm, centres_mm, _SCALP_BUMP_WIDTH_MM)
        lifts["cap"] = 1.0 * ~on_face
    return lifts | {name: lift.take(probes.vertices, axis=0) for name, lift in _skin_model(face.model).lifts.items()}


def _expression_fields(probes: Probes) -> Floats:
    if (face := probes.face) is None:
        return np.zeros((len(probes.points_mm), 3, 0), np.float32)
    moving_from_model = (invert(probes.upright_from_moving) @ face.upright_from_model)[:3, :3].astype(np.float32)
    fields: Floats = moving_from_model @ face.model.expression_by_vertex[probes.vertices]
    fields[probes.vertices == OFF_FACE] = 0
    return fields


def _priors(moving: Side, fixed: Side, *, is_one_scanner: bool) -> dict[str, Prior]:
    """To suit the kinds of input. A bare mesh or cloud may be either an image's skin or a camera's view."""
    kinds, priors = [moving.scan.kind, fixed.scan.kind], dict(fixed.calibration.priors)
    likely = ["offset", "scale", "stretch"] if "image" in kinds else []
    unlikely = (
        {"image": ["bowl", "cap"], "depth": ["offset", "gradients"]}.get(kinds[0] or "", [])
        if kinds[0] == kinds[1]
        else []
    )
    priors |= {name: priors[name]._replace(strength=_SURE_STRENGTH) for name in likely}
    priors |= {name: priors[name]._replace(spread_mm=_UNLIKELY_SHARE * priors[name].spread_mm) for name in unlikely}
    if is_one_scanner:
        priors |= {
            name: Prior(_ONE_SCANNER_SHARE * fixed.calibration.priors[name].spread_mm, 1.0) for name in _OF_SCANNERS
        }
    if moving.scale_is_estimate or fixed.scale_is_estimate:
        # A face alone cannot tell a large scale from the other bends of space, so those are ruled out.
        priors |= {"scale": _GUESSED_SCALE} | dict.fromkeys(("stretch", "gradients", "bowl"), _RULED_OUT)
    return priors


def _places_without_own_noise(points_mm: Floats) -> Floats:
    """The mean of each point's neighbours. Fields taken at the points themselves could flatten the scan's noise."""
    if len(points_mm) <= _PLACE_NEIGHBOURS:
        return points_mm
    neighbours = Cloud(points_mm).neighbours(points_mm, _PLACE_NEIGHBOURS + 1)[1][:, 1:]
    places_mm: Floats = points_mm.take(neighbours.T, axis=0).mean(axis=0)
    return places_mm


def possible_differences(probes: Probes, moving: Side, fixed: Side, *, is_one_scanner: bool = False) -> Differences:
    expression = _expression_fields(probes)
    is_scale_guessed = moving.scale_is_estimate or fixed.scale_is_estimate  # it is then too large to take loosely
    places_mm = probes.points_mm if is_scale_guessed else _places_without_own_noise(probes.points_mm)
    fields = space_fields(probes, places_mm) | _scanner_fields(probes, places_mm)
    lifts = _skin_lifts(probes, probes.face) if probes.face else {}
    families, start = {}, expression.shape[2]
    for name, columns in (fields | lifts).items():
        families[name] = slice(start, start := start + columns.shape[-1])
    return Differences(
        fields=np.concatenate([expression, *fields.values()], axis=2, dtype=np.float32),
        lifts=np.concatenate([np.zeros((len(expression), 0)), *lifts.values()], axis=1, dtype=np.float32),
        expressions=expression.shape[2],
        families=families,
        priors=_priors(moving, fixed, is_one_scanner=is_one_scanner),
    )
