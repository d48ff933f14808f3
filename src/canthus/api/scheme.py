"""`canthus.Scheme`"""

from collections.abc import Iterable
from pathlib import Path

from canthus.analysis.scheme import SchemePoints, averaged, points_of_template
from canthus.api.read import read
from canthus.api.search import Search
from canthus.api.sources import FilePath, Marks, Model, Source, as_bundle, as_marks, files_among
from canthus.detection.face import Face
from canthus.errors import UsageError
from canthus.system.threads import one_thread
from canthus.units import Units


class Scheme:
    """Your own landmarks, marked on one scan, for `locate` to carry to any other.

    Args:
        template: The marked scan, as for `locate`, or its `Face`.
        landmarks: A landmark file, or names and positions in the template's own coordinates.
        units: The template's, as for `locate`.
        corrections: As for `locate`, for the template.
        model: A bundle, or its folder. `locate` must be given the same.

    Raises:
        NoFaceError: The template holds no face.
        InputError: A point lies beyond the fitted surface. The message names it.

    Examples:
        >>> scheme = canthus.Scheme("template.ply", "template.mrk.json")
        >>> canthus.locate("face.ply", scheme=scheme).landmarks["left cheek"].observed
        True
    """

    points: SchemePoints
    input_files: tuple[Path, ...]

    def __init__(
        self,
        template: Source | Face,
        landmarks: Marks,
        units: Units = "auto",
        *,
        corrections: FilePath | None = None,
        model: Model = None,
    ) -> None:
        if not (marks := as_marks(landmarks)).landmarks:
            raise UsageError("a scheme needs at least one landmark")
        with one_thread():
            face = (
                template
                if isinstance(template, Face)
                else Search(as_bundle(model), units).face(read(template), corrections)
            )
            self.points = points_of_template(face, marks)
        self.input_files = files_among(face, marks)

    @classmethod
    def average(cls, schemes: Iterable["Scheme"]) -> "Scheme":
        """Return the mean of several marked templates' schemes, which evens out each one's slips."""
        mean, schemes = cls.__new__(cls), list(schemes)
        mean.points = averaged([scheme.points for scheme in schemes])
        mean.input_files = tuple(file for scheme in schemes for file in scheme.input_files)
        return mean

    @property
    def names(self) -> tuple[str, ...]:
        """The names of its landmarks, in order."""
        return self.points.names

    def __repr__(self) -> str:
        return repr(self.points)
