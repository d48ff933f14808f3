"""From a fit's own uncertainty to a radius that holds an anatomist's landmark 95 % of the time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from canthus.geometry.arrays import Floats, Mask


class FitSigns(NamedTuple):
    """The posterior sigma of each of L landmarks, and the signs that it is too hopeful."""

    sigma_mm: Floats
    observed: Mask
    misfit_mm: float
    """The model's misfit over the whole face."""
    noise_mm: float
    local_misfit_mm: Floats
    """Its misfit on the skin around each landmark."""
    size: float
    widest_mm: Floats | float = np.inf
    """How far out each can be at all."""

    @property
    def features(self) -> Floats:
        """(L, 6). Bundles of format 1 have slopes for the first four."""
        roughnesses = (np.log(mm + 0.1) for mm in (self.misfit_mm, self.noise_mm, self.local_misfit_mm))
        columns = np.broadcast_arrays(np.log(self.sigma_mm), ~self.observed, *roughnesses, np.log(self.size))
        return np.column_stack(columns)


class RadiusModel(Struct, frozen=True):
    """A quantile regression of the error's logarithm on validation heads, and what those cannot show."""

    intercepts: list[float]
    """One for each landmark."""
    slopes: list[float]
    """One for each of `FitSigns.features`."""
    definitions_mm: list[float] | None = None
    """For each landmark, the radius within which people's own placings of it fall, on an adult."""
    inferred_factor: float = 1.0
    """On an inferred landmark's radius: the face model guesses its own generator's heads better than other ones."""

    def radii95_mm(self, signs: FitSigns) -> Floats:
        radii_mm: Floats = np.hypot(self.of_fit_mm(signs), signs.size * np.array(self.definitions_mm or 0.0))
        return radii_mm

    def of_fit_mm(self, signs: FitSigns) -> Floats:
        """The radii about the landmarks as we define them, with no allowance for a person's placing."""
        radii_mm = np.exp(signs.features[:, : len(self.slopes)] @ self.slopes + self.intercepts)
        radii_mm *= np.where(signs.observed, 1, self.inferred_factor)
        capped_mm: Floats = np.minimum(radii_mm, signs.widest_mm)
        return capped_mm

    def like(self, numbers: Sequence[int]) -> "RadiusModel":
        """Return a model for other points, each of which behaves as the landmark of that number does."""
        definitions_mm = self.definitions_mm and [self.definitions_mm[number] for number in numbers]
        return replace(self, intercepts=[self.intercepts[number] for number in numbers], definitions_mm=definitions_mm)
