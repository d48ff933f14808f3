"""A signed value at each vertex of a fitted surface, as a view and as a mesh that other viewers can colour."""

from dataclasses import dataclass, replace

import numpy as np

from canthus.analysis.shape import FaceShape
from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.rigid import move
from canthus.io.write import ply_bytes, vtk_bytes
from canthus.report.colours import SKIN, signed_scale
from canthus.report.layers import Layer, View
from canthus.scan import Scan


@dataclass(frozen=True, eq=False)
class SurfaceMap:
    shape: FaceShape
    triangles: Indices
    heights_mm: Floats
    range_mm: float | None = None

    def view(self, title: str) -> View:
        scale = signed_scale(self.heights_mm, self.range_mm)
        return View(title, [Layer("map", self.shape.vertices_mm, self.triangles, SKIN, self.heights_mm, scale=scale)])

    def mesh_bytes(self, suffix: str, scan: Scan, name: str) -> bytes:
        """Return the map in that scan's coordinates. Viewers differ on NaN, so an unknown is 0, flagged and grey."""
        mesh = replace(
            Scan(move(np.linalg.inv(self.shape.level_from_scan), self.shape.vertices_mm), self.triangles),
            colours=signed_scale(self.heights_mm, self.range_mm).colours(self.heights_mm).round().astype(np.uint8),
            space=scan.space,
            shown_from_own=scan.shown_from_own,
        )
        values_mm, is_known = np.nan_to_num(self.heights_mm).astype("<f4"), np.isfinite(self.heights_mm)
        if suffix == ".vtk":
            return vtk_bytes(mesh, {name: values_mm, "known": 1.0 * is_known})
        return ply_bytes(mesh, {"quality": values_mm, "known": is_known.astype("u1")})  # MeshLab colours by `quality`
