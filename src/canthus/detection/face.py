"""The result of locating a face."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from canthus.detection.detect import Detection
from canthus.detection.experts.fusion import gate_is_open, residual_mask
from canthus.detection.fitting.skin import SkinCloud
from canthus.detection.image_doubts import image_doubts
from canthus.detection.placing.place import Placed, place_landmarks
from canthus.detection.placing.scanned_skin import ScannedSkin
from canthus.detection.placing.surface import FittedSurface, lay_surface
from canthus.detection.prepare import Prepared
from canthus.detection.scale import TRAINED_SIZES
from canthus.detection.symmetry import symmetry_plane
from canthus.errors import UsageError
from canthus.frames import Frame
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import lengths, move
from canthus.landmarks import FIVE, Landmark, LandmarkSet
from canthus.model.face_model import FaceModel
from canthus.model.loading import Bundle
from canthus.result import Result
from canthus.scan import Scan
from canthus.units import MM_PER_UNIT

# Photogrammetry's arbitrary units are often of these sizes.
_UNCOMMON_UNITS = {MM_PER_UNIT["cm"]: "centimetres", MM_PER_UNIT["in"]: "inches"}


@dataclass(frozen=True, eq=False)
class Experts:
    """The paper's method, step by step. Positions are (5, 3), in the scan's own coordinates."""

    clean: Floats
    occlusion: Floats
    fused: Floats
    visibility: Floats
    sigma: Floats
    """The gate's scale proxy. It is not a distance."""
    gate_open: bool
    """True when the scene was judged complete, and the Clean expert's answer taken."""
    blended: Mask
    """With the gate shut, the landmarks that took a share of the Clean expert's answer."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Face(Result):
    """One face of a scan. Its upright frame is in millimetres: x to the subject's left, y up and z forward."""

    scan: Scan
    landmarks: dict[str, Landmark]
    """Each by its name, or by Farkas's abbreviation."""
    mm_per_unit: float
    """The scan's unit, as it was stated or found."""
    scale_is_estimate: bool
    """True for a scan in no known unit, whose face was taken to be of mean adult size."""
    is_unit_guessed: bool
    """True when nothing but the face's size told the unit."""
    method: str
    faces_in_scan: int
    """How many faces the scan holds."""
    is_chosen: bool
    """True when the user picked this face by its number."""
    scan_from_upright: Floats
    """(4, 4), from the upright frame to the scan's own coordinates."""
    detection: Detection = field(repr=False)
    placed: Placed | None = field(repr=False)
    """None from a registration, which needs no fine landmarks."""
    prepared: Prepared = field(repr=False)
    bundle: Bundle = field(repr=False)
    replaced_landmarks: dict[str, Landmark] = field(default_factory=dict)
    """Ours, of those that a person has moved or marked as missing."""
    scheme_names: tuple[str, ...] = ()
    """Those of its landmarks that a scheme carried here."""
    correction_name: str | None = None
    """The file in the folder of corrections that was used, if any."""
    correction_warnings: tuple[str, ...] = ()

    @property
    def landmark_names(self) -> list[str]:
        """Every landmark's, with any that a person has marked as missing."""
        ours = [name for name in self.model.landmark_names if name in self.landmarks or name in self.replaced_landmarks]
        return list(dict.fromkeys([*ours, *self.landmarks, *self.replaced_landmarks]))

    @property
    def upright_from_scan(self) -> Floats:
        return np.linalg.inv(self.scan_from_upright)

    @property
    def model(self) -> FaceModel:
        return self.bundle.face_model

    @property
    def size(self) -> float:
        """The face's size, relative to the mean adult's."""
        return self.detection.fit.size

    @property
    def skin_cloud(self) -> SkinCloud:
        """The scan around the face, upright, with the probability that each point is bare skin."""
        return self.detection.cloud

    @property
    def vertices_mm(self) -> Floats:
        """The fitted model's vertices, upright."""
        return self.detection.fit.vertices

    @property
    def fitted_landmarks_mm(self) -> Floats:
        """The fitted model's landmarks, upright, before any is moved onto the scan."""
        return self.detection.fit.landmarks_mm

    @property
    def upright_from_model(self) -> Floats:
        return self.detection.fit.cloud_from_model

    @property
    def landmark_sigma_mm(self) -> Floats:
        """The fit's own estimate of each landmark's root-mean-square error."""
        return self.detection.fit.landmark_sigma_mm

    @property
    def expression(self) -> Floats:
        """The fitted weights of the model's expressions."""
        return self.detection.fit.expression

    @property
    def outer_canthal_mm(self) -> float:
        """The distance between the outer canthi. It is about 90 in an adult, so a wrong unit shows at a glance."""
        right, left = ((self.replaced_landmarks | self.landmarks)[name].position for name in FIVE[:2])
        return float(lengths(left - right)) * self.mm_per_unit

    @property
    def frame(self) -> Frame:
        return self.scan.frame(self.mm_per_unit)

    @property
    def landmark_set(self) -> LandmarkSet:
        """The landmarks, with the scan's unit and space."""
        return replace(LandmarkSet.in_frame(self.landmarks, self.frame), input_files=self.input_files)

    @property
    def experts(self) -> Experts:
        """The steps of the paper's method."""
        if not self.detection.effort.asks_clean_expert:
            raise UsageError("a registration does not ask both experts; call canthus.locate for them")
        predictions, settings = self.detection.experts.predictions, self.bundle.manifest.fusion
        is_open = bool(gate_is_open(predictions, settings))
        clean, occlusion, fused = (
            move(self.scan_from_upright, points_mm)
            for points_mm in (predictions.clean_mm, predictions.occlusion_mm, self.detection.five_mm)
        )
        blended = residual_mask(predictions, settings) & (not is_open and settings.residual_share > 0)
        return Experts(clean, occlusion, fused, predictions.visibility, predictions.sigma, is_open, blended)

    @cached_property
    def symmetry_plane(self) -> Floats:
        """(4,): the midsagittal plane in the upright frame, as its normal to the subject's left and an offset."""
        return symmetry_plane(self.detection)

    @property
    def scanned_skin(self) -> ScannedSkin:
        return ScannedSkin(self.prepared.points_in(self.upright_from_scan), self.prepared.triangles)

    @cached_property
    def surface(self) -> FittedSurface:
        """The fitted mesh, in the scan's own coordinates."""
        skin = self.scanned_skin
        placed = self.placed or place_landmarks(self.model, self.detection, skin)
        upright = lay_surface(self.model, self.detection, placed, skin)
        return replace(upright, vertices=move(self.scan_from_upright, upright.vertices))

    @property
    def notes(self) -> list[str]:
        """What the user should know before relying on this result, in plain words."""
        return [*self.correction_notes, *self.doubts]

    @property
    def correction_notes(self) -> list[str]:
        return [f"Corrected by hand, as kept in {self.correction_name}."] if self.correction_name else []

    @property
    def image_doubts(self) -> list[str]:
        return image_doubts(self.scan, self.upright_from_scan)

    @property
    def doubts(self) -> list[str]:
        """The notes that call for a look by eye."""
        notes = list(self.correction_warnings)
        if self.scale_is_estimate:
            notes.append("The scale is an estimate from the mean adult face; give a known distance to fix it.")
        if self.is_unit_guessed and (unit := _UNCOMMON_UNITS.get(self.mm_per_unit)):
            notes.append(
                f"Its unit was taken to be {unit} by its size alone, but it may have no scale; "
                "give --units, or a known distance."
            )
        notes += self.image_doubts
        if self.faces_in_scan > 1:
            notes.append(f"The scan holds {self.faces_in_scan} faces; choose one by its number, the clearest being 1.")
        if sum((self.replaced_landmarks | self.landmarks)[name].observed for name in FIVE) < 3:
            notes.append("Of the outer eye corners, the nose tip and the two cheek folds, most were not scanned.")
        if not TRAINED_SIZES[0] < self.size < TRAINED_SIZES[1]:
            notes.append(
                f"The face is {self.size:.2f} times an adult's size, outside the trained range; check its unit."
            )
        fits_poorly = compress(self.model.landmark_names, self.placed.fits_poorly if self.placed else ())
        if poor := [name for name in fits_poorly if name not in self.replaced_landmarks]:
            notes.append(f"The face model fits poorly around {', '.join(poor)}; check by eye.")
        return notes

    def __repr__(self) -> str:
        width = max(map(len, self.landmarks))
        rows = [
            f"  {name:<{width}}  {np.array2string(mark.position, precision=4, suppress_small=True)}"
            + ("" if mark.observed else "  inferred")
            for name, mark in self.landmarks.items()
        ]
        heading = (
            f"{self.scan.name}: {self.mm_per_unit:.4g} mm a unit, outer canthi {self.outer_canthal_mm:.1f} mm apart"
        )
        return "\n".join([heading, *rows, *self.notes])
