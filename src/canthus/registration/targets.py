"""Refuse a target that cannot be in the head, as one typed in the wrong unit or space is not."""

from collections.abc import Mapping

from canthus.errors import UsageError
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move
from canthus.registration.side import Side
from canthus.units import unit_name

_FARTHEST_MM = 350.0  # from the face; that reaches the base of the neck


def check_targets(targets: Mapping[str, Floats], side: Side) -> None:
    """They are in the side's own coordinates."""
    farthest_mm = _FARTHEST_MM if side.identity_face else max(_FARTHEST_MM, 2 * lengths(side.cloud.points).max())
    for name, target in targets.items():
        check_distance(name, float(lengths(move(side.local_from_scan, target))), side.mm_per_unit, farthest_mm)


def check_distance(name: str, distance_mm: float, mm_per_unit: float, farthest_mm: float = _FARTHEST_MM) -> None:
    if not distance_mm <= farthest_mm:
        raise UsageError(
            f"the target {name} lies {distance_mm / 1000:.3g} m from the head; "
            f"give it in the fixed scan's own coordinates, whose unit is {unit_name(mm_per_unit)}"
        )
