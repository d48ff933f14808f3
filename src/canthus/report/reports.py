"""The report of each kind of result, as a page or as a picture."""

from dataclasses import dataclass

from canthus.detection.face import Face
from canthus.errors import NoFaceError
from canthus.registration.result import Registration
from canthus.report.page import page
from canthus.report.picture import picture
from canthus.report.results import face_summary, landmark_rows, registration_figures
from canthus.report.views import View, face_view, faceless_view, registration_views
from canthus.scan import Scan


@dataclass(frozen=True)
class Report:
    title: str
    verdict: str
    is_good: bool
    notes: list[str]
    table: list[tuple[str, ...]]
    views: list[View]

    def as_bytes(self, suffix: str) -> bytes:
        if suffix == ".png":
            return picture([self.title, self.verdict, *self.notes], self.views)
        return page(self.title, self.verdict, self.is_good, self.notes, self.table, self.views)


def face_report(face: Face) -> Report:
    return Report(
        face.scan.name, face_summary(face), not face.notes, face.notes, landmark_rows(face), [face_view(face)]
    )


def no_face_report(name: str, scan: Scan | None, error: NoFaceError) -> Report:
    """A volume in which no head shows gives no scan."""
    if scan is None:
        return Report(name, "No face found", False, [str(error)], [], [])
    return Report(
        name, "No face found", False, [str(error)], [("Points read", str(len(scan.points)))], [faceless_view(scan)]
    )


def registration_report(result: Registration) -> Report:
    return Report(
        f"{result.moving.scan.name} registered to {result.fixed.scan.name}",
        "Trusted" if result.trusted else "Not trusted",
        result.trusted,
        result.reasons,
        list(registration_figures(result)),
        registration_views(result),
    )
