"""Pool a located batch's fitted surfaces into one table of corresponding points."""

from dataclasses import dataclass
from io import BytesIO
from typing import Literal, get_args

import numpy as np

from canthus.analysis.procrustes import are_outliers, mean_face_mm, mean_from_face, shape_distance_mm
from canthus.batch.located import LocatedBatch
from canthus.batch.tables import card_of, doubtful_first
from canthus.errors import NoFaceError, UsageError
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.rigid import move, scaling
from canthus.io.documents import document_text
from canthus.io.text import csv_text
from canthus.landmarks import Landmark
from canthus.model.face_model import FaceModel
from canthus.report.colours import SKIN
from canthus.report.layers import Layer, View
from canthus.report.provenance import Provenance
from canthus.report.sheet import Card, sheet_bytes, thumbnail_of
from canthus.scan import Scan

Alignment = Literal["none", "rigid", "procrustes"]

_MISSING = Landmark(np.full(3, np.nan), observed=False)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Cohort(LocatedBatch):
    """The fitted surfaces of N faces as V corresponding points each, with their mean, and S points of a scheme."""

    scans: list[str]
    """Those with a face, in the order of the arrays."""
    alignment: Alignment
    points_mm: Floats
    """(N, V, 3). The landmarks are the first of each face's."""
    observed: Mask
    """(N, V): whether each point lies on scanned skin."""
    sizes: Floats
    """(N,), relative to the mean adult's."""
    distances_mm: Floats
    """(N,): the root-mean-square distance from the mean face, whatever the size."""
    mean_mm: Floats
    """(V, 3): the mean face."""
    triangles: Indices
    """(F, 3): those of every face."""
    mirror_vertices: Indices
    """(V,): each vertex's twin on the other side."""
    scheme_points_mm: Floats
    """(N, S, 3), aligned with their faces. A point that was marked as missing is NaN."""
    scheme_observed: Mask
    """(N, S): whether each of those is observed."""

    @property
    def mean_face(self) -> Scan:
        """The mean face as a mesh."""
        return Scan(self.mean_mm, self.triangles, name="the mean face")

    def npz_bytes(self) -> bytes:
        names = ["scans", "points_mm", "observed", "sizes", "distances_mm", "mean_mm", "triangles", "mirror_vertices"]
        names += ["scheme_names", "scheme_points_mm", "scheme_observed"] if self.scheme_names else []
        buffer = BytesIO()
        np.savez(buffer, **{name: getattr(self, name) for name in names})
        return buffer.getvalue()

    def sheet_bytes(self, suffix: str, provenance: Provenance) -> bytes:
        mean = View("", [Layer("mean", self.mean_mm, self.triangles, SKIN)])
        first = Card([f"The mean of {len(self.scans)} faces"], is_doubtful=False, png=lambda: thumbnail_of(mean))
        return sheet_bytes([first, *map(card_of, doubtful_first(self.entries))], suffix, provenance)

    def json_text(self) -> str:
        figures = {
            scan: {"size": float(size), "distance_mm": float(distance_mm), "observed_share": float(observed.mean())}
            for scan, size, distance_mm, observed in zip(
                self.scans, self.sizes, self.distances_mm, self.observed, strict=True
            )
        }
        scans = [
            {"scan": row.scan, "status": row.status, "notes": row.notes} | figures.get(row.scan, {})
            for row in self.entries
        ]
        return document_text("canthus-cohort", {"alignment": self.alignment, "scans": scans})

    def csv_bytes(self) -> bytes:
        """A row for each face: x, y and z of each vertex, whether each was observed, and the scheme's points."""
        numbers, rows, buffer = range(1, len(self.mean_mm) + 1), {row.scan: row for row in self.entries}, BytesIO()
        coordinates = (f"{axis}{number}" for number in numbers for axis in "xyz")
        header = [
            "scan",
            "status",
            "notes",
            "size",
            "distance_mm",
            *coordinates,
            *(f"observed{number}" for number in numbers),
            *(f"{name}_{part}" for name in self.scheme_names for part in ("x", "y", "z", "observed")),
        ]
        buffer.write(csv_text([header]).encode())
        for index, scan in enumerate(self.scans):
            figures = (round(float(values[index]), 4) for values in (self.sizes, self.distances_mm))
            points = self.points_mm[index].astype(float).round(3).ravel().tolist()
            flags = self.observed[index].astype(int).tolist()
            for point_mm, is_observed in zip(self.scheme_points_mm[index], self.scheme_observed[index], strict=True):
                flags += [*(None if np.isnan(mm) else mm for mm in point_mm.round(3).tolist()), int(is_observed)]
            buffer.write(
                csv_text([[scan, rows[scan].status, " ".join(rows[scan].notes), *figures, *points, *flags]]).encode()
            )
        return buffer.getvalue()


def check_alignment(alignment: str) -> None:
    if alignment not in get_args(Alignment):
        raise UsageError(f"the alignment must be one of {', '.join(get_args(Alignment))}, not {alignment!r}")


def pool_batch(batch: LocatedBatch, model: FaceModel, alignment: Alignment) -> Cohort:
    entries, scheme_names, surface, sizes = batch.entries, batch.scheme_names, model.surface, []
    scans: list[str] = []
    points_mm = np.empty((len(entries), *surface.mean.shape), np.float32)
    observed = np.empty(points_mm.shape[:2], bool)
    schemes = []
    for entry in entries:
        if entry.marks.landmarks and (shape := entry.read_shape()):
            own_mm_from_level = scaling(entry.marks.mm_per_unit or 1) @ np.linalg.inv(shape.level_from_scan)
            points_mm[len(scans)], observed[len(scans)] = move(own_mm_from_level, shape.vertices_mm), shape.observed
            scans.append(entry.scan)
            sizes.append(shape.size)
            schemes.append([entry.marks.in_mm().landmarks.get(name, _MISSING) for name in scheme_names])
    if not scans:
        raise NoFaceError("no face was found in any of the scans")
    points_mm, observed = points_mm[: len(scans)], observed[: len(scans)]

    mean_mm = mean_face_mm(points_mm, observed, surface.mean)
    distances_mm = np.array([shape_distance_mm(*face, mean_mm) for face in zip(points_mm, observed, strict=True)])
    scheme_mm = np.reshape([[mark.position for mark in marks] for marks in schemes], (len(scans), len(scheme_names), 3))
    if alignment != "none":
        for face_mm, is_observed, own_mm in zip(points_mm, observed, scheme_mm, strict=True):
            onto_mean = mean_from_face(face_mm, is_observed, mean_mm, is_scaled=alignment == "procrustes")
            face_mm[:], own_mm[:] = move(onto_mean, face_mm), move(onto_mean, own_mm)
    usual_mm = np.median(distances_mm)
    notes = {
        scan: [f"It lies {distance_mm:.1f} mm from the mean face, where {usual_mm:.1f} is usual."]
        for scan, distance_mm, is_outlier in zip(scans, distances_mm, are_outliers(distances_mm), strict=True)
        if is_outlier
    }
    return Cohort(
        **batch.fields_with([entry.with_notes(notes.get(entry.scan, [])) for entry in entries]),
        scans=scans,
        alignment=alignment,
        points_mm=points_mm,
        observed=observed,
        sizes=np.array(sizes),
        distances_mm=distances_mm,
        mean_mm=mean_mm,
        triangles=surface.triangles,
        mirror_vertices=surface.mirror_vertices,
        scheme_points_mm=scheme_mm,
        scheme_observed=np.array([[mark.observed for mark in marks] for marks in schemes], bool),
    )
