"""The preprocessing and fusion settings, which travel with the weights so that training and inference agree."""

from typing import Annotated

from msgspec import Meta, Struct

Positive = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(gt=0)]


class PatchSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How the finder describes the surface around a seed point."""

    voxel_mm: Positive = 4.0
    radius_mm: Positive = 48.0
    rings: Count = 8
    sectors: Count = 16


class GraphSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How the upright face is cropped, resampled and linked for the experts."""

    unit_mm: Positive = 100.0
    """The paper's normalised unit. It is fixed, because a cloud's own extent shifts with surface loss."""
    crop_radius_mm: Positive = 90.0
    voxel_mm: Positive = 4.0
    local_neighbours: Annotated[int, Meta(ge=9, le=64)] = 16
    anchor_spacing_mm: Positive = 18.0
    global_neighbours: Count = 6


class FusionSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Chosen for each pair of experts by the validation search."""

    least_visibility: float
    most_discrepancy_mm: float
    most_sigma: float
    residual_share: float
    """The paper's alpha."""
    residual_reach_mm: float
    """The paper's tau."""
    excluded_landmark: int | None
    """Counted from 0. The paper's search chose the nasal tip."""
