"""What a face shows to be amiss with the CT or MRI that it was found in."""

import numpy as np

from canthus.frames import lps_flip
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move, normalised
from canthus.scan import Scan

_LEAST_UPWARD, _LEAST_FORWARD = 0.3, -0.3  # cosines; no neck tilts that far, but a head may lie turned to one side
_FACE_RADIUS_MM = 70.0
_LEAST_COVERING_POINTS = 100


def image_doubts(scan: Scan, upright_from_scan: Floats) -> list[str]:
    if scan.tracing is None:
        return []
    doubts = []
    _, up, forward = normalised((upright_from_scan @ lps_flip(scan.space))[:3, :3])
    if up[2] < _LEAST_UPWARD or -forward[1] < _LEAST_FORWARD:
        doubts.append(
            "The head does not lie as the header's orientation says, so left and right may be swapped; check them."
        )
    reaches_mm = lengths(move(upright_from_scan, scan.tracing.covering))
    if np.count_nonzero(reaches_mm < _FACE_RADIUS_MM) > _LEAST_COVERING_POINTS:
        doubts.append(
            "A mask over the face was removed. Where it touched the skin, it may remain; check with canthus skin."
        )
    return doubts
