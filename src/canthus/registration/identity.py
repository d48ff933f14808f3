"""Whether two fitted faces are of one person."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from canthus.detection.face import Face
from canthus.geometry.arrays import Floats

# Set on generated validation pairs.
_MODES = 120  # the finer ones hold more of a scanner's faults than of a person
_TRUST = 0.1  # each scan has errors that its fit cannot see, so its likelihood is raised to this power


def same_person_log_odds(first: Face, second: Face) -> float:
    """The logarithm of the Bayes factor for one identity behind both scans, against two.

    The prior on the identity weights a is N(0, I). Taking it out of a fit's Gaussian posterior leaves that scan's
    likelihood, exp(pull . a - a . gain a / 2). One identity means one integral over the product of both likelihoods.
    """
    gains, pulls = [], []
    for face in (first, second):
        mean, precision = face.identity_posterior(_MODES)
        gains.append(_TRUST * (precision - np.eye(len(mean))))
        pulls.append(_TRUST * precision @ mean)
    as_one = _log_marginal(gains[0] + gains[1], pulls[0] + pulls[1])
    return as_one - sum(map(_log_marginal, gains, pulls))


def _log_marginal(gain: Floats, pull: Floats) -> float:
    """The logarithm of a likelihood's integral over the prior."""
    root, is_lower = cho_factor(gain + np.eye(len(gain)))
    return float(pull @ cho_solve((root, is_lower), pull) / 2 - np.log(np.diag(root)).sum())
