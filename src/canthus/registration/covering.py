"""Find a covering that passed for skin, by the step at its edge.

A tight drape or a moulded mask has the face's own shape, and can outvote the bare skin. No difference of one face makes
a sharp step along a line, or all round a window. So each such edge is tried as one more unknown of the fit.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import move
from canthus.registration.fitted import Fitted
from canthus.registration.probes import Probes

# On a mean adult, upright, and seen from the front. None covers the nose, which is then taken for the skin.
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_LINE_NORMALS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)
_LINE_DISTANCES_MM = np.arange(20, 71, 5, dtype=np.float32)
_HALF_WIDTHS_MM, _HALF_HEIGHTS_MM, _MIDDLES_MM = np.array(
    [
        (half_width, half_height, middle)
        for half_width in (36, 45, 55, 66)
        for half_height in (32, 41, 52, 64)
        for middle in range(-40, 41, 10)
        if abs(middle) < half_height - 12
    ],
    np.float32,
).T
_EDGE_WIDTH_MM = 6.0
_STEP_SIGMA_MM = 3.0
_LEAST_STEP_MM = 1.0
_KERNEL_WIDTH_MM, _UNEXPLAINED_SHAPE_MM = 6.0, 0.25  # wide, since the fit took the covering's edge for outliers


class Edge(NamedTuple):
    score: float
    """The step's height over its standard error."""
    is_covered: Mask
    """Which probes lie beyond it, or on it."""


NO_EDGE = Edge(0.0, np.zeros(0, bool))


def likeliest_edge(fitted: Fitted, *, either_may_be_covered: bool) -> Edge:
    """Return the edge whose step is surest, with the pose and every difference integrated out."""
    probes, alignment = fitted.probes, fitted.alignment
    beyond_mm = _beyond_edges_mm(probes)
    roots = fitted.lenient_root_weights(_KERNEL_WIDTH_MM, _UNEXPLAINED_SHAPE_MM, np.sqrt(probes.rigidity))[:, None]
    steps = np.clip(beyond_mm / _EDGE_WIDTH_MM + 0.5, 0, 1) * roots
    jacobian, heights = alignment.jacobian * roots, fitted.whole_heights_mm[:, None] * roots
    root = np.linalg.cholesky(jacobian.T @ jacobian + alignment.prior_information).astype(np.float32)
    of_steps, of_heights = (
        solve_triangular(root, jacobian.T @ columns, lower=True, check_finite=False) for columns in (steps, heights)
    )
    precisions = np.square(steps).sum(axis=0) - np.square(of_steps).sum(axis=0) + _STEP_SIGMA_MM**-2
    steps_mm = (heights.T @ steps - of_heights.T @ of_steps)[0] / precisions
    # A height is of the fixed surface above the probe, so a covering on the probes' side makes it negative.
    thicknesses_mm = np.abs(steps_mm) if either_may_be_covered else steps_mm if probes.is_imaged else -steps_mm
    scores = np.where(thicknesses_mm > _LEAST_STEP_MM, thicknesses_mm * np.sqrt(precisions), 0)
    return Edge(float(scores.max()), beyond_mm[:, scores.argmax()] > -_EDGE_WIDTH_MM / 2)


def _beyond_edges_mm(probes: Probes) -> Floats:
    """Return (N, edges): how far each probe lies on the covered side of each line, and outside each window."""
    assert probes.face
    places_mm = (move(probes.upright_from_moving, probes.points_mm)[:, :2] / probes.face.size).astype(np.float32)
    of_lines_mm = ((places_mm @ _LINE_NORMALS)[:, :, None] - _LINE_DISTANCES_MM).reshape(len(places_mm), -1)
    radii = np.sqrt(
        (places_mm[:, :1] / _HALF_WIDTHS_MM) ** 2 + ((places_mm[:, 1:] - _MIDDLES_MM) / _HALF_HEIGHTS_MM) ** 2
    )
    return np.hstack([of_lines_mm, (radii - 1) * np.minimum(_HALF_WIDTHS_MM, _HALF_HEIGHTS_MM)])
