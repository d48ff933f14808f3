"""Give a face model a laboratory's own landmarks, by where they fall on its fits to their scans."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from canthus.errors import InputError
from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.blend import Blend
from canthus.geometry.nearest import nearest_on_mesh
from canthus.geometry.rigid import lengths
from canthus.model.face_model import FaceModel
from canthus.model.surface_model import SurfaceModel

_FARTHEST_OFF_MODEL_MM = 4.0
_MOST_SCATTER_MM = 8.0


def places_on_mean(model: FaceModel, fits: Iterable[tuple[Floats, Mapping[str, Floats]]]) -> dict[str, Floats]:
    """Each label's median place on the mean face, from pairs of fitted vertices and labels in one frame."""
    on_mean_mm: dict[str, list[Floats]] = {}
    gaps_mm: dict[str, list[float]] = {}
    for vertices_mm, labels_mm in fits:
        points_mm = np.array(list(labels_mm.values()))
        feet = nearest_on_mesh(vertices_mm, model.triangles, points_mm)
        for name, place_mm, gap_mm in zip(
            labels_mm, feet.of(model.mean), lengths(feet.of(vertices_mm) - points_mm), strict=True
        ):
            on_mean_mm.setdefault(name, []).append(place_mm)
            gaps_mm.setdefault(name, []).append(gap_mm)
    places = {}
    for name, seen_mm in on_mean_mm.items():
        if (off_mm := np.median(gaps_mm[name])) > _FARTHEST_OFF_MODEL_MM:
            raise InputError(f"the landmark {name!r} lies {off_mm:.0f} mm off the model, which spans the face and ears")
        places[name] = np.median(seen_mm, axis=0)
        if (scatter_mm := np.quantile(lengths(seen_mm - places[name]), 0.75)) > _MOST_SCATTER_MM:
            raise InputError(f"the landmark {name!r} wanders {scatter_mm:.0f} mm between scans; is it the same point?")
    return places


def with_landmarks(model: FaceModel, places_mm: Mapping[str, Floats]) -> FaceModel:
    """The model's landmarks, then the new ones. A name that it already has moves to the new place."""
    added = nearest_on_mesh(model.mean, model.triangles, np.array(list(places_mm.values())))
    names = tuple(dict.fromkeys([*model.landmark_names, *places_mm]))

    def rows(old_count: int) -> Indices:
        """Return each name's row, in an array of so many rows that the new places were appended to."""
        new_rows = {name: old_count + row for row, name in enumerate(places_mm)}
        return np.array([new_rows.get(name, row) for row, name in enumerate(names)])

    return replace(
        model,
        landmark_names=names,
        landmarks=model.landmarks.joined(added).at(rows(len(model.landmark_names))),
        surface=_beginning_with(model.surface, added.of(model.mean), rows(len(model.surface.mean))),
    )


def _beginning_with(surface: SurfaceModel, added_mm: Floats, first: Indices) -> SurfaceModel:
    """The new vertices are in no triangle, so the mesh stays even and symmetric."""
    mean_mm = np.vstack([surface.mean, added_mm])
    order = np.concatenate([first, np.setdiff1d(np.arange(len(mean_mm)), first)])
    numbers = np.argsort(order).astype(np.int32)
    return replace(
        surface,
        mean=mean_mm[order],
        triangles=numbers[surface.triangles],
        landmark_count=len(first),
        feet=Blend(numbers[surface.feet.corners], surface.feet.weights),
    )
