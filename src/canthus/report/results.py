"""The fields of our JSON results."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import msgspec

from canthus.detection.face import Face
from canthus.io.documents import document_text
from canthus.io.frame_fields import frame_fields
from canthus.io.landmarks import native
from canthus.io.landmarks.naming import status
from canthus.io.transforms import KIND as TRANSFORM_KIND
from canthus.io.write import ply_bytes
from canthus.landmarks import FIVE, LandmarkSet
from canthus.registration.evidence import Evidence
from canthus.registration.judged import Judged
from canthus.registration.meg.result import Coregistration
from canthus.registration.request import Request
from canthus.registration.result import Registration
from canthus.registration.side import Side
from canthus.scan import Scan
from canthus.units import unit_name


class FaceDetails(msgspec.Struct, frozen=True, kw_only=True):
    """What a JSON result says of a face, beside its landmarks."""

    weights_sha256: str
    method: str
    scale_is_estimate: bool
    outer_canthal_mm: float
    faces_in_scan: int
    experts: dict[str, Any]


def face_details(face: Face) -> FaceDetails:
    experts = face.experts
    steps = {
        step: dict(zip(FIVE, getattr(experts, step).tolist(), strict=True))
        for step in ("clean", "occlusion", "fused", "visibility", "sigma", "blended")
    }
    return FaceDetails(
        weights_sha256=face.bundle.sha256,
        method=face.method,
        scale_is_estimate=face.scale_is_estimate,
        outer_canthal_mm=face.outer_canthal_mm,
        faces_in_scan=face.faces_in_scan,
        experts={"gate_open": experts.gate_open, **steps},
    )


def face_json(face: Face, names: Sequence[str] = ()) -> str:
    """Return the JSON of the named landmarks, or of all."""
    marks = face.landmark_set.only(names or face.landmarks)
    fields = {"scan": face.scan.name, "notes": face.notes} | native.fields_of(marks)
    return document_text(native.KIND, fields | msgspec.structs.asdict(face_details(face)))


def surface_ply(face: Face) -> bytes:
    surface = face.surface
    return ply_bytes(
        Scan(surface.vertices, surface.triangles, space=face.scan.space, shown_from_own=face.scan.shown_from_own),
        {"observed": surface.observed.astype("u1"), "mirror": surface.mirror_vertices.astype("<i4")},
    )


def _side_fields(side: Side) -> dict[str, Any]:
    return {
        "scan": side.scan.name,
        **frame_fields(side.frame),
        "landmarks_from": "canthus" if side.face else "user",
        "scale_is_estimate": side.scale_is_estimate,
        "outer_canthal_mm": side.face.outer_canthal_mm if side.face else None,
    }


def finite(figure: float | None) -> float | None:
    """JSON has no infinity, which is what a figure is when there is no overlap to measure it on."""
    return figure if figure is not None and math.isfinite(figure) else None


def _bound_fields(result: Judged) -> dict[str, Any]:
    bounds_mm = result.target_bounds95_mm
    return {
        "mid_head_bound95_mm": finite(result.mid_head_bound95_mm),
        "targets": [
            {"name": name, "position": position.tolist(), "bound95_mm": finite(bounds_mm[name])}
            for name, position in result.targets.items()
        ],
        "tolerance_mm": result.request.tolerance_mm,
        "same_person": result.same_person,
        "notes": result.notes,
    }


def _bound_figures(result: Judged) -> list[tuple[str, str]]:
    """A bound means nothing unless the fit itself is sound."""
    if result.objections:
        return []
    at_targets = [(f"95 % error bound at {name}", f"{mm:.2f} mm") for name, mm in result.target_bounds95_mm.items()]
    return [("95 % error bound, mid-head", f"{result.mid_head_bound95_mm:.2f} mm"), *at_targets]


def registration_json(result: Registration) -> str:
    fields = {
        "weights_sha256": result.weights_sha256,
        "matrix": result.matrix.tolist(),
        "trusted": result.trusted,
        "reasons": result.reasons,
        "moving": _side_fields(result.moving),
        "fixed": _side_fields(result.fixed),
        "include": list(result.request.include),
        "exclude": list(result.request.exclude),
        "evidence": {name: finite(figure) for name, figure in asdict(result.evidence).items()},
    }
    return document_text(TRANSFORM_KIND, fields | _bound_fields(result))


def _evidence_figures(evidence: Evidence) -> list[tuple[str, str]]:
    scalp = f"; {evidence.scalp_mm2 / 100:.0f} cm2 of it scalp" if evidence.scalp_mm2 else ""
    figures = [
        ("Residual", f"{evidence.rms_mm:.2f} mm, or {evidence.shape_rms_mm:.2f} mm with noise averaged out"),
        (
            "Overlap",
            f"{evidence.overlap_mm2 / 100:.0f} cm2, {evidence.overlap_share:.0%} of the noisier scan's face{scalp}",
        ),
        ("Skin offset, fixed outside moving", f"{evidence.skin_offset_mm:+.2f} mm"),
        ("Scale, fixed to moving", f"{evidence.scale:.3f}"),
    ]
    if evidence.covered_mm2:
        figures.append(("Left out as a covering", f"{evidence.covered_mm2 / 100:.0f} cm2"))
    if evidence.landmark_rms_mm is not None:
        figures.append(("Landmark agreement", f"{evidence.landmark_rms_mm:.1f} mm"))
    return figures


def registration_figures(result: Registration) -> list[tuple[str, str]]:
    """The main figures, worded for a person."""
    sides = (("moving", result.moving.face), ("fixed", result.fixed.face))
    canthi = [(f"Outer canthi, {role}", f"{face.outer_canthal_mm:.1f} mm") for role, face in sides if face]
    return [*_evidence_figures(result.evidence), *_bound_figures(result), *canthi]


def coregistration_json(result: Coregistration) -> str:
    fields = {
        "weights_sha256": result.weights_sha256,
        "recording": result.digitisation.name,
        "head": result.head.scan.name,
        "mri_from_head_mm": result.mri_from_head_mm.tolist(),
        "trusted": result.trusted,
        "reasons": result.reasons,
        "evidence": {name: finite(figure) for name, figure in asdict(result.fit.evidence).items()},
        "fiducial_distances_mm": result.fiducial_distances_mm,
    }
    return document_text("canthus-coregistration", fields | _bound_fields(result))


def coregistration_figures(result: Coregistration) -> list[tuple[str, str]]:
    evidence = result.fit.evidence
    if isinstance(evidence, Evidence):
        figures = _evidence_figures(evidence)
    else:
        figures = [
            ("Points", str(evidence.points)),
            ("Median distance to the scalp", f"{evidence.median_distance_mm:.1f} mm"),
            ("Points stand off the scalp by", f"{evidence.standoff_mm:+.1f} mm"),
            ("Scale, MRI to recording", f"{evidence.scale:.3f}"),
        ]
    if distances_mm := result.fiducial_distances_mm:
        listed = ", ".join(f"{distance_mm:.1f}" for distance_mm in distances_mm.values())
        figures.append(("Left ear, nasion, right ear from the MRI's", f"{listed} mm"))
    return figures + _bound_figures(result)


def face_summary(face: Face) -> str:
    unit = unit_name(face.mm_per_unit) + (" (an estimate)" if face.scale_is_estimate else "")
    return f"Unit: {unit}. Outer canthi: {face.outer_canthal_mm:.1f} mm apart."


def request_figures(request: Request) -> list[tuple[str, str]]:
    """What the user asked of a registration."""
    figures = {
        "Regions used": ", ".join(request.include),
        "Regions left out": ", ".join(request.exclude),
        "Tolerance": f"{request.tolerance_mm:g} mm" if request.tolerance_mm else "",
        "Identity": "vouched for, and not judged" if request.same_person else "",
    }
    return [(name, value) for name, value in figures.items() if value]


def landmark_figures(marks: LandmarkSet) -> list[tuple[str, str]]:
    observed = [mark for mark in marks.landmarks.values() if mark.observed]
    figures = [("Landmarks", f"{len(observed)} observed, {len(marks.landmarks) - len(observed)} inferred")]
    if radii_mm := [mark.radius95_mm for mark in observed if mark.radius95_mm]:
        figures.append(("95 % radius of those observed", f"{min(radii_mm):.1f} to {max(radii_mm):.1f} mm"))
    return figures


def landmark_rows(marks: LandmarkSet) -> list[tuple[str, ...]]:
    """A header, then each landmark to about a hundredth of a millimetre."""
    places = max(2 + round(math.log10(marks.mm_per_unit or 1)), 0)
    rows = [
        (
            name,
            *(f"{value:.{places}f}" for value in mark.position),
            status(mark),
            f"{mark.radius95_mm:.1f}" if mark.radius95_mm else "",
        )
        for name, mark in marks.landmarks.items()
    ]
    return [("landmark", "x", "y", "z", "status", "radius95_mm"), *rows]


def numbered(table: Sequence[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Number the table's rows as the markers in a picture are."""
    header, *rows = table
    return [header, *((f"{number}. {name}", *cells) for number, (name, *cells) in enumerate(rows, 1))]
