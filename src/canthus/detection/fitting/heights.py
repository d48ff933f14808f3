"""How high the scanned skin lies above a mesh's vertices."""

import numpy as np

from canthus.detection.fitting.skin import SkinCloud
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import lengths

_RIVAL_MM = 0.8


def skin_heights(
    cloud: SkinCloud, vertices: Floats, normals: Floats, among: Mask | slice = slice(None)
) -> tuple[Floats, Floats]:
    """The scan's height along each normal, and the chance that it is skin lying over that vertex: for those `among`."""
    contact = cloud.contact(vertices[among])
    heights_mm, cover = contact.heights(normals[among])
    # A vertex over a hole can face skin at its rim, but other vertices then lie nearer to that skin.
    distances_mm = lengths(contact.offsets)
    doubtful = np.flatnonzero((cover > 0.01) & (distances_mm > _RIVAL_MM))
    rivals_mm = Cloud(vertices).nearest((vertices[among] + contact.offsets)[doubtful])[0]
    cover[doubtful] *= np.exp(-(((distances_mm[doubtful] - rivals_mm) / _RIVAL_MM) ** 2))
    return heights_mm, cover * cloud.skin[contact.nearest]
