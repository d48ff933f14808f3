"""How the study trains its networks."""

from typing import Annotated

from msgspec import Meta, field

from canthus.datasets.protocol import POINTS
from canthus.model.settings import Count, GraphSettings, Positive
from canthus.training.recipe import Section, Weight, Width


class StudyRecipe(Section, frozen=True, kw_only=True):
    """How every network of the paper's study is trained."""

    steps: Count | None = None
    core_minutes: Positive | None = None
    """In place of `steps`, the processor time that each network gets."""
    batch: Count = 2
    """Faces in a step, each seen twice."""
    learning_rate: Positive = 0.003
    weight_decay: Weight = 0.02
    width: Width = 96
    layers: Count = 6
    heatmap_width: Positive = 0.04
    points: Annotated[int, Meta(ge=1024)] = POINTS
    """Of a face, before any loss."""
    average_voxels: bool = True
    """False gives the networks every point, uncropped, and `graphs.voxel_mm` then only states their spacing."""
    graphs: GraphSettings = field(default_factory=GraphSettings)

    def __post_init__(self) -> None:
        if (self.steps is None) == (self.core_minutes is None):
            raise ValueError("give either `steps` or `core_minutes`")
