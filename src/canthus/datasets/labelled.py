"""Read one labelled scan, check that its labels fit it, and set it upright."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from canthus.datasets.protocol import whole_face
from canthus.detection.locate import locate_in
from canthus.detection.prepare import prepare
from canthus.detection.scale import unit_by_landmarks
from canthus.errors import InputError
from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.mesh import triangles_among
from canthus.geometry.rigid import lengths, move, procrustes, scaling
from canthus.io.landmarks import read_landmarks
from canthus.io.read import read
from canthus.landmarks import FIVE, Landmark, LandmarkSet, upright_from_five
from canthus.model.loading import load_bundle
from canthus.scan import Scan
from canthus.synthetic.people.scanned import ScannedFace

_REACH_MM = 220.0
_FARTHEST_OFF_SURFACE_MM = 5.0
_MOST_UNUSUAL_MM = 20.0
_FEWEST_FACE_POINTS = 2000


@dataclass(frozen=True)
class LabelledFile:
    subject: str
    scan: Path
    labels: Path | Mapping[str, int]
    """A landmark file, or vertex numbers."""


@dataclass(frozen=True, eq=False)
class LabelledScan:
    """All that is known of a scan without reading it again. Positions are in its upright frame."""

    entry: LabelledFile
    upright_from_scan: Floats
    five_mm: Floats
    """The user's where they gave them, and otherwise the shipped bundle's."""
    labels_mm: dict[str, Floats]
    """The user's alone."""
    vertex_count: int
    surface_sha256: str

    def face(self, scan: Scan | None = None) -> ScannedFace:
        prepared = prepare(scan or read(self.entry.scan))
        points_mm = prepared.points_in(self.upright_from_scan)
        is_near, triangles = lengths(points_mm) < _REACH_MM, prepared.triangles
        if triangles is not None:
            triangles = triangles_among(triangles, is_near).astype(np.int32)
        return ScannedFace(points_mm[is_near].astype(np.float32), triangles, self.five_mm)


def _marks(entry: LabelledFile, scan: Scan) -> LandmarkSet:
    if isinstance(entry.labels, Path):
        return read_landmarks(entry.labels).on(scan.frame())
    if max(entry.labels.values()) >= len(scan.points):
        raise InputError(f"{entry.scan}: has {len(scan.points)} vertices, so no number {max(entry.labels.values())}")
    return LandmarkSet({name: Landmark(scan.points[vertex], True) for name, vertex in entry.labels.items()})


def _five_and_unit(scan: Scan, marks: LandmarkSet, needs_five: bool) -> tuple[Floats, float]:
    """Return the five landmarks in the scan's own coordinates, and its unit."""
    if absent := [name for name in FIVE if name not in marks.landmarks]:
        if needs_five:
            raise InputError(f"{scan.name}: the study needs the paper's five landmarks, and it lacks {absent[0]}")
        face = locate_in(scan, "auto", load_bundle())
        found, mm_per_unit = face.landmarks, face.mm_per_unit
    elif unit := scan.mm_per_unit or unit_by_landmarks(scan, marks, load_bundle().face_model):
        found, mm_per_unit = {}, unit
    else:
        raise InputError(f"{scan.name}: its landmarks are not the size of a face in mm, cm, m or inches")
    known = found | marks.on(scan.frame(mm_per_unit)).landmarks
    return np.array([known[name].position for name in FIVE]), mm_per_unit


def _check(labelled: LabelledScan, face: ScannedFace) -> None:
    name, typical_mm = labelled.entry.scan, load_bundle().face_model.mean_landmarks[:5] * face.size
    if lengths(move(procrustes(face.five, typical_mm), face.five) - typical_mm).max() > _MOST_UNUSUAL_MM * face.size:
        raise InputError(f"{name}: its five landmarks are not arranged as a face's; left and right are the subject's")
    has_surface = len(face.vertices) >= _FEWEST_FACE_POINTS if face.triangles is None else len(face.triangles) > 0
    has_surface &= bool(lengths(face.vertices).min(initial=np.inf) < _MOST_UNUSUAL_MM * 3)
    skin_mm = whole_face(face, np.random.default_rng(0)).points if has_surface else face.vertices[:0]
    if len(skin_mm) < _FEWEST_FACE_POINTS:
        raise InputError(
            f"{name}: has {len(skin_mm)} points about its landmarks, and needs {_FEWEST_FACE_POINTS}; "
            "check their units, and RAS against LPS"
        )
    distances_mm = Cloud(np.vstack([skin_mm, face.vertices])).nearest(np.array(list(labelled.labels_mm.values())))[0]
    if np.median(distances_mm) > _FARTHEST_OFF_SURFACE_MM:
        raise InputError(f"{name}: its landmarks do not lie on it; check their units, and RAS against LPS")


def read_labelled(entry: LabelledFile, needs_five: bool) -> LabelledScan:
    scan = read(entry.scan)
    marks = _marks(entry, scan)
    five, mm_per_unit = _five_and_unit(scan, marks, needs_five)
    upright_from_scan = upright_from_five(five * mm_per_unit) @ scaling(mm_per_unit)
    labels = marks.on(scan.frame(mm_per_unit)).moved(upright_from_scan).landmarks
    surface = scan.points.tobytes() + (b"" if scan.triangles is None else scan.triangles.tobytes())
    labelled = LabelledScan(
        entry,
        upright_from_scan,
        move(upright_from_scan, five),
        {name: mark.position for name, mark in labels.items()},
        len(scan.points),
        hashlib.sha256(surface).hexdigest(),
    )
    _check(labelled, labelled.face(scan))
    return labelled
