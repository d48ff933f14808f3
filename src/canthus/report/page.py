"""Self-contained HTML pages. Plotly draws the 3D views, and its script is embedded so that nothing is fetched."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image
from plotly.offline import get_plotlyjs

from canthus.io.text import one_line_text
from canthus.report.colours import ColourScale
from canthus.report.layers import View
from canthus.report.panels import Panels
from canthus.report.provenance import Provenance
from canthus.report.scene import scene_fields

_STILL_PIXELS = 600


class _Section(NamedTuple):
    view: View
    front_and_side: str
    """Printed in place of the 3D view, which browsers print badly or not at all."""
    close_ups: str | None
    scale: ColourScale | None


def render_bytes(template: str, **values: Any) -> bytes:
    """Every value is escaped, so users' text stays text."""
    environment = Environment(loader=PackageLoader("canthus.report"), autoescape=True, undefined=StrictUndefined)
    page = BytesIO()
    for piece in environment.get_template(template).generate({"provenance": Provenance()} | values):
        page.write(piece.encode())
    return page.getvalue()


def _data_url(image: Image.Image) -> str:
    buffer = BytesIO()
    image.save(buffer, "JPEG", quality=90, subsampling=0)
    return f"data:image/jpeg;base64,{b64encode(buffer.getvalue()).decode()}"


def _section(view: View) -> _Section:
    panels = Panels(view)
    close_ups = panels.close_ups(2 * _STILL_PIXELS)
    scale = next((layer.scale for layer in view.layers if layer.distances_mm is not None), None)
    front_and_side = _data_url(panels.front_and_side(_STILL_PIXELS))
    return _Section(view, front_and_side, _data_url(close_ups) if close_ups else None, scale)


def page(
    *,
    title: str,
    verdict: str,
    is_good: bool,
    notes: Sequence[str],
    figures: Sequence[Sequence[str]],
    tables: Sequence[Sequence[Sequence[str]]],
    views: Sequence[View],
    pictures: Mapping[str, Image.Image],
    provenance: Provenance,
    is_3d: bool,
) -> bytes:
    """Return a report as one HTML file. Without 3D it is a twentieth of the size."""
    return render_bytes(
        "report.html",
        title=one_line_text(title),
        verdict=verdict,
        is_good=is_good,
        notes=[one_line_text(note) for note in notes],
        figures=figures,
        tables=tables,
        sections=list(map(_section, views)),
        pictures={one_line_text(title): _data_url(image) for title, image in pictures.items()},
        provenance=provenance,
        scenes=list(map(scene_fields, views)) if is_3d else [],
        plotly=get_plotlyjs() if is_3d else "",
    )
