"""One fit of a pair, on the face or on the whole head, and the measures that are taken of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.normal_equations import WEIGHTS
from canthus.geometry.rigid import lengths, move
from canthus.geometry.robust import geman_mcclure
from canthus.landmarks import MID_HEAD_MM
from canthus.registration.anchors import Anchors
from canthus.registration.differences import HEAD_RADIUS_MM, Differences
from canthus.registration.icp import Alignment, probe_variance_mm2
from canthus.registration.probes import OFF_FACE, Probes
from canthus.registration.residuals import CONFLICT_MM, shared_rms_mm

_CONFLICT_NOISES = 2.0  # added to `CONFLICT_MM`
_KERNEL_WIDTH_IN_NOISES = 3.0
_TINY_WEIGHT = 1e-12  # keeps an average defined when nothing overlaps


@dataclass(frozen=True, eq=False)
class Fitted:
    probes: Probes
    differences: Differences
    anchors: Anchors
    alignment: Alignment
    covered_mm2: float = 0.0
    """The area that passed for skin and overlapped, but was left out as a covering."""

    @property
    def covered_share(self) -> float:
        return self.covered_mm2 / (self.covered_mm2 + self.overlap_mm2 + _TINY_WEIGHT)

    @cached_property
    def weights(self) -> Floats:
        """Each probe's weight as evidence. Only what is surely skin on both sides speaks, hence the cube."""
        weights: Floats = self.alignment.overlap**3 * self.probes.rigidity + _TINY_WEIGHT
        return weights

    @property
    def on_face(self) -> Mask:
        on_face: Mask = self.probes.vertices != OFF_FACE
        return on_face

    @property
    def mid_head_mm(self) -> Floats:
        """The point 70 mm behind the face, or with no face amid the landmarks, in the fixed side's local frame."""
        fixed_from_upright = self.alignment.fixed_from_moving @ np.linalg.inv(self.probes.upright_from_moving)
        return move(fixed_from_upright, MID_HEAD_MM if self.probes.face else np.zeros(3))

    @property
    def overlap_mm2(self) -> float:
        return float(self.alignment.overlap.sum() * self.probes.area_mm2)

    @cached_property
    def shape_rms_mm(self) -> float:
        """The residual with noise averaged out."""
        alignment = self.alignment
        return shared_rms_mm(self.probes.points_mm, alignment.match.normals, alignment.heights_mm, self.weights)

    @cached_property
    def in_conflict(self) -> Mask:
        """Which probes lie well out in one or the other scan's free space."""
        in_conflict: Mask = np.abs(self.alignment.heights_mm) > CONFLICT_MM + _CONFLICT_NOISES * self.alignment.noise_mm
        return in_conflict

    @property
    def rms_mm(self) -> float:
        """The residual outside the conflict, noise included."""
        weights = np.where(self.in_conflict, _TINY_WEIGHT, self.weights)
        return float(np.sqrt(np.average(self.alignment.heights_mm**2, weights=weights)))

    @cached_property
    def landmark_misses_mm(self) -> Floats:
        return lengths(move(self.alignment.fixed_from_moving, self.anchors.moving_mm) - self.anchors.fixed_mm)

    @property
    def landmark_excess(self) -> float:
        """The root-mean-square of those misses, in units of the landmarks' own uncertainty."""
        return float(np.sqrt(np.mean((self.landmark_misses_mm / self.anchors.sigmas_mm) ** 2)))

    @property
    def scale(self) -> float:
        """The factor on the moving side that fits best."""
        return 1 + (self.mean_weight_mm("scale") + self.mean_weight_mm("stretch")) / HEAD_RADIUS_MM

    def mean_weight_mm(self, family: str) -> float:
        columns = self.differences.families.get(family)
        return float(self.alignment.estimate.weights[columns].mean()) if columns else 0.0

    @cached_property
    def whole_heights_mm(self) -> Floats:
        """The heights between the two scans as they lie, with no difference allowed for."""
        alignment = self.alignment
        explained_mm = alignment.jacobian[:, WEIGHTS] @ alignment.estimate.weights.astype(np.float32)
        return np.asarray(alignment.heights_mm + explained_mm, np.float32)

    def lenient_root_weights(self, kernel_width_mm: float, shape_mm: float, rigidity: Floats) -> Floats:
        """Return weights for a test to which a difference of shape is the evidence, and so is not an outlier.

        They take the unexplained shape to be `shape_mm`, whatever the fit found.
        """
        alignment = self.alignment
        width_mm = np.hypot(kernel_width_mm, _KERNEL_WIDTH_IN_NOISES * alignment.noise_mm)
        trust = alignment.overlap * rigidity * geman_mcclure(alignment.heights_mm, width_mm)
        return np.asarray(np.sqrt(trust / probe_variance_mm2(self.probes, alignment.noise_mm, shape_mm)), np.float32)

    def heights_of_mm(self, *families: str) -> Floats:
        """Return the part of each probe's height that these families explain."""
        weights = self.differences.only(self.alignment.estimate.weights, *families)
        heights_mm: Floats = self.alignment.jacobian[:, WEIGHTS] @ weights.astype(np.float32)
        return heights_mm

    @cached_property
    def seen_mm(self) -> dict[str, float]:
        """The root-mean-square of the heights that each family explains, over the overlap."""
        jacobian, weights = self.alignment.jacobian[:, WEIGHTS], self.alignment.estimate.weights.astype(np.float32)
        overlaps = self.alignment.overlap**3 + _TINY_WEIGHT
        return dict.fromkeys(self.differences.priors, 0.0) | {
            name: float(np.sqrt(np.average((jacobian[:, columns] @ weights[columns]) ** 2, weights=overlaps)))
            for name, columns in self.differences.families.items()
        }
