"""Every setting of a study, read from TOML."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, field

from canthus.errors import UsageError
from canthus.model.settings import Count
from canthus.study.networks.recipe import StudyRecipe
from canthus.training.recipe import Section, Seed, read_settings

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}


class GeneratedSettings(Section, frozen=True, kw_only=True):
    """Only for generated heads. A tenth of the people are for validation, and a tenth for testing."""

    people: Annotated[int, Meta(ge=20)] = 3000
    expressions: Count = 1


class TestingSettings(Section, frozen=True, kw_only=True):
    densities: tuple[Annotated[int, Meta(ge=1024)], ...] = (4096, 8192, 16_384)
    """Table 9's numbers of points, before loss."""
    search_resamples: Count = 200
    interval_resamples: Annotated[int, Meta(ge=100)] = 10_000
    trials: Count = 5
    """Of the stress test, for each sample."""
    icp_points: Annotated[int, Meta(ge=10)] = 2000
    """At most this many moving points enter the plain ICP. With far fewer, it sticks between the fixed points."""
    pipeline_stride: Count = 1
    """The full pipeline is slow, so in Tables 6 and 9 it can take only every so many samples."""
    timed_runs: Annotated[int, Meta(ge=2)] = 30


class StudySettings(Section, frozen=True, kw_only=True):
    label: str = ""
    seed: Seed
    training_seeds: Count = 1
    """How many times the experts and Unified OASR are trained, from `seed` upward, and every table is made."""
    generated: GeneratedSettings = field(default_factory=GeneratedSettings)
    training: StudyRecipe
    testing: TestingSettings = field(default_factory=TestingSettings)

    def __post_init__(self) -> None:
        if max(self.testing.densities, default=0) > self.training.points:
            raise ValueError("no density can be above `training.points`")


def read_preset(name_or_file: str) -> StudySettings:
    if name_or_file not in PRESETS and not name_or_file.lower().endswith(".toml"):
        raise UsageError(f"the preset must be {', '.join(PRESETS)} or a .toml file, not {name_or_file!r}")
    return read_settings(PRESETS.get(name_or_file, Path(name_or_file)), StudySettings)
