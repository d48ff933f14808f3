"""Why a scan shows no face. A cause is named only when the scan gives evidence of it."""

import numpy as np

from canthus.detection.face import Face
from canthus.detection.prepare import Prepared
from canthus.detection.scale import best_scale
from canthus.detection.search import support_at
from canthus.geometry.planes import beyond
from canthus.geometry.rigid import lengths, move
from canthus.landmarks import CLASSIC
from canthus.model.loading import Bundle
from canthus.scan import Scan
from canthus.units import unit_name

DEFACED = "it may have been defaced or skull-stripped"

_USUAL_DEPTH_STEPS_MM = (0.25, 0.2, 0.125, 0.1, 10.0, 1000.0)  # of RealSense cameras, TUM's data, and plain units
_CAMERA_RANGE_MM = (120.0, 900.0)  # at which a depth camera resolves a face
_HEAD_RADII_MM = (55.0, 250.0)  # `Prepared.radius`, from a brain alone to a head with its shoulders
_HEAD_SIZE_RATIO = 1.4  # a face that shows within this factor of the stated scale says nothing against it
_FEATURES = [name for name in CLASSIC if "preauricular" not in name]
_PRESENT_WITHIN_MM = 4.0
_MOST_ERASED_LANDMARKS = 4
_FEWEST_PRESENT_LANDMARKS = 2
_FACE_RADIUS_MM, _FEWEST_SAMPLES = 60.0, 20
_LEAST_BLURRED_HAZE = 0.35  # beyond the scalp's; a Gaussian blur of about 4 mm gives this


def likely_cause(scan: Scan, prepared: Prepared, mm_per_unit: float | None, bundle: Bundle) -> str | None:
    """Return the likely reason that no face was found, or None. `mm_per_unit` is None if all were searched."""
    if mm_per_unit is None:
        return None
    if mm_per_unit != scan.mm_per_unit:
        stated = f", though the file's is {unit_name(scan.mm_per_unit)}" if scan.mm_per_unit else ""
        return f"its unit was taken to be {unit_name(mm_per_unit)}{stated}"
    if scan.assumed_depth_step_mm:
        return _wrong_depth_step(scan, scan.assumed_depth_step_mm, prepared, bundle)
    if scan.field_of_view is not None:
        return _wrong_voxels_or_defaced(prepared, bundle)
    return None


def _wrong_depth_step(scan: Scan, assumed_mm: float, prepared: Prepared, bundle: Bundle) -> str | None:
    """A usual depth step at which a face shows, if the nearest things lie at a range that no camera works at."""
    nearest_mm, (least_mm, most_mm) = np.quantile(scan.points[:, 2], 0.02), _CAMERA_RANGE_MM
    if least_mm < nearest_mm < most_mm:
        return None
    factors = {step_mm: step_mm / assumed_mm for step_mm in (*_USUAL_DEPTH_STEPS_MM, 1.0)}
    supports = (support_at(prepared, f, bundle) for f in factors.values() if least_mm < nearest_mm * f < most_mm)
    if not any(support > bundle.calibration.acceptance.sure_support for support in supports):
        return None
    return f"one shows if a step of depth is not the {assumed_mm:g} mm that was assumed; give --depth-scale"


def _wrong_voxels_or_defaced(prepared: Prepared, bundle: Bundle) -> str:
    factor = best_scale(prepared, bundle)
    if factor and not 1 / _HEAD_SIZE_RATIO < factor < _HEAD_SIZE_RATIO:
        return f"one shows at about {factor:.2g} times its size, so its voxel size or unit is wrong; give --units"
    if _HEAD_RADII_MM[0] < prepared.radius < _HEAD_RADII_MM[1]:
        return f"if the volume is of a head, {DEFACED}"
    return f"what it shows is about {2 * prepared.radius:.0f} mm across, which is not the size of a head"


def is_erased(face: Face) -> bool:
    """Whether features that lie inside a volume's field of view are missing, or only a forehead is left.

    Nothing hides skin from a CT or MRI, so what is missing there was removed.
    """
    if (planes := face.scan.field_of_view) is None:
        return False
    is_feature = np.isin(face.model.landmark_names, _FEATURES)
    features_mm = face.fitted_landmarks_mm[is_feature]
    is_imaged = ~beyond(planes, move(face.scan_from_upright, features_mm), _PRESENT_WITHIN_MM)
    is_present = face.skin_cloud.nearest(features_mm)[0] < _PRESENT_WITHIN_MM
    # The model can be bent onto a cut or a brain. Where the finder had its doubts too, a poor fit is no feature.
    is_doubted = face.placed is not None and face.detection.support < face.bundle.calibration.acceptance.sure_support
    if face.placed and is_doubted:
        is_present &= ~face.placed.fits_poorly[is_feature]
    erased, present = np.count_nonzero(is_imaged & ~is_present), np.count_nonzero(is_imaged & is_present)
    is_mostly_erased = is_doubted and erased > present
    return bool(erased > _MOST_ERASED_LANDMARKS or present < _FEWEST_PRESENT_LANDMARKS or is_mostly_erased)


def is_blurred(face: Face) -> bool:
    """Whether a volume's skin fades into the air over the face, and not over the rest of the head."""
    if (tracing := face.scan.tracing) is None:
        return False
    on_face = lengths(move(face.upright_from_scan, tracing.samples)) < _FACE_RADIUS_MM * face.size
    if min(on_face.sum(), (~on_face).sum()) < _FEWEST_SAMPLES:
        return False
    return bool(np.median(tracing.haze[on_face]) - np.median(tracing.haze[~on_face]) > _LEAST_BLURRED_HAZE)
