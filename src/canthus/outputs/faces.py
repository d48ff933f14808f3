"""The writers of scans, landmarks and located faces."""

from dataclasses import replace
from pathlib import Path

from canthus.api.apply import Specimens
from canthus.api.mri_head import fiducials_file
from canthus.detection.face import Face
from canthus.io.landmarks import landmark_text
from canthus.io.landmarks.tps import column_order
from canthus.io.textures import with_texture
from canthus.io.write_textured import scan_files
from canthus.landmark_names import chosen_names
from canthus.landmarks import LandmarkSet
from canthus.outputs.output import Output
from canthus.report import reports, results
from canthus.scan import Scan

_WITHOUT_COLOUR = (".stl", ".npy")


def scan(surface: Scan, output: Output) -> dict[Path, bytes]:
    surface = surface if output.ending in _WITHOUT_COLOUR else with_texture(surface)
    return scan_files(surface, output.path, output.ending)


def scan_report(surface: Scan, output: Output) -> bytes:
    return reports.scan_report(with_texture(surface)).as_bytes(output.ending, output.provenance)


def landmarks(marks: LandmarkSet, output: Output) -> str:
    specimen = marks.input_files[0].name if marks.input_files else output.path.stem
    return landmarks_text(marks, specimen, chosen_names(output.choices.landmarks, list(marks.landmarks)), output)


def landmarks_text(marks: LandmarkSet, specimen: str, names: list[str], output: Output) -> str:
    return landmark_text(marks, output.ending, specimen, names=names, include_inferred=output.choices.tps_inferred)


def specimens(moved: Specimens, output: Output) -> bytes | str:
    """Another `.tps` keeps every specimen, with its curves and its comments."""
    is_whole = output.ending == ".tps" and not output.choices.landmarks
    return moved.tps_bytes() if is_whole else landmarks(moved.landmark_set, output)


def face_json(face: Face, output: Output) -> str:
    return results.face_json(face, _chosen(face, output))


def face_landmarks(face: Face, output: Output) -> str:
    names = _chosen(face, output)
    if output.ending == ".tps":  # a missing point keeps its row
        names = names or list(column_order(face.landmark_names))
    return landmarks_text(face.landmark_set, face.scan.name, names, output)


def face_fiducials(face: Face, _: Output) -> bytes:
    return fiducials_file(face)


def face_surface(face: Face, _: Output) -> bytes:
    return results.surface_ply(face)


def face_report(face: Face, output: Output) -> bytes:
    return reports.face_report(textured(face), _chosen(face, output)).as_bytes(output.ending, output.provenance)


def textured(face: Face) -> Face:
    return replace(face, scan=with_texture(face.scan))


def _chosen(face: Face, output: Output) -> list[str]:
    return chosen_names(output.choices.landmarks or face.scheme_names, face.landmark_names)
