"""What the calibration keeps of a registered pair. It covers both answers to "is the scalp bare?"."""

from msgspec import Struct

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move
from canthus.model.calibration import Calibration, Logistic, Signs
from canthus.registration.bound import own_radius95_mm, widening_signs
from canthus.registration.fitted import Fitted
from canthus.registration.fitting import fit_pair
from canthus.registration.identity import identity_signs
from canthus.registration.pair import Pair, ordered_pair
from canthus.registration.verdict import LEAST_OVERLAP_MM2
from canthus.training.calibrate.couples import Case, Relation

_OVER_THE_SCALP = {"hair", "cap", "tight drape", "moulded mask", "damaged view"}


class Reading(Struct):
    """The errors of one fit, and the signs that it showed."""

    errors_mm: list[float]
    """At each target, beginning with the middle of the head."""
    own_radii_mm: list[float]
    widening_signs: dict[str, float]
    identity_signs: dict[str, float]
    scale: float
    skin_offset_mm: float
    landmark_excess: float


class Record(Struct):
    relation: Relation
    kinds: str
    families: set[str]
    face: Reading
    with_scalp: Reading | None
    scalp_signs: dict[str, float] | None
    mirror_log_odds: float | None

    def kept(self, bare_scalp: Logistic) -> Reading:
        """Return the fit that a registration would give."""
        is_kept = self.with_scalp and self.scalp_signs and bare_scalp.log_odds(self.scalp_signs) > 0
        return self.with_scalp if self.with_scalp and is_kept else self.face


def is_scalp_bare(families: set[str]) -> bool:
    return not families & _OVER_THE_SCALP


def pair_of(case: Case, calibration: Calibration) -> Pair:
    return ordered_pair(case.moving.side, case.fixed.side, case.request, calibration)


def target_errors_mm(case: Case, pair: Pair, fitted: Fitted) -> tuple[Floats, Floats]:
    """Return the true targets in the frame of the fit's fixed side, and the (T, 3) errors that the fit leaves there."""
    moving, fixed = (case.fixed, case.moving) if pair.is_reversed else (case.moving, case.fixed)
    targets_mm = move(fixed.side.local_from_scan, fixed.capture.targets)
    moved_mm = move(fitted.alignment.fixed_from_moving @ moving.side.local_from_scan, moving.capture.targets)
    return targets_mm, moved_mm - targets_mm


def record_of(case: Case, calibration: Calibration) -> Record | None:
    """Return None for a pair that overlaps too little to be judged at all."""
    pair = pair_of(case, calibration)
    face, mirrored, with_scalp = fit_pair(pair)
    if face.fitted.overlap_mm2 < LEAST_OVERLAP_MM2:
        return None

    def reading_of(fitted: Fitted) -> Reading:
        targets_mm, errors_mm = target_errors_mm(case, pair, fitted)
        of_identity = identity_signs(fitted)
        return Reading(
            errors_mm=lengths(errors_mm).tolist(),
            own_radii_mm=[own_radius95_mm(fitted, target_mm) for target_mm in targets_mm],
            widening_signs=_plain(widening_signs(fitted, of_identity, pair.image_count)),
            identity_signs=_plain(of_identity or {}),
            scale=fitted.scale,
            skin_offset_mm=fitted.mean_weight_mm("offset"),
            landmark_excess=fitted.landmark_excess,
        )

    return Record(
        relation=case.relation,
        kinds=pair.kinds,
        families=set(map(str, case.families)),
        face=reading_of(face.fitted),
        with_scalp=reading_of(with_scalp.fitted) if with_scalp else None,
        scalp_signs=_plain(with_scalp.signs) if with_scalp else None,
        mirror_log_odds=mirrored.log_odds if mirrored else None,
    )


def _plain(signs: Signs) -> dict[str, float]:
    return {name: float(value) for name, value in signs.items()}
