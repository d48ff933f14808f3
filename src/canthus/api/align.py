"""`canthus.align`"""

from dataclasses import dataclass

from canthus.api.locate import locate
from canthus.api.sources import FilePath, Model, Source
from canthus.detection.anatomical import anatomical_from_scan
from canthus.detection.face import Face
from canthus.frames import Frame
from canthus.geometry.arrays import Floats
from canthus.io.transforms.transform import Transform
from canthus.landmarks import LandmarkSet
from canthus.result import Result
from canthus.scan import Scan
from canthus.units import Units


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Aligned(Result):
    """A face in the anatomical frame: millimetres from the nasion, x to the subject's left, y up and z forward."""

    face: Face
    """The face as it was located, in the scan's own coordinates."""
    matrix: Floats
    """(4, 4), from the scan's own coordinates to the anatomical frame."""

    @property
    def frame(self) -> Frame:
        return Frame(1.0)

    @property
    def transform(self) -> Transform:
        return Transform(self.matrix, self.face.frame, self.frame)

    @property
    def scan(self) -> Scan:
        """The whole scan, set upright."""
        return self.transform.of_scan(self.face.scan)

    @property
    def landmark_set(self) -> LandmarkSet:
        """The landmarks, set upright."""
        return self.transform.of_landmarks(self.face.landmark_set)

    @property
    def notes(self) -> list[str]:
        """What the user should know before relying on this result, in plain words."""
        return self.face.notes

    def __repr__(self) -> str:
        return "\n".join([f"{self.face.scan.name}, set upright", *self.notes])


def align(
    source: Source | Face,
    units: Units = "auto",
    *,
    face: int | None = None,
    known_distance: tuple[str, str, float] | None = None,
    corrections: FilePath | None = None,
    model: Model = None,
) -> Aligned:
    """Set a scan upright, with its plane of symmetry vertical and its Frankfort plane level.

    Args:
        source: Anything that `locate` takes, or a `Face` from it.
        units: As for `locate`.
        face: As for `locate`.
        known_distance: As for `locate`.
        corrections: As for `locate`.
        model: A bundle, or its folder.

    Returns:
        The (4, 4) move into the anatomical frame, with the scan and its landmarks in that frame.

    Raises:
        NoFaceError: The surface holds no face.

    Examples:
        >>> aligned = canthus.align("face.ply")
        >>> bool(np.allclose(aligned.landmark_set.landmarks["nasion"].position, 0))
        True
        >>> written = aligned.save("upright.ply", "upright.tfm")
    """
    found = (
        source
        if isinstance(source, Face)
        else locate(source, units, face=face, known_distance=known_distance, corrections=corrections, model=model)
    )
    return Aligned(
        face=found,
        matrix=anatomical_from_scan(found),
        input_files=found.input_files,
        weights_sha256=found.weights_sha256,
    )
