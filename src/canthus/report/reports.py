"""The report of each kind of result, as a page or as a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image

from canthus.detection.face import Face
from canthus.detection.prepare import prepare
from canthus.errors import NoFaceError
from canthus.geometry.rigid import move
from canthus.registration.meg.result import Coregistration
from canthus.registration.result import Registration
from canthus.report.layers import View
from canthus.report.page import page
from canthus.report.picture import picture
from canthus.report.provenance import Provenance
from canthus.report.results import (
    coregistration_figures,
    face_summary,
    landmark_figures,
    landmark_rows,
    numbered,
    registration_figures,
    request_figures,
)
from canthus.report.sections import Overlay, sections_picture
from canthus.report.views import coregistration_view, face_view, faceless_view, registration_views
from canthus.scan import NoHeadError, Scan


@dataclass(frozen=True, kw_only=True)
class Report:
    title: str
    verdict: str
    is_good: bool
    notes: list[str] = field(default_factory=list)
    figures: list[tuple[str, str]] = field(default_factory=list)
    """Named figures, which a picture shows too."""
    tables: list[list[tuple[str, ...]]] = field(default_factory=list)
    """Each begins with its header."""
    pictures_tables: bool = False
    """Whether the tables are the result, so that a picture must show them too."""
    views: list[View] = field(default_factory=list)
    pictures: dict[str, Image.Image] = field(default_factory=dict)

    def as_bytes(self, suffix: str, provenance: Provenance, *, is_3d: bool = True) -> bytes:
        if suffix == ".png":
            return picture(
                title=self.title,
                verdict=self.verdict,
                is_good=self.is_good,
                lines=[*self.notes, *(f"{name}: {value}" for name, value in self.figures)],
                views=self.views,
                pictures=self.pictures,
                tables=self.tables if self.pictures_tables else [],
                provenance=provenance,
            )
        return page(
            title=self.title,
            verdict=self.verdict,
            is_good=self.is_good,
            notes=self.notes,
            figures=self.figures,
            tables=self.tables,
            views=self.views,
            pictures=self.pictures,
            provenance=provenance,
            is_3d=is_3d,
        )


def skin_summary(scan: Scan) -> str:
    if scan.skin_level is None:
        return "The skin was traced where the background's noise ends."
    return f"The skin was traced at the grey level {scan.skin_level:.4g}."


def _outlines(*scans: Scan) -> dict[str, Image.Image]:
    """Return the sections of each scan that is a volume, by their captions."""
    return {f"{scan.name}: {skin_summary(scan)}": sections_picture(scan.sections) for scan in scans if scan.sections}


def _registered_outlines(result: Registration) -> dict[str, Image.Image]:
    """Return the sections of each side that is a volume, with the other side and the targets on them."""
    targets, pictures = np.reshape(list(result.targets.values()), (-1, 3)), {}
    for role, side, other, own_from_other in (
        ("Moving", result.moving, result.fixed, np.linalg.inv(result.matrix)),
        ("Fixed", result.fixed, result.moving, result.matrix),
    ):
        if side.scan.sections:
            prepared = other.prepared or prepare(other.scan)
            overlay = Overlay(
                prepared.surface_in(own_from_other, other.mm_per_unit),
                targets if role == "Fixed" else move(own_from_other, targets),
            )
            caption = f"{role}, {side.scan.name}: {skin_summary(side.scan)} It is amber, and the other scan is blue."
            caption += " Green crosses are the targets, projected onto each slice." if len(targets) else ""
            pictures[caption] = sections_picture(side.scan.sections, overlay)
    return pictures


def scan_report(scan: Scan) -> Report:
    verdict = "Outer skin" if scan.sections else scan.summary
    return Report(title=scan.name, verdict=verdict, is_good=True, views=[faceless_view(scan)], pictures=_outlines(scan))


def face_report(face: Face, names: Sequence[str] = ()) -> Report:
    marks = face.landmark_set.only(names or face.landmarks)
    return Report(
        title=face.scan.name,
        verdict=face_summary(face),
        is_good=not face.notes,
        notes=face.notes,
        figures=landmark_figures(marks),
        tables=[numbered(landmark_rows(marks))],
        views=[face_view(face, names)],
        pictures=_outlines(face.scan),
    )


def no_face_report(name: str, scan: Scan | None, error: NoFaceError) -> Report:
    """A volume in which no head shows gives no scan."""
    report = Report(title=name, verdict="No face found", is_good=False, notes=[str(error)])
    if scan:
        figures = [("Points read", str(len(scan.points)))]
        return replace(report, figures=figures, views=[faceless_view(scan)], pictures=_outlines(scan))
    if isinstance(error, NoHeadError):
        return replace(report, pictures={"What was read": sections_picture(error.sections)})
    return report


def registration_report(result: Registration) -> Report:
    return Report(
        title=f"{result.moving.scan.name} registered to {result.fixed.scan.name}",
        verdict="Trusted" if result.trusted else "Not trusted",
        is_good=result.trusted,
        notes=[*result.reasons, *result.notes],
        figures=[*registration_figures(result), *request_figures(result.request)],
        views=registration_views(result),
        pictures=_registered_outlines(result),
    )


def coregistration_report(result: Coregistration) -> Report:
    return Report(
        title=f"{result.digitisation.name} co-registered to {result.head.scan.name}",
        verdict="Trusted" if result.trusted else "Not trusted",
        is_good=result.trusted,
        notes=[*result.reasons, *result.notes],
        figures=[*coregistration_figures(result), *request_figures(result.request)],
        views=[coregistration_view(result)],
        pictures=_outlines(result.head.scan),
    )
