"""One face's measurements and asymmetry."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from canthus.analysis.asymmetry import Asymmetry, asymmetry_of
from canthus.analysis.definitions import Definition, read_definitions
from canthus.analysis.measure import Measurement, UncertainLandmarks, take
from canthus.analysis.norms import Norm, read_norms
from canthus.analysis.shape import FaceShape
from canthus.detection.face import Face
from canthus.errors import UsageError
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import procrustes, scaling
from canthus.landmarks import LandmarkSet
from canthus.model.face_model import FaceModel
from canthus.result import Result


@dataclass(frozen=True)
class Protocol:
    """What is measured, and what it is compared with."""

    definitions: Mapping[str, Definition]
    norms: Mapping[str, Norm] = field(default_factory=dict)

    @property
    def landmark_names(self) -> set[str]:
        """The landmarks that its measurements use."""
        return {name for definition in self.definitions.values() for name in definition.landmarks}

    @staticmethod
    def read(definition_files: Iterable[Path], norms_file: Path | None, landmarks: Iterable[str]) -> "Protocol":
        definitions = read_definitions(definition_files, set(landmarks))
        return Protocol(definitions, read_norms(norms_file, definitions) if norms_file else {})


@dataclass(frozen=True, eq=False, kw_only=True)
class Measured(Result):
    """One face's measurements and asymmetry. `measured[name]` gives a measurement."""

    scan: str
    measurements: dict[str, Measurement]
    """Each by its name."""
    asymmetry: Asymmetry | None
    """None for a scan that has only landmarks placed by hand."""
    notes: list[str]
    """What the user should know before relying on this result, in plain words."""
    scale_is_estimate: bool
    face: Face | None = field(default=None, repr=False)
    """The face that was measured. A batch keeps neither it nor its shape, to save memory."""
    shape: FaceShape | None = field(default=None, repr=False)

    def __getitem__(self, name: str) -> Measurement:
        return self.measurements[name]


def uncertain_landmarks(
    marks: LandmarkSet, shape: FaceShape | None, model: FaceModel, *, scale_is_estimate: bool
) -> UncertainLandmarks:
    """Level the scan's own landmarks. Those that lie where the model put them share its covariance."""
    if shape is None:
        level = marks.moved(_level_by_landmarks(marks, model)).landmarks
        return UncertainLandmarks(level, (), np.zeros((0, 0)), 1.0, scale_is_estimate)
    level = marks.moved(shape.level_from_scan).landmarks
    names = [
        name
        if name in level and level[name].radius95_mm and np.allclose(level[name].position, at_mm, atol=0.01)
        else ""
        for name, at_mm in zip(model.landmark_names, shape.vertices_mm, strict=False)
    ]
    return UncertainLandmarks(level, names, shape.covariance_mm2, shape.size, scale_is_estimate)


def _level_by_landmarks(marks: LandmarkSet, model: FaceModel) -> Floats:
    """Return a move that levels them enough to tell the profile's plane, which is all that a measurement needs."""
    means_mm = dict(zip(model.landmark_names, model.mean_landmarks, strict=True))
    ours, to_mm = marks.only(means_mm), scaling(marks.mm_per_unit or 1)
    try:
        return procrustes(ours.moved(to_mm).positions, np.array([means_mm[name] for name in ours.landmarks])) @ to_mm
    except UsageError:
        raise UsageError("with no face found, measuring needs three of our landmarks that are not in a line") from None


def measure_face(
    scan: str,
    marks: UncertainLandmarks,
    shape: FaceShape | None,
    model: FaceModel,
    protocol: Protocol,
    notes: list[str],
) -> Measured:
    measurements = {name: take(each, marks, protocol.norms.get(name)) for name, each in protocol.definitions.items()}
    if shape and (gestures := [gesture for gesture in shape.gestures if gesture != "shut eyes"]):
        notes = [*notes, f"The face shows {' and '.join(gestures)}, so the lower face's measurements are not at rest."]
    return Measured(
        scan=scan,
        measurements=measurements,
        asymmetry=asymmetry_of(shape, model.surface) if shape else None,
        notes=notes,
        scale_is_estimate=marks.scale_is_estimate,
    )
