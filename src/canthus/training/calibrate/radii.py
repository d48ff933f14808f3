"""Fit the landmarks' 95 % radii to their errors on validation heads."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linprog

from canthus.geometry.arrays import Floats
from canthus.landmarks import mirror_name, without_side
from canthus.model.radii import RadiusModel

COVERAGE = 0.95
# Two raters differ by up to about 1 mm along each axis (Li and others, Aesthetic Plastic Surgery, 2022). So each has a
# standard deviation of 0.85 mm, and a 95 % radius on a surface of 2.1 mm. We allow more where nothing marks the place.
_SHARP_MM, _VAGUE_MM = 2.1, 3.5
_VAGUE_LANDMARKS = ("glabella", "soft_tissue_nasion", "pogonion", "gnathion", "menton", "preauricular")
_INFERRED_FACTOR = 1.15  # what it takes to hold 95 % on half-lost MakeHuman heads, which the face model never saw


def calibrate_radii(errors_mm: Floats, features: Floats, names: Sequence[str]) -> RadiusModel:
    """Quantile regression over (scans, L) errors and their (scans, L, F) features. Mirror twins share an intercept."""
    kinds = np.unique([min(name, mirror_name(name)) for name in names], return_inverse=True)[1]
    one_hot = np.broadcast_to(np.eye(kinds.max() + 1)[kinds], (*errors_mm.shape, kinds.max() + 1))
    design = np.concatenate([features, one_hot], axis=2).reshape(errors_mm.size, -1)
    # The dual of the pinball loss's linear programme: its multipliers are the coefficients.
    programme = linprog(
        -np.log(errors_mm.ravel()), A_eq=design.T, b_eq=np.zeros(design.shape[1]), bounds=(COVERAGE - 1, COVERAGE)
    )
    slopes, intercepts = np.split(-programme["eqlin"].marginals, [features.shape[2]])
    definitions_mm = [_VAGUE_MM if without_side(name) in _VAGUE_LANDMARKS else _SHARP_MM for name in names]
    return RadiusModel(intercepts[kinds].tolist(), slopes.tolist(), definitions_mm, _INFERRED_FACTOR)
