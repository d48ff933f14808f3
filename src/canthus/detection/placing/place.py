"""Give each landmark its final place, and say whether it was observed."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from canthus.detection.detect import Detection
from canthus.detection.placing.extremes import slides_to_extremes_mm
from canthus.detection.placing.features import features_show
from canthus.detection.placing.scanned_skin import ScannedSkin
from canthus.detection.placing.slits import slides_into_slits_mm
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.blend import Blend
from canthus.geometry.cloud import Cloud, is_near_any
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import dots, lengths
from canthus.landmarks import FIVE
from canthus.model.face_model import FaceModel
from canthus.model.radii import FitSigns
from canthus.system.cores import side_by_side

_NEIGHBOURHOOD_MM = 5.0  # the width of the Gaussian over which a landmark's misfit is taken
_POOR_MISFIT_MM = 1.3  # about one in a hundred bare, generated faces has more somewhere
_GOOD_MISFIT_MM, _MOST_MISFIT_MM = 0.8, 4.0
_LEAST_BLINK_MM, _WIDEST_IN_BLINKS = 6.0, 1.3
_FITTING_POINTS = 4.0  # added, so that a few stray points are no misfit


class Placed(NamedTuple):
    landmarks_mm: Floats
    signs: FitSigns
    corrections_mm: Floats | None = None
    """(L, 3): how far the user has moved each from there."""

    @property
    def fits_poorly(self) -> Mask:
        """(L,): observed on skin of a shape that the model does not know, where its radius may not hold."""
        return self.signs.observed & (self.signs.local_misfit_mm > _POOR_MISFIT_MM * self.signs.size)


def place_landmarks(model: FaceModel, detection: Detection, skin: ScannedSkin) -> Placed:
    """A landmark is observed if skin lies beside it and its feature shows. It is then moved onto the scan."""
    fit = detection.fit
    shows, skin = side_by_side(lambda: features_show(model, detection), partial(skin.near, fit.landmarks_mm))
    observed = detection.has_skin_at(fit.landmarks_mm) & shows
    landmarks_mm = fit.landmarks_mm + slides_to_extremes_mm(model, detection, observed)
    signs = signs_at(detection, model.landmarks, observed)
    # A crease fades out at the eye's corner, so there the model is the better guide for as long as it fits.
    is_fitted_corner = np.isin(model.landmark_names, FIVE[:2]) & (signs.local_misfit_mm < _GOOD_MISFIT_MM * fit.size)
    landmarks_mm += slides_into_slits_mm(model, fit, skin, observed & ~is_fitted_corner)
    landmarks_mm[observed] = skin.feet(landmarks_mm[observed], fit.noise_mm)
    return Placed(landmarks_mm, signs)


def signs_at(detection: Detection, points: Blend, observed: Mask) -> FitSigns:
    """Return the signs of uncertainty at any points of the face model."""
    fit = detection.fit
    blink_mm = fit.size * lengths(points.of(fit.model.basis[fit.model.lids_gesture].T))
    is_on_scanned_lid = (blink_mm > _LEAST_BLINK_MM * fit.size) & detection.has_skin_at(points.of(fit.vertices))
    sigma_mm, local_misfit_mm = side_by_side(
        lambda: fit.sigma_mm(points), lambda: _local_misfit_mm(detection, points.of(fit.vertices))
    )
    return FitSigns(
        sigma_mm=sigma_mm,
        observed=observed,
        misfit_mm=detection.misfit_mm,
        noise_mm=fit.noise_mm,
        local_misfit_mm=local_misfit_mm,
        size=fit.size,
        # A doubt whether the eyes are shut widens a lid's radius, but the lid is still within a blink of its place.
        widest_mm=np.where(is_on_scanned_lid, _WIDEST_IN_BLINKS * blink_mm, np.inf),
    )


def _local_misfit_mm(detection: Detection, places_mm: Floats) -> Floats:
    """(N,): how far the skin around each place lies from the fit, less the scanner's noise.

    It is measured from the scan to the model. The other way round, a cleft would pass for a hole.
    """
    fit, cloud = detection.fit, detection.cloud
    width_mm = _NEIGHBOURHOOD_MM * fit.size
    is_near = is_near_any(cloud.points, places_mm, 2.5 * width_mm)
    points_mm = cloud.points[is_near]
    nearest = Cloud(fit.vertices).nearest(points_mm)[1]
    heights_mm = dots(points_mm - fit.vertices[nearest], vertex_normals(fit.vertices, fit.model.triangles)[nearest])
    squares_mm2 = np.minimum(heights_mm**2, _MOST_MISFIT_MM**2) + fit.misfit_mm[nearest] ** 2 - fit.noise_mm**2
    weights = np.exp(cdist(places_mm, points_mm, "sqeuclidean") / (-2 * width_mm**2)) * cloud.skin[is_near]
    misfits_mm: Floats = np.sqrt(np.maximum(weights @ squares_mm2 / (weights.sum(axis=1) + _FITTING_POINTS), 0))
    return misfits_mm
