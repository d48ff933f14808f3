"""Self-contained HTML pages. Plotly draws the 3D views, and its script is embedded so that nothing is fetched."""

import html
from base64 import b64encode
from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image
from plotly.offline import get_plotlyjs

from canthus.geometry.cloud import Cloud
from canthus.io.text import one_line_text
from canthus.report.picture import png_bytes
from canthus.report.shading import brightness
from canthus.report.views import DISTANCE_COLOURS, DISTANCE_RANGE_MM, INFERRED, NO_OVERLAP, OBSERVED, Layer, View
from canthus.system.version import __version__

Trace = dict[str, Any]


def render_bytes(template: str, **values: Any) -> bytes:
    """Every value is escaped, so users' text stays text."""
    environment = Environment(loader=PackageLoader("canthus.report"), autoescape=True, undefined=StrictUndefined)
    page = BytesIO()
    for piece in environment.get_template(template).generate(version=__version__, **values):
        page.write(piece.encode())
    return page.getvalue()


def _at(points: Any) -> Trace:
    return dict(zip("xyz", np.round(np.reshape(points, (-1, 3)).astype(float), 2).T.tolist(), strict=True))


def _dots(name: str, points: Any, **marker: Any) -> Trace:
    trace = {"type": "scatter3d", "mode": "markers", "name": name, "hoverinfo": "skip", "showlegend": False}
    return trace | _at(points) | {"marker": {"size": 2.2} | marker}


def _layer_traces(layer: Layer) -> list[Trace]:
    if layer.distances_mm is not None:
        known = np.isfinite(layer.distances_mm)
        scale = list(zip(np.linspace(0, 1, len(DISTANCE_COLOURS)).tolist(), DISTANCE_COLOURS, strict=True))
        colouring = {"colorscale": scale, "cmin": 0, "cmax": DISTANCE_RANGE_MM, "colorbar": {"title": {"text": "mm"}}}
        colouring |= {"size": 5} if layer.is_sparse else {}
        return [
            _dots("measured", layer.points[known], color=layer.distances_mm[known].round(2).tolist(), **colouring),
            _dots("no overlap", layer.points[~known], color=NO_OVERLAP) | {"showlegend": True},
        ]
    if layer.triangles is None:
        # Points cannot be lit by the viewer, so the light is baked in.
        lit = brightness(Cloud(layer.points).normals_at(layer.points)).round(2).tolist() if len(layer.points) else []
        trace = _dots(layer.name, layer.points, color=lit, colorscale=[[0, "#000"], [1, layer.colour]], cmin=0, cmax=1)
    else:
        trace = {"type": "mesh3d", "name": layer.name, "color": layer.colour, "hoverinfo": "skip"} | _at(layer.points)
        trace |= dict(zip("ijk", layer.triangles.T.tolist(), strict=True))
        trace |= {"lighting": {"ambient": 0.35, "diffuse": 0.8}, "lightposition": {"x": -3000, "y": 4000, "z": 10_000}}
    return [trace]


def _figure(view: View) -> dict[str, Any]:
    traces = [trace for layer in view.layers for trace in _layer_traces(layer)]
    labels = []
    for title, observed, colour, symbol in (
        ("observed", True, OBSERVED, "circle"),
        ("inferred", False, INFERRED, "diamond-open"),
    ):
        marks = {name: mark.position for name, mark in view.landmarks.items() if mark.observed == observed}
        if marks:
            traces.append(
                _dots(title, list(marks.values()), size=6, color=colour, symbol=symbol) | {"showlegend": True}
            )
        for name, (x, y, z) in marks.items():
            # Plotly reads markup in its labels.
            label = {
                "text": html.escape(name, quote=False),
                "font": {"color": colour, "size": 11},
                "bgcolor": "#ffffffd0",
            }
            labels.append(
                label | {"x": x, "y": y, "z": z, "arrowcolor": colour, "arrowhead": 6, "arrowwidth": 1} | _leader(x, y)
            )
    hidden = {f"{axis}axis": {"visible": False} for axis in "xyz"}
    camera = {"eye": {"x": 0.3, "y": 0, "z": 1.9}, "up": {"x": 0, "y": 1, "z": 0}}
    scene = hidden | {"aspectmode": "data", "dragmode": "orbit", "camera": camera, "annotations": labels}
    layout = {"scene": scene, "margin": dict.fromkeys("lrtb", 0), "legend": {"x": 0, "itemsizing": "constant"}}
    return {"data": traces, "layout": layout, "config": {"displayModeBar": False, "responsive": True}}


def _leader(x_mm: float, y_mm: float) -> dict[str, float]:
    """Where a label stands, in pixels from its landmark: out to its own side, and fanned so that none overlap."""
    if abs(x_mm) < 8:
        return {"ax": 55, "ay": 0}
    return {
        "ax": float(np.copysign(110, x_mm)),
        "ay": (-1.5 * (50 - abs(x_mm)) if y_mm > 25 else 0.6 * (50 - abs(x_mm))),
    }


def page(
    title: str,
    verdict: str,
    is_good: bool,
    notes: Sequence[str],
    table: Sequence[Sequence[str]],
    views: Sequence[View],
    pictures: Mapping[str, Image.Image],
) -> bytes:
    figures = [_figure(view) for view in views]
    return render_bytes(
        "report.html",
        title=one_line_text(title),
        verdict=verdict,
        is_good=is_good,
        notes=[one_line_text(note) for note in notes],
        table=table,
        views=views,
        figures=figures,
        pictures={one_line_text(title): b64encode(png_bytes(image)).decode() for title, image in pictures.items()},
        viewer=get_plotlyjs(),
    )
