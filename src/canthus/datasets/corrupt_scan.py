"""Apply a corruption to a user's scan, in its own coordinates."""

from dataclasses import replace

import numpy as np

from canthus.datasets.corruptions import corrupt, pattern_named
from canthus.detection.face import Face
from canthus.geometry.arrays import Floats
from canthus.geometry.mesh import triangles_among
from canthus.geometry.rigid import lengths, move, scaling
from canthus.landmarks import FIVE, upright_from_five
from canthus.scan import Scan
from canthus.synthetic.scanners.cameras import FACE_RADIUS_MM


def corrupt_scan(
    scan: Scan, face: Face | None, pattern: str, share: float, seed: int, *, face_only: bool = False
) -> tuple[Scan, int]:
    """The corrupted scan, and the number of points of which `share` was taken. Triangles go with their vertices.

    `face` may be None for a pattern that needs none.
    """
    upright_from_scan: Floats = np.eye(4)
    five = np.zeros((5, 3))
    if face:
        five = np.array([face.landmarks[name].position for name in FIVE])
        upright_from_scan = upright_from_five(five * face.mm_per_unit) @ scaling(face.mm_per_unit)
    usable = np.flatnonzero(np.isfinite(scan.points).all(axis=1))
    if face and face_only:
        radius_mm = FACE_RADIUS_MM * face.size
        usable = usable[lengths(move(upright_from_scan, scan.points[usable])) < radius_mm]
    upright_mm, five_mm = (move(upright_from_scan, points) for points in (scan.points[usable], five))
    result = corrupt(upright_mm, five_mm, pattern, share, np.random.default_rng(seed))
    kept = usable[result.kept]
    is_distorted = pattern_named(pattern).distort is not None
    points = move(np.linalg.inv(upright_from_scan), result.points_mm) if is_distorted else scan.points[kept]
    triangles = scan.triangles
    if triangles is not None:
        triangles = triangles_among(triangles, np.isin(np.arange(len(scan.points)), kept))
        triangles = triangles if len(triangles) else None
    colours = None if scan.colours is None else scan.colours[kept]
    return replace(scan, points=points, triangles=triangles, colours=colours), len(usable)
