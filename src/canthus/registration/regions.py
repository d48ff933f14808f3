"""Regions of the head that the user names, to leave out of a registration or to keep it to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from canthus.errors import UsageError
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import lengths, move
from canthus.landmark_names import our_name
from canthus.landmarks import FIVE, upright_from_five

_HALVES = {"left": (1, 0, 0), "right": (-1, 0, 0), "upper": (0, 1, 0), "lower": (0, -1, 0)}

# On the mean adult head, upright, by the distance aside from the midline, the height and the depth, in millimetres.
# For scale: the outer canthi are at (44, 35, -7), the nasion (0, 38, 13), and the mouth's corners (25, -35, -5).
NAMED: dict[str, Callable[[Floats, Floats, Floats], Mask]] = {
    "forehead": lambda aside, y, z: (y > 48) & (y < 100) & (z > -45),
    "bridge": lambda aside, y, z: (aside < 15) & (y > 12) & (y <= 48) & (z > -20),
    "nose": lambda aside, y, z: (aside < 22 - 0.18 * (y + 5).clip(0)) & (y > -17) & (y < 42) & (z > -20),
    "eyes": lambda aside, y, z: (np.hypot((aside - 32) / 19, (y - 33) / 14) < 1) & (z > -25),
    "temples": lambda aside, y, z: (aside > 50) & (y > 28) & (y < 80) & (z < -15) & (z > -72),
    "ears": lambda aside, y, z: (aside > 66) & (np.hypot((y - 25) / 36, (z + 97) / 24) < 1),
    "cheeks": lambda aside, y, z: (aside > 22 + 0.4 * (-y - 10).clip(0, 20)) & (y > -42) & (y < 20) & (z > -70),
    "lips": lambda aside, y, z: (aside < 30) & (y <= -17) & (y > -51) & (z > -25),
    "chin": lambda aside, y, z: (aside < 28) & (y <= -51) & (y > -85) & (z > -35),
    "jaw": lambda aside, y, z: (y <= -42 + 0.3 * (-z - 30).clip(0)) & (y > -85) & (z > -85),
    "scalp": lambda aside, y, z: y > np.interp(z, [-135, -110, -60, -20], [20, 62, 62, 95]),
}
FORMS = f"{', '.join([*_HALVES, *NAMED])}, such as left-cheek for one side, LANDMARK:RADIUS_MM or X,Y,Z:RADIUS_MM"


def in_named_region(region: str, on_mean_head_mm: Floats) -> Mask:
    """Return which points lie in a region such as "forehead" or "left-cheek". Any other name is a `ValueError`."""
    side, _, name = region.replace("_", "-").rpartition("-")
    if side not in ("", "left", "right") or (holds := NAMED.get(name) or NAMED.get(f"{name}s")) is None:
        raise ValueError(f"a region is {FORMS}")
    x, y, z = on_mean_head_mm.T
    return holds(np.abs(x), y, z) & (x * _HALVES[side][0] > 0 if side else True)


def check_regions(regions: Sequence[str], landmarks_mm: dict[str, Floats]) -> None:
    """Refuse a misspelt region before any scan is read. The landmarks are any face's."""
    points_mm = np.array(list(landmarks_mm.values()))
    Places(points_mm, points_mm, landmarks_mm, np.eye(4)).in_any(regions, "use")


@dataclass(frozen=True)
class Places:
    """Points to be sorted into regions, with what regions are defined by. All are in the fixed side's local frame."""

    points_mm: Floats
    on_mean_head_mm: Floats | None
    """None when neither side shows a face."""
    landmarks_mm: dict[str, Floats]
    local_from_scan: Floats

    def are_used(self, include: Sequence[str], exclude: Sequence[str]) -> Mask:
        """Return which points are in a region of `include`, if it has any, and in none of `exclude`."""
        is_used = self.in_any(include, "include") if include else np.ones(len(self.points_mm), bool)
        return is_used & ~self.in_any(exclude, "exclude")

    def in_any(self, regions: Sequence[str], verb: str) -> Mask:
        inside = np.zeros(len(self.points_mm), bool)
        for region in [regions] if isinstance(regions, str) else regions:
            try:
                inside |= self._in_ball(region) if ":" in region else self._in_named(region)
            except ValueError as error:
                raise UsageError(f"cannot {verb} {region!r}: {error}") from None
        return inside

    def _in_named(self, region: str) -> Mask:
        if region in _HALVES:
            if not set(FIVE) <= self.landmarks_mm.keys():
                raise ValueError(f"that needs these landmarks on one side: {', '.join(FIVE)}")
            upright = upright_from_five(np.array([self.landmarks_mm[name] for name in FIVE]))
            return move(upright, self.points_mm) @ _HALVES[region] > 0
        is_inside = in_named_region(region, self.points_mm if self.on_mean_head_mm is None else self.on_mean_head_mm)
        if self.on_mean_head_mm is None:
            raise ValueError("that needs a face on one side")
        return is_inside

    def _in_ball(self, region: str) -> Mask:
        place, _, radius = region.rpartition(":")
        try:
            if (centre_mm := self.landmarks_mm.get(place, self.landmarks_mm.get(our_name(place)))) is None:
                centre_mm = move(self.local_from_scan, np.array(place.split(","), float).reshape(3))
            if float(radius) > 0 and np.isfinite(centre_mm).all():
                return lengths(self.points_mm - centre_mm) < float(radius)
        except ValueError:
            pass
        raise ValueError(f"a region is {FORMS}")
