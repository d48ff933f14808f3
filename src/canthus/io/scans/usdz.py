"""USDZ, as Apple's scanning apps export it, through OpenUSD. Exporters disagree on the unit, so none is assumed."""

from pathlib import Path
from zipfile import ZipFile

import numpy as np
from pxr import Sdf, Tf, Usd, UsdGeom

from canthus.geometry.rigid import move
from canthus.io.archives import unpacked
from canthus.io.limits import check_points
from canthus.io.scans.parts import Part, fan_triangles, scan_of_parts
from canthus.scan import Scan

_LAYER_SUFFIXES = (".usd", ".usda", ".usdc")


def read_usdz(path: Path) -> Scan:
    with ZipFile(path) as archive:
        root_name = archive.namelist()[0]  # the format puts the root layer first
    with unpacked(path) as folder:
        try:
            _check_references(folder / root_name, folder.resolve(), set())
            parts = _parts(Usd.Stage.Open(str(folder / root_name)))
        except Tf.ErrorException:
            raise ValueError("its scene is truncated or damaged") from None
    return scan_of_parts(path, parts)


def _check_references(layer: Path, folder: Path, seen: set[Path]) -> None:
    """OpenUSD opens whatever a layer refers to, so each reference is checked before the stage is composed."""
    layer = layer.resolve()
    if not (layer.is_relative_to(folder) and layer.is_file() and layer.suffix.lower() in _LAYER_SUFFIXES):
        raise ValueError("it refers to a scene outside itself, which is never opened")
    if layer in seen:
        return
    seen.add(layer)
    opened = Sdf.Layer.FindOrOpen(str(layer))

    def refuse_clips(place: Sdf.Path) -> None:
        if place.IsPrimPath() and opened.GetPrimAtPath(place).HasInfo("clips"):
            raise ValueError("it is an animation in clips; export one frame")

    opened.Traverse(Sdf.Path.absoluteRootPath, refuse_clips)
    for reference in filter(None, opened.GetCompositionAssetDependencies()):
        _check_references(layer.parent / reference, folder, seen)


def _parts(stage: Usd.Stage) -> list[Part]:
    parts, count, time = [], 0, Usd.TimeCode.EarliestTime()
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        if not (prim.IsA(UsdGeom.Mesh) or prim.IsA(UsdGeom.Points)):
            continue
        geometry = UsdGeom.PointBased(prim)
        is_drawn = geometry.ComputeVisibility(time) != "invisible" and geometry.ComputePurpose() in (
            "default",
            "render",
        )
        if not (is_drawn and (stored := geometry.GetPointsAttr().Get(time))):
            continue
        check_points(count := count + len(stored))
        world_from_prim = np.array(geometry.ComputeLocalToWorldTransform(time)).T  # USD multiplies row vectors
        triangles = None
        if mesh := UsdGeom.Mesh(prim):
            lists = (mesh.GetFaceVertexIndicesAttr(), mesh.GetFaceVertexCountsAttr())
            triangles = fan_triangles(*(np.array(attribute.Get(time) or [], np.int64) for attribute in lists))
        colours = np.array(geometry.GetDisplayColorPrimvar().ComputeFlattened(time) or [])
        points = move(world_from_prim, np.array(stored, float))
        parts.append(Part(points, triangles, colours if colours.shape == points.shape else None))
    return parts
