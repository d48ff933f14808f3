"""Two sides in the order in which they are fitted, with what their kinds lead us to expect.

In the fit and its evidence, "moving" is the side whose probes meet the other's surface. `register_sides` decides which
that is, and turns the result round if the user's moving side was the surface.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import move
from canthus.model.calibration import Calibration
from canthus.registration.differences import Differences, Prior, possible_differences
from canthus.registration.probes import Probes
from canthus.registration.regions import Places
from canthus.registration.request import Request
from canthus.registration.side import Side

PRIOR_STRENGTH = 2.0
"""The degrees of freedom of each family's Student's t. They are few, since real pairs vary more than generated ones."""

_OF_SCANNERS = (
    "scale",
    "stretch",
    "gradients",
    "shear",
    "bowl",
    "warp",
    "offset",
    "level",
    "slant",
    "blur",
    "relief",
    "firm skin",
)
_ONE_SCANNER_SHARE = 0.25  # of those families' sigmas, that does not cancel between two scans by one scanner
_GUESSED_SCALE, _RULED_OUT = Prior(20.0, 100.0), Prior(0.01, 100.0)


@dataclass(frozen=True, eq=False)
class Pair:
    moving: Side
    fixed: Side
    request: Request
    calibration: Calibration
    is_reversed: bool
    """True if `moving` is the user's fixed side."""

    @property
    def kinds(self) -> str:
        """Such as "depth and image". A bare mesh or cloud is a "surface", and may have come from either."""
        return " and ".join(sorted(side.scan.kind or "surface" for side in (self.moving, self.fixed)))

    @property
    def image_count(self) -> int:
        return sum(side.scan.kind == "image" for side in (self.moving, self.fixed))

    @property
    def is_scale_guessed(self) -> bool:
        return self.moving.scale_is_estimate or self.fixed.scale_is_estimate

    @cached_property
    def priors(self) -> dict[str, Prior]:
        priors = {name: Prior(mm, PRIOR_STRENGTH) for name, mm in self.calibration.prior_sigmas_mm[self.kinds].items()}
        if self.request.is_one_scanner:
            priors |= {name: Prior(_ONE_SCANNER_SHARE * priors[name].sigma_mm, 1.0) for name in _OF_SCANNERS}
        if self.is_scale_guessed:
            # A face alone cannot tell a large scale from the other bends of space, so those are ruled out.
            priors |= {"scale": _GUESSED_SCALE} | dict.fromkeys(("stretch", "gradients", "shear", "bowl"), _RULED_OUT)
        return priors

    def differences_at(self, probes: Probes) -> Differences:
        return possible_differences(probes, self.priors, is_scale_guessed=self.is_scale_guessed)

    def are_used(self, probes: Probes, fixed_from_moving: Floats) -> Mask:
        """Return which probes lie in the regions that the user chose, which are placed on the user's fixed side."""
        if self.is_reversed:
            own, other, own_from_other = self.moving, self.fixed, np.linalg.inv(fixed_from_moving)
        else:
            own, other, own_from_other = self.fixed, self.moving, fixed_from_moving
        points_mm = probes.points_mm if self.is_reversed else move(fixed_from_moving, probes.points_mm)
        landmarks_mm = {name: move(own_from_other, at) for name, at in other.landmarks_mm.items()} | own.landmarks_mm
        places = Places(points_mm, probes.on_mean_head_mm if probes.face else None, landmarks_mm, own.local_from_scan)
        return places.are_used(self.request.include, self.request.exclude)


def ordered_pair(moving: Side, fixed: Side, request: Request, calibration: Calibration) -> Pair:
    """Probe the noisier side, since probes average noise. So swapping the two changes neither verdict nor bound."""
    if moving.noise_mm >= fixed.noise_mm:
        return Pair(moving, fixed, request, calibration, is_reversed=False)
    return Pair(fixed, moving, request, calibration, is_reversed=True)
