"""The next step that would most likely help a registration that is refused."""

import numpy as np

from canthus.geometry.arrays import Floats, Mask
from canthus.registration.fitted import Fitted
from canthus.registration.regions import in_named_region

# Those that hold a pose and tell people apart, the most useful first.
_WORTH_SCANNING = ("nose", "forehead", "right-temple", "left-temple", "right-cheek", "left-cheek")
_WORTH_EXCLUDING = ("scalp", "forehead", "eyes", "nose", "jaw", "ears", *_WORTH_SCANNING[2:])
_PLAIN_MISFIT_MM = 0.5
_ENOUGH_SHARE = 0.4  # of a region's area on the mean face

_OF_A_SCANNER = "One scan is distorted. Check its scanner's calibration, or scan again from nearer."
_BY_SIGN = {
    "moved nose": "The nose does not move with the rest of the face. Exclude any mask, or the nose if it has changed.",
    "outer layer": "One scan lies outside the other all over. Scan bare skin, with no mask or drape on it.",
    **dict.fromkeys(("leaning on the scale", "leaning on a warp", "bowl"), _OF_A_SCANNER),
    "shear": "One scan is sheared. Check a CT for a tilted gantry that was not corrected, and a camera's intrinsics.",
    "leaning on an expression": "The expression differs. Scan the face at rest, or give --exclude lower.",
    "leaning on a swelling": "The soft tissue has changed. Scan in the other's posture, or give --exclude cheeks.",
}


def to_narrow_the_bound(fitted: Fitted, parts_mm2: dict[str, float]) -> str:
    """Answer the sign that adds most to the bound."""
    widest = max(parts_mm2, key=parts_mm2.__getitem__)
    # The fine shape may fail to show one person because it differs, or because too little of it was scanned.
    if widest in ("unlike shape", "unexplained shape") and fitted.shape_rms_mm > _PLAIN_MISFIT_MM:
        return _leave_out_misfit(fitted)
    return _BY_SIGN.get(widest) or more_skin(fitted)


def more_skin(fitted: Fitted) -> str:
    """Name the most useful region that the overlap lacks."""
    probes = fitted.probes
    if probes.face is None:
        return "Let both scans show more of the same curved surface."
    model = probes.face.model
    for region in _WORTH_SCANNING:
        shown_mm2 = probes.area_mm2 * fitted.alignment.overlap[_in(region, fitted)].sum() / probes.face.size**2
        if shown_mm2 < _ENOUGH_SHARE * model.vertex_area_mm2[in_named_region(region, model.mean)].sum():
            return f"Let both scans show the {_in_words(region)} bare, and do not exclude it."
    return "Scan from nearer, for less noise" + ("." if probes.has_scalp else ", or scan a bare scalp too.")


def _leave_out_misfit(fitted: Fitted) -> str:
    squares_mm2: Floats = fitted.weights * fitted.alignment.heights_mm**2
    if fitted.probes.face is None:
        return "The surfaces differ. Exclude whatever is not the same in both."
    worst = max(_WORTH_EXCLUDING, key=lambda region: np.sum(squares_mm2[_in(region, fitted)]))
    return f"The scans differ most at the {_in_words(worst)}; if that is covered or changed, give --exclude {worst}."


def _in(region: str, fitted: Fitted) -> Mask:
    return in_named_region(region, fitted.probes.on_mean_head_mm)


def _in_words(region: str) -> str:
    return region.replace("-", " ")
