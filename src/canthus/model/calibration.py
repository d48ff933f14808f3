"""The numbers that say how far a bundle's answers can be believed. `training/calibrate` fits every one of them."""

from collections.abc import Mapping

from msgspec import Struct

from canthus.model.settings import Positive

Signs = Mapping[str, float]
"""Named measures of one case, which a fitted model weighs."""


class Logistic(Struct, frozen=True):
    """A logistic regression on named signs."""

    intercept: float
    slopes: dict[str, float]

    def log_odds(self, signs: Signs) -> float:
        return self.intercept + sum(self.slopes.get(name, 0.0) * value for name, value in signs.items())


class Acceptance(Struct, frozen=True):
    """When a candidate of the finder's is a face. Its support is about the number of patches that agree on its pose."""

    is_face: Logistic
    negligible_support: float
    """Cloth and furniture reach this by chance, and hardly a face has less."""
    convincing_support: float
    """Nine faces in ten reach this. It is asked where a search has many chances to go wrong."""
    sure_support: float
    """Three faces in four reach this, and nothing else does, at any scale."""


class BoundModel(Struct, frozen=True):
    """The factors of each sign that widens a registration's bound, in the formula of `registration/bound.py`."""

    of_own_radius: dict[str, float]
    added_mm2: dict[str, float]


class VerdictLimits(Struct, frozen=True):
    same_person: Logistic
    least_same_person_log_odds: float
    """No look-alike reaches this."""
    other_person_log_odds: float
    """Two scans of one person hardly ever fall below this."""
    mirrored_log_odds: float
    """Hardly a rightly handed scan reaches this. Within this of 0, the handedness does not show."""
    most_scale_error: float
    most_skin_offset_mm: float
    most_landmark_excess: float


class Calibration(Struct, frozen=True):
    acceptance: Acceptance
    prior_sigmas_mm: dict[str, dict[str, Positive]]
    """By the kinds of two scans, and then by the family of differences between them."""
    least_edge_score: float
    """A step in the heights between two scans must score this to be the edge of a covering."""
    bare_scalp: Logistic
    bound: BoundModel
    verdict: VerdictLimits
