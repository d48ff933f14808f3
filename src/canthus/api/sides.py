"""Turn what the user gives for one side of a registration into a `Side`."""

from dataclasses import dataclass

from canthus.api.read import read
from canthus.api.search import Search, correction_of
from canthus.api.sources import FilePath, Source
from canthus.detection.face import Face
from canthus.detection.locate import locate_by_distance, locate_roughly
from canthus.detection.outer_skin import prepare_outer_skin
from canthus.detection.scale import KnownDistance, scale_with_landmarks
from canthus.errors import NoFaceError, UsageError
from canthus.landmarks import LandmarkSet
from canthus.model.loading import Bundle
from canthus.registration.clicked import clicked_side
from canthus.registration.side import Side, located_side
from canthus.scan import Scan
from canthus.units import Units, stated_mm_per_unit


def as_scan_or_face(source: Source | Face) -> Scan | Face:
    return source if isinstance(source, Face) else read(source)


def states_its_unit(source: Scan | Face) -> bool:
    """Whether it is a scan whose file fixes its unit, as a volume and a depth image do."""
    return isinstance(source, Scan) and source.mm_per_unit is not None


@dataclass(frozen=True)
class SideRequest:
    """One side of a registration as the user gave it."""

    role: str
    """"moving" or "fixed"."""
    source: Scan | Face
    units: Units = "auto"
    marks: LandmarkSet | None = None
    known_distance: KnownDistance | None = None
    face_number: int | None = None
    corrections: FilePath | None = None

    def __post_init__(self) -> None:
        if stated_mm_per_unit(self.units) and self.known_distance:
            raise UsageError(f"give the {self.role} scan either units or a known distance, not both")
        if self.marks and self.face_number:
            raise UsageError(f"the {self.role} landmarks already choose a face; leave its number out")

    def side(self, bundle: Bundle) -> Side:
        try:
            return self._clicked_side(self.marks, bundle) if self.marks else located_side(self._face(bundle))
        except NoFaceError as error:
            raise error.on_side(self.role) from None

    def _face(self, bundle: Bundle) -> Face:
        if isinstance(self.source, Face):
            if self.source.bundle.sha256 != bundle.sha256:
                raise UsageError(f"the {self.role} face was located with another model; pass that one as `model`")
            return self.source
        search = Search(bundle, self.units, face_number=self.face_number, known_distance=self.known_distance)
        if correction := correction_of(self.source, self.corrections, self.face_number):
            return search.corrected(self.source, correction)
        if self.known_distance or self.face_number:
            return search.automatic(self.source)
        return locate_roughly(self.source, self.units, bundle)

    def _clicked_side(self, marks: LandmarkSet, bundle: Bundle) -> Side:
        if isinstance(face := self.source, Face):
            scan, prepared = face.scan, face.prepared
            stated = stated_mm_per_unit(self.units)
            mm_per_unit, is_estimate = stated or face.mm_per_unit, face.scale_is_estimate and not stated
        else:
            scan, prepared = face, prepare_outer_skin(face)
            mm_per_unit, is_estimate = self._scale_with_landmarks(scan, marks, bundle)
        return clicked_side(scan, prepared, marks, mm_per_unit, bundle, scale_is_estimate=is_estimate)

    def _scale_with_landmarks(self, scan: Scan, marks: LandmarkSet, bundle: Bundle) -> tuple[float, bool]:
        """The millimetres per unit, and whether they are only an estimate."""
        own = marks.on(scan.frame())
        if known := self.known_distance:
            if known.names <= own.landmarks.keys() and not own.converted_to_mm:
                return known.mm_per_unit(own.landmarks, scan.name), False
            return locate_by_distance(scan, known, bundle).mm_per_unit, False
        if (mm_per_unit := scale_with_landmarks(scan, marks, self.units, bundle.face_model)) is None:
            raise UsageError(f"{scan.name}: the {self.role} landmarks do not show its unit; give its units")
        return mm_per_unit, self.units == "unknown"
