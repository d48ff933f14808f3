"""The result of a co-registration."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move
from canthus.io.digitisations.digitisation import FIDUCIALS, Digitisation
from canthus.registration.evidence import Evidence
from canthus.registration.judged import Judged
from canthus.registration.meg.digitised import MID_BRAIN_MM, DigitisedFit
from canthus.registration.meg.head import MriHead
from canthus.registration.request import Request
from canthus.registration.result import Registration
from canthus.system.extras import require_extra

if TYPE_CHECKING:
    import mne


@dataclass(frozen=True, eq=False)
class OpticalFit:
    """An optical scan's registration to the MRI, seen from the head frame and MRI coordinates."""

    registration: Registration
    head_from_moving: Floats
    mri_from_fixed: Floats

    @property
    def mri_from_head_mm(self) -> Floats:
        return self.mri_from_fixed @ self.registration.matrix @ np.linalg.inv(self.head_from_moving)

    @property
    def evidence(self) -> Evidence:
        return self.registration.evidence

    @property
    def objections(self) -> list[str]:
        return self.registration.objections

    @property
    def notes(self) -> list[str]:
        return self.registration.remarks

    def to_narrow_the_bound(self) -> str:
        return self.registration.to_narrow_the_bound()

    def error_bound95_mm(self, target_mm: Floats) -> float:
        return self.registration.error_bound95_mm(move(np.linalg.inv(self.mri_from_fixed), target_mm))


@dataclass(frozen=True, eq=False, repr=False)
class Coregistration(Judged):
    """Positions are millimetres of MRI coordinates, which are FreeSurfer's surface RAS."""

    default_tolerance_mm = 5.0

    digitisation: Digitisation
    head: MriHead
    fit: DigitisedFit | OpticalFit
    request: Request
    doubts: tuple[str, ...] = ()
    """Reasons against it that lie in the inputs."""

    @property
    def mri_from_head_mm(self) -> Floats:
        """(4, 4), from the recording's head frame."""
        return self.fit.mri_from_head_mm

    @property
    def trans(self) -> "mne.Transform":
        """The same for MNE, in metres."""
        with require_extra("meg", "MNE's transform"):
            from canthus.io.fif import as_trans

        return as_trans(self.mri_from_head_mm)

    @cached_property
    def objections(self) -> list[str]:
        return [*self.doubts, *self.fit.objections]

    @property
    def notes(self) -> list[str]:
        face = self.head.face
        return [*face.correction_notes, *face.image_doubts, *self.fit.notes] if face else self.fit.notes

    def to_narrow_the_bound(self) -> str:
        return self.fit.to_narrow_the_bound()

    @property
    def mid_head_bound95_mm(self) -> float:
        return self.error_bound95_mm(move(self.mri_from_head_mm, MID_BRAIN_MM))

    def error_bound95_mm(self, target: ArrayLike) -> float:
        return self.fit.error_bound95_mm(np.asarray(target, float))

    @property
    def fiducials_mm(self) -> Floats:
        """(3, 3): the MRI's left ear point, nasion and right ear point. If it has none, where the recording's fall."""
        if self.head.fiducials_mm is None:
            return move(self.mri_from_head_mm, self.digitisation.fiducials_mm)
        return self.head.fiducials_mm

    @property
    def fiducial_distances_mm(self) -> dict[str, float]:
        """How far each of the recording's fiducials lies from the MRI's. Empty if the MRI has none."""
        if self.head.fiducials_mm is None:
            return {}
        distances_mm = lengths(move(self.mri_from_head_mm, self.digitisation.fiducials_mm) - self.head.fiducials_mm)
        return dict(zip(FIDUCIALS, distances_mm.tolist(), strict=True))

    def __repr__(self) -> str:
        verdict = "trusted" if self.trusted else "NOT TRUSTED"
        return "\n".join(
            [f"Co-registration of {self.digitisation.name} to {self.head.scan.name}: {verdict}", *self.reasons]
        )
