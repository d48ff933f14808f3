"""The linear system that each step of a Gauss-Newton fit solves.

A fit builds one from each part of its cost, adds them, and solves for the change in its unknowns. A residual is the
target less the present value. Where a pose is among the unknowns, its twist comes first.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve, lapack

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import cross

TWIST, WEIGHTS = slice(0, 6), slice(6, None)
"""The order of the unknowns: a rotation vector and a translation, and then any others."""


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """The system `information @ change = rhs` in K unknowns."""

    information: Floats
    """(K, K): J^T W J."""
    rhs: Floats
    """(K,): J^T W r."""

    @staticmethod
    def of_residuals(jacobian: Floats, residuals: Floats, root_weights: Floats | None = None) -> "NormalEquations":
        """Return those of N residuals with this (N, K) Jacobian, whose precision they keep."""
        if root_weights is not None:
            jacobian, residuals = jacobian * root_weights[:, None], residuals * root_weights
        return NormalEquations(jacobian.T @ jacobian, residuals.astype(jacobian.dtype) @ jacobian)

    @staticmethod
    def of_prior(sigmas: Floats, departures: Floats) -> "NormalEquations":
        """Return those of independent Gaussian priors, from whose means the unknowns now lie so far."""
        precisions = sigmas**-2.0
        return NormalEquations(np.diag(precisions), -precisions * departures)

    def __add__(self, other: "NormalEquations") -> "NormalEquations":
        """Add two parts of one cost. A part with fewer unknowns has the first ones."""
        fewer, more = sorted((self, other), key=lambda part: len(part.rhs))
        precision, shared = np.result_type(self.information, other.information), slice(len(fewer.rhs))
        information, rhs = more.information.astype(precision), more.rhs.astype(np.result_type(self.rhs, other.rhs))
        information[shared, shared] += fewer.information
        rhs[shared] += fewer.rhs
        return NormalEquations(information, rhs)

    @cached_property
    def root(self) -> Floats:
        """The lower Cholesky factor of the information."""
        return np.linalg.cholesky(self.information)

    @cached_property
    def inverse_root(self) -> Floats:
        inverse: Floats = lapack.dtrtri(self.root.T)[0].T
        return inverse

    @property
    def covariance(self) -> Floats:
        return self.inverse_root.T @ self.inverse_root

    @property
    def variances(self) -> Floats:
        """The diagonal of the covariance, which is much cheaper than all of it."""
        variances: Floats = np.einsum("ij,ij->j", self.inverse_root, self.inverse_root)
        return variances

    def solve(self) -> Floats:
        return cho_solve((self.root.T, False), self.rhs, check_finite=False)


def point_jacobian(points: Floats, modes: Floats | None = None) -> Floats:
    """Return (3 N, 6 + K): how N points move with a twist, and with each of their (K, N, 3) modes."""
    points = points.reshape(-1, 3)
    by_rotation, by_translation = cross(np.eye(3)[:, None], points).reshape(3, -1), np.tile(np.eye(3), len(points))
    by_modes = [] if modes is None else [modes.reshape(len(modes), -1)]
    return np.vstack([by_rotation, by_translation, *by_modes]).T


def landmark_term(points: Floats, targets: Floats, sigmas: Floats, modes: Floats | None = None) -> NormalEquations:
    """Return the equations that draw (N, 3) points to their targets, each of which is known to within its sigma."""
    return NormalEquations.of_residuals(point_jacobian(points, modes), (targets - points).ravel(), 1 / sigmas.repeat(3))
