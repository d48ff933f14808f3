"""A training recipe: every setting that shapes a bundle, read from TOML."""

from pathlib import Path
from typing import Annotated, Protocol, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from canthus.detection.experts.graphs import NEIGHBOUR_GROUPS
from canthus.errors import InputError, one_line
from canthus.model.settings import Count, GraphSettings, PatchSettings, Positive

STANDARD_RECIPE = Path(__file__).with_name("standard.toml")

Weight = Annotated[float, Meta(ge=0)]
Width = Annotated[int, Meta(gt=0, multiple_of=NEIGHBOUR_GROUPS)]
Seed = Annotated[int, Meta(ge=0)]


class Section(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A table of the recipe. A misspelt key is an error."""


class Optimiser(Protocol):
    @property
    def learning_rate(self) -> float: ...

    @property
    def weight_decay(self) -> float: ...


class Schedule(Section, frozen=True, kw_only=True):
    steps: Count
    batch: Count
    learning_rate: Positive = 0.003
    weight_decay: Weight = 0.02

    @property
    def cycles(self) -> tuple[int, ...]:
        """The lengths of the learning-rate cycles."""
        return (self.steps,)


class FinderRecipe(Schedule, frozen=True, kw_only=True):
    width: Count = 256
    blocks: Count = 4
    scenes_per_round: Count = 300
    bfloat16: bool = False
    """Faster where the processor has it, and far slower where it does not."""


class ExpertRecipe(Schedule, frozen=True, kw_only=True):
    width: Width = 96
    layers: Count = 6
    heatmap_width: Positive = 0.04


class CleanWeights(Section, frozen=True, kw_only=True):
    heatmap: Weight = 0.3
    coordinate: Weight = 1.0


class OcclusionWeights(Section, frozen=True, kw_only=True):
    heatmap: Weight = 0.04
    coordinate: Weight = 1.0
    missing: Weight = 0.5
    heteroscedastic: Weight = 0.01
    visibility: Weight = 0.03
    prior: Weight = 0.5
    structure: Weight = 0.3
    procrustes: Weight = 0.2
    skin: Weight = 0.06


class CleanRecipe(ExpertRecipe, frozen=True, kw_only=True):
    loss: CleanWeights = field(default_factory=CleanWeights)


class OcclusionRecipe(ExpertRecipe, frozen=True, kw_only=True):
    loss: OcclusionWeights = field(default_factory=OcclusionWeights)
    draped_steps: Annotated[int, Meta(ge=0)] = 0
    """A second cycle, in which some scans are under smooth drapes that look much like a forehead."""

    @property
    def cycles(self) -> tuple[int, ...]:
        return (self.steps, self.draped_steps)


class FaceModelRecipe(Section, frozen=True, kw_only=True):
    people: Count = 6000
    modes: Count = 360
    spacing_mm: Positive = 2.2
    """The spacing of the mesh that is fitted, near the landmarks."""
    surface_spacing_mm: Positive = 2.4
    """The spacing of the mesh that users get."""


class ValidationRecipe(Section, frozen=True, kw_only=True):
    heads: Count = 200


class CalibrationRecipe(Section, frozen=True, kw_only=True):
    scenes: Annotated[int, Meta(ge=0)] = 2000
    """Half with a face, for when to accept one."""
    prior_couples: Annotated[int, Meta(ge=0)] = 36
    """Each is two people, and several scans of each."""
    couples: Annotated[int, Meta(ge=0)] = 160
    """For the bound and the verdict. Half are look-alikes."""
    population: Annotated[int, Meta(ge=10)] = 3600
    """Look-alikes are sought among so many adults, and again among so many of any age."""


class Recipe(Section, frozen=True, kw_only=True):
    seed: Seed
    finder: FinderRecipe
    clean: CleanRecipe
    occlusion: OcclusionRecipe
    patches: PatchSettings = field(default_factory=PatchSettings)
    graphs: GraphSettings = field(default_factory=GraphSettings)
    face_model: FaceModelRecipe = field(default_factory=FaceModelRecipe)
    validation: ValidationRecipe = field(default_factory=ValidationRecipe)
    calibration: CalibrationRecipe = field(default_factory=CalibrationRecipe)


class FineTuningRecipe(Section, frozen=True, kw_only=True):
    """How a bundle is adapted to labelled scans. Its networks and losses stay the starting bundle's."""

    seed: Seed = 1
    steps: Count = 300
    """For each expert."""
    batch: Count = 2
    learning_rate: Positive = 0.0003
    fitted_scans: Count = 100
    """At most this many of each split place the landmarks, tune the gate and radii, and test the result."""


Settings = TypeVar("Settings", bound=Section)


def read_settings(path: Path, kind: type[Settings]) -> Settings:
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=kind)
    except (OSError, UnicodeError, msgspec.MsgspecError) as error:
        raise InputError(f"{path}: cannot be read as settings: {one_line(error)}") from error
