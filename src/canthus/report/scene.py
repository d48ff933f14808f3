"""A view as the data that `viewer.js` shows in a browser."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from canthus.landmarks import INSIDE_HEAD_MM, Landmark
from canthus.report.layers import Layer, View
from canthus.report.meshes import for_browser
from canthus.report.panels import framing


def _packed(values: ArrayLike, dtype: str) -> str:
    return b64encode(np.asarray(values).astype(dtype).tobytes()).decode()


def _mesh_fields(mesh: Layer) -> dict[str, Any]:
    """Plotly wants each coordinate and each corner as an array of its own, so those are transposed."""
    is_map = mesh.distances_mm is not None
    return {
        "points": _packed(mesh.points.T, "<f4"),
        "triangles": _packed(np.transpose(np.asarray(mesh.triangles)), "<u4"),
        "clay": mesh.colour,
        "colours": _packed(mesh.point_colours.round(), "u1") if is_map or mesh.is_photograph else None,
        "isPhotograph": mesh.is_photograph,
        "ambientShare": mesh.ambient_share,
        "valuesMm": None if mesh.distances_mm is None else _packed(mesh.distances_mm, "<f4"),
    }


def marker_fields(landmarks: Mapping[str, Landmark]) -> list[dict[str, Any]]:
    return [
        {"name": name, "position": mark.position.tolist(), "observed": mark.observed, "radiusMm": mark.radius95_mm}
        for name, mark in landmarks.items()
    ]


def scene_fields(view: View) -> dict[str, Any]:
    centre_mm, span_mm = framing(view)
    fine_places_mm = np.reshape(list(view.anatomy_mm.values()), (-1, 3))
    return {
        "meshes": [_mesh_fields(for_browser(layer, fine_places_mm)) for layer in view.layers if len(layer.points)],
        "markers": marker_fields(view.landmarks),
        "centreMm": centre_mm.tolist(),
        "spanMm": float(span_mm),
        "insideHeadMm": INSIDE_HEAD_MM.tolist() if view.is_upright else None,
        "showsTargets": view.shows_targets,
        "isToScale": view.is_to_scale,
    }
