"""Give a face model a laboratory's own landmarks, by where they fall on its fits to their scans."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from trimesh.triangles import closest_point, points_to_barycentric

from canthus.detection.bundle.face_model import FaceModel
from canthus.errors import InputError
from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.rigid import lengths

_CANDIDATE_TRIANGLES = 40
_FARTHEST_OFF_MODEL_MM = 4.0
_MOST_SCATTER_MM = 8.0
_LEAST_CORNER_WEIGHT = 0.02  # so that splitting a triangle leaves none without area


class SurfacePoint(NamedTuple):
    triangle: int
    weights: Floats
    """(3,), of its corners."""
    distance_mm: float


def nearest_on_mesh(vertices: Floats, triangles: Indices, point: Floats) -> SurfacePoint:
    near = np.argsort(lengths(vertices[triangles].mean(axis=1) - point))[:_CANDIDATE_TRIANGLES]
    corners = vertices[triangles[near]].astype(float)
    feet = closest_point(corners, np.tile(point, (len(near), 1)))
    best = int(np.argmin(lengths(feet - point)))
    weights = points_to_barycentric(corners[[best]], feet[[best]])[0]
    return SurfacePoint(int(near[best]), weights, float(lengths(feet[best] - point)))


def places_on_mean(model: FaceModel, fits: Iterable[tuple[Floats, Mapping[str, Floats]]]) -> dict[str, Floats]:
    """Each label's median place on the mean face, from pairs of fitted vertices and labels in one frame."""
    seen: dict[str, list[SurfacePoint]] = {}
    for vertices_mm, labels_mm in fits:
        for name, label_mm in labels_mm.items():
            seen.setdefault(name, []).append(nearest_on_mesh(vertices_mm, model.triangles, label_mm))
    places = {}
    for name, feet in seen.items():
        if (off_mm := np.median([foot.distance_mm for foot in feet])) > _FARTHEST_OFF_MODEL_MM:
            raise InputError(f"the landmark {name!r} lies {off_mm:.0f} mm off the model, which spans the face and ears")
        on_mean_mm = np.array([foot.weights @ model.mean[model.triangles[foot.triangle]] for foot in feet])
        places[name] = np.median(on_mean_mm, axis=0)
        if (scatter_mm := np.quantile(lengths(on_mean_mm - places[name]), 0.75)) > _MOST_SCATTER_MM:
            raise InputError(f"the landmark {name!r} wanders {scatter_mm:.0f} mm between scans; is it the same point?")
    return places


def _with_vertex(model: FaceModel, place_mm: Floats) -> FaceModel:
    """One more vertex, last, which splits its triangle in three and moves as that point of it did."""
    foot = nearest_on_mesh(model.mean, model.triangles, place_mm)
    corners, weights = model.triangles[foot.triangle], foot.weights.clip(min=_LEAST_CORNER_WEIGHT)

    def extended(values: Floats, axis: int) -> Floats:
        new = np.average(values.take(corners, axis), axis, weights, keepdims=True)
        return np.concatenate([values, new.astype(values.dtype)], axis)

    fan = np.column_stack([corners, np.roll(corners, -1), np.full(3, len(model.mean))]).astype(corners.dtype)
    triangles = np.vstack([np.delete(model.triangles, foot.triangle, axis=0), fan])
    return replace(model.per_vertex(extended), triangles=triangles)


def with_landmarks(model: FaceModel, places_mm: Mapping[str, Floats]) -> FaceModel:
    """The model's landmarks, then the new ones. A name that it already has moves to the new place."""
    vertices = {name: index for index, name in enumerate(model.landmark_names)}
    for name, place_mm in places_mm.items():
        vertices[name] = len(model.mean)
        model = _with_vertex(model, place_mm)
    first = list(vertices.values())
    order = np.concatenate([first, np.setdiff1d(np.arange(len(model.mean)), first)])
    triangles = np.argsort(order).astype(np.int32)[model.triangles]
    reordered = model.per_vertex(lambda values, axis: values.take(order, axis))
    return replace(reordered, triangles=triangles, landmark_names=tuple(vertices))
