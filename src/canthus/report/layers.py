"""What a picture shows, whether it is drawn as a PNG or on a page. Positions are millimetres, level if possible."""

from dataclasses import dataclass, field, replace

import numpy as np
from PIL import ImageColor

from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.rigid import move
from canthus.landmarks import Landmark
from canthus.report.colours import DISTANCE_SCALE, ColourScale
from canthus.texture import Texture


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    points: Floats
    triangles: Indices | None
    colour: str
    distances_mm: Floats | None = None
    """Colours the layer in place of `colour`; NaN where there is nothing to measure against."""
    is_sparse: bool = False
    """Its points are drawn as beads, and do not form a surface."""
    scale: ColourScale = DISTANCE_SCALE
    own_colours: Floats | None = None
    """(N, 3), from 0 to 255: the scan's."""
    texture: Texture | None = None

    def moved(self, target_from_source: Floats) -> "Layer":
        return replace(self, points=move(target_from_source, self.points))

    @property
    def is_photograph(self) -> bool:
        return self.own_colours is not None or self.texture is not None

    @property
    def point_colours(self) -> Floats:
        """(N, 3), from 0 to 255. A texture is not among them."""
        if self.distances_mm is not None:
            return self.scale.colours(self.distances_mm)
        if self.own_colours is not None:
            return self.own_colours
        return np.tile(np.array(ImageColor.getrgb(self.colour), float), (len(self.points), 1))

    @property
    def ambient_share(self) -> float:
        """The share of its light that is not shaded. A photograph has its own shade, and a map must stay readable."""
        return 0.7 if self.is_photograph else 0.45 if self.distances_mm is not None else 0.25


@dataclass(frozen=True, eq=False)
class View:
    title: str
    layers: list[Layer]
    landmarks: dict[str, Landmark] = field(default_factory=dict)
    """Those that are drawn."""
    anatomy_mm: dict[str, Floats] = field(default_factory=dict)
    """Where all of the face's landmarks lie, drawn or not. The picture is framed on them, and is finest there."""
    is_upright: bool = True
    """False when no face was found, so that left and right are unknown."""
    is_to_scale: bool = True
    shows_targets: bool = False
    """True if `landmarks` are a registration's targets, which lie inside the head."""
