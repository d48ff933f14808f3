"""Carry a user's own landmarks from the scans that they marked to any other, on the fitted surface."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from canthus.detection.face import Face
from canthus.detection.placing.place import signs_at
from canthus.errors import InputError, UsageError
from canthus.geometry.arrays import Floats
from canthus.geometry.blend import Blend
from canthus.geometry.cloud import Cloud
from canthus.geometry.nearest import nearest_on_mesh
from canthus.geometry.rigid import lengths, move
from canthus.landmark_names import ByAnyName
from canthus.landmarks import ACROSS_MIDLINE, Landmark, LandmarkSet
from canthus.model.surface_model import SurfaceModel

_FARTHEST_OFF_SURFACE_MM = 3.0
_MOST_DISAGREEMENT_MM = 10.0  # from the templates' mean; more, and they do not mark the same point
_TWINS_WITHIN_MM = 1.5  # a person does not place a point more finely
_LEAST_OBSERVED_SHARE = 0.5  # of a point's triangle's corners, by their weights


@dataclass(frozen=True, eq=False, repr=False)
class SchemePoints:
    """Named places on one bundle's mean surface. Nothing of the templates' own shapes is kept."""

    names: tuple[str, ...]
    on_mean_mm: Floats
    bundle_sha256: str

    def __repr__(self) -> str:
        """A batch's fingerprint includes this."""
        digest = hashlib.sha256(repr((self.names, self.on_mean_mm.round(3).tolist())).encode()).hexdigest()
        return f"Scheme of {len(self.names)} points, {digest[:16]}"


def points_of_template(face: Face, marks: LandmarkSet) -> SchemePoints:
    """Return where each of the user's points on this face lies on the mean face."""
    marks, surface = marks.on(face.frame), face.surface
    vertices_mm, points_mm = (move(face.upright_from_scan, points) for points in (surface.vertices, marks.positions))
    feet = nearest_on_mesh(vertices_mm, surface.triangles, points_mm, probe_spacing=5.0)
    gaps_mm = lengths(feet.of(vertices_mm) - points_mm)
    if (gaps_mm > _FARTHEST_OFF_SURFACE_MM).any():
        far = [
            f"{name!r} ({mm:.0f} mm)"
            for name, mm in zip(marks.landmarks, gaps_mm, strict=True)
            if mm > _FARTHEST_OFF_SURFACE_MM
        ]
        advice = "; check their units, and RAS against LPS" if len(far) == len(gaps_mm) else ""
        listed = ", ".join(far[:10]) + (f" and {len(far) - 10} more" if len(far) > 10 else "")
        raise InputError(
            f"{face.scan.name}: the fitted surface, from hairline to chin and tragus, does not reach {listed}{advice}"
        )
    on_mean_mm = _with_twins_mirrored(feet.of(face.model.surface.mean.astype(float)))
    return SchemePoints(tuple(marks.landmarks), on_mean_mm, face.bundle.sha256)


def _with_twins_mirrored(places_mm: Floats) -> Floats:
    """Left and right twins become exact mirror images, and a point that is its own twin goes onto the midline.

    Otherwise a slip on the template would show as the same asymmetry in every specimen.
    """
    gaps_mm, twins = Cloud(places_mm).nearest(places_mm * ACROSS_MIDLINE)
    is_paired = (gaps_mm < _TWINS_WITHIN_MM) & (twins[twins] == np.arange(len(twins)))
    return np.where(is_paired[:, None], (places_mm + places_mm[twins] * ACROSS_MIDLINE) / 2, places_mm)


def averaged(templates: Sequence[SchemePoints]) -> SchemePoints:
    """Each point over the templates that have it."""
    if len({template.bundle_sha256 for template in templates}) != 1:
        raise UsageError("a scheme needs one template or more, all located with one model")
    seen_mm: dict[str, list[Floats]] = {}
    for template in templates:
        for name, place_mm in zip(template.names, template.on_mean_mm, strict=True):
            seen_mm.setdefault(name, []).append(place_mm)
    for name, places_mm in seen_mm.items():
        if (apart_mm := lengths(places_mm - np.mean(places_mm, axis=0)).max()) > _MOST_DISAGREEMENT_MM:
            raise InputError(f"{name!r} lies {apart_mm:.0f} mm from its mean on one template; is it the same point?")
    means_mm = np.array([np.mean(places_mm, axis=0) for places_mm in seen_mm.values()])
    return SchemePoints(tuple(seen_mm), means_mm, templates[0].bundle_sha256)


def with_scheme(face: Face, scheme: SchemePoints) -> Face:
    """The face with the scheme's points among its landmarks. A name of ours takes the scheme's place."""
    if scheme.bundle_sha256 != face.bundle.sha256:
        raise UsageError("the scheme was made with another model; pass the same `model` to both")
    model, on_surface = face.model, _on_mesh(face.model.surface, scheme.on_mean_mm)
    points_mm = move(face.upright_from_scan, on_surface.of(face.surface.vertices))
    observed = on_surface.of(1.0 * face.surface.observed[:, None])[:, 0] > _LEAST_OBSERVED_SHARE
    points_mm[observed] = face.scanned_skin.near(points_mm).feet(points_mm[observed], face.detection.fit.noise_mm)

    on_model = nearest_on_mesh(model.mean, model.triangles, scheme.on_mean_mm, probe_spacing=3.0)
    radii = face.bundle.manifest.radii.like(Cloud(model.mean_landmarks).nearest(scheme.on_mean_mm)[1].tolist())
    radii_mm = radii.radii95_mm(signs_at(face.detection, on_model, observed))
    marks = map(Landmark, move(face.scan_from_upright, points_mm), observed.tolist(), radii_mm.tolist())
    landmarks = ByAnyName(face.landmarks | dict(zip(scheme.names, marks, strict=True)))
    return replace(face, landmarks=landmarks, scheme_names=scheme.names)


def _on_mesh(surface: SurfaceModel, places_mm: Floats) -> Blend:
    return nearest_on_mesh(surface.mean.astype(float), surface.triangles, places_mm, probe_spacing=5.0)
