"""The MRI's side of a co-registration."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from canthus.detection.face import Face
from canthus.detection.prepare import Prepared
from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import dots, lengths
from canthus.scan import Scan

_CRANIUM_DEPTH_MM = 70.0  # below the top of the head
_CENTRE_DEPTH_MM = 90.0


@dataclass(frozen=True, eq=False)
class MriHead:
    scan: Scan
    prepared: Prepared
    mri_from_scan: Floats
    surface: Cloud
    """In MRI coordinates, as all else here."""
    fiducials_mm: Floats | None
    face: Face | None

    @cached_property
    def centre_mm(self) -> Floats:
        """The rough middle of the brain. An MRI is near enough upright to find it from the top of the head."""
        points = self.surface.points
        top_mm = np.quantile(points[:, 2], 0.999)
        cranium = points[points[:, 2] > top_mm - _CRANIUM_DEPTH_MM]
        return np.array([*np.quantile(cranium[:, :2], [0.01, 0.99], axis=0).mean(axis=0), top_mm - _CENTRE_DEPTH_MM])

    def under(self, points_mm: Floats) -> tuple[Floats, Floats]:
        """Each point's height above the skin, and the outward normal there."""
        gaps_mm, nearest = self.surface.nearest(points_mm)
        feet_mm = self.surface.points[nearest]
        normals = self.surface.normals_at(feet_mm)
        normals = normals * np.copysign(1, dots(normals, feet_mm - self.centre_mm))[:, None]
        heights_mm = dots(points_mm - feet_mm, normals)
        # Past the edge of the skin, the plane of its last point says nothing.
        is_past_edge = lengths(points_mm - feet_mm - heights_mm[:, None] * normals) > 3 * self.surface.spacing
        return np.where(is_past_edge, np.copysign(gaps_mm, heights_mm), heights_mm), normals

    def heights_mm(self, points_mm: Floats) -> Floats:
        return self.under(points_mm)[0]
