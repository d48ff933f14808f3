"""What an experiment hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from matplotlib.figure import Figure

Row = Mapping[str, float | str]
"""By column. A column that a row lacks, or a NaN, is left empty."""
Table = Mapping[str, Row]


@dataclass(frozen=True)
class Findings:
    tables: Mapping[str, Table]
    """By the number under which `captions.toml` describes them, as are the figures."""
    figures: Mapping[str, Figure] = field(default_factory=dict)
