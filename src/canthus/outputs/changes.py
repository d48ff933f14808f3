"""The writers of a face's measurements, and of its change."""

from dataclasses import replace
from typing import Any

from canthus.analysis.change import REPORTED_REGIONS, Change
from canthus.analysis.measured import Measured
from canthus.detection.face import Face
from canthus.errors import UsageError
from canthus.io.documents import document_text
from canthus.outputs.faces import textured
from canthus.outputs.output import Output
from canthus.report import changes, measurements
from canthus.report.maps import SurfaceMap
from canthus.report.views import face_view


def measured_csv(measured: Measured, _: Output) -> str:
    return measurements.measured_csv(measured)


def measured_json(measured: Measured, _: Output) -> str:
    fields = {"weights_sha256": measured.weights_sha256} | measurements.measured_fields(measured)
    return document_text(measurements.KIND, fields)


def measured_report(measured: Measured, output: Output) -> bytes:
    face, asymmetry_map = _with_asymmetry_map(measured, output)
    report = measurements.measured_report(measured, face_view(textured(face)), asymmetry_map)
    return report.as_bytes(output.ending, output.provenance)


def asymmetry_mesh(measured: Measured, output: Output) -> bytes:
    face, asymmetry_map = _with_asymmetry_map(measured, output)
    return asymmetry_map.mesh_bytes(output.ending, face.scan, "asymmetry_mm")


def _with_asymmetry_map(measured: Measured, output: Output) -> tuple[Face, SurfaceMap]:
    face, shape, asymmetry = measured.face, measured.shape, measured.asymmetry
    if not (face and shape and asymmetry):
        raise UsageError(f"{measured.scan}: a batch keeps no scan to draw; save the batch, or measure this scan alone")
    return face, SurfaceMap(shape, face.model.surface.triangles, asymmetry.heights_mm, output.choices.range_mm)


def change_csv(change: Change, output: Output) -> str:
    return changes.change_csv([_fields(change, output)])


def change_json(change: Change, output: Output) -> str:
    return document_text(changes.KIND, _fields(change, output))


def change_report(change: Change, output: Output) -> bytes:
    choices = output.choices
    report = changes.change_report(_as_forced(change, output), choices.regions or REPORTED_REGIONS, choices.range_mm)
    return report.as_bytes(output.ending, output.provenance)


def change_mesh(change: Change, output: Output) -> bytes:
    change_map = changes.change_map(change, output.choices.range_mm)
    return change_map.mesh_bytes(output.ending, change.before.scan, "change_mm")


def _fields(change: Change, output: Output) -> dict[str, Any]:
    return changes.change_fields(_as_forced(change, output), output.choices.regions or REPORTED_REGIONS)


def _as_forced(change: Change, output: Output) -> Change:
    return replace(change, is_forced=True) if output.choices.force and not change.is_usable else change
