"""The program that `usdz` starts: it writes an unpacked scene's surface, or why it is refused, to stdout as NPZ."""

import sys
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Pcp, Sdf, Tf, Usd, UsdGeom

from canthus.errors import InputError
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move
from canthus.io.limits import check_copies, check_nesting, check_nodes, check_points
from canthus.io.scans.parts import Part, fan_triangles, scan_of_parts

_LAYER_SUFFIXES = (".usd", ".usda", ".usdc")
_TIME = Usd.TimeCode.EarliestTime()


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


def _check_expansion(root: Sdf.Layer) -> None:
    """A stage composes all its prims as it opens. This composes them one by one, and so can stop."""
    cache, waiting, count = Pcp.Cache(Pcp.LayerStackIdentifier(root)), [Sdf.Path.absoluteRootPath], 0
    while waiting:
        check_nesting((place := waiting.pop()).pathElementCount)
        if (index := cache.ComputePrimIndex(place)[0]).hasAnyPayloads:
            cache.RequestPayloads([place], [])
            index = cache.ComputePrimIndex(place)[0]
        check_nodes(count := count + len(index.primStack))
        waiting += map(place.AppendChild, index.ComputePrimChildNames()[0])


def _placed(prim: Usd.Prim, world_from_parent: Floats, depth: int = 0) -> Iterator[tuple[Usd.Prim, Floats]]:
    """Yield each prim that a viewer would draw, with its place. An instancer's prototypes come once an instance."""
    check_nesting(depth)
    world_from_prim, children = world_from_parent, prim.GetFilteredChildren(Usd.TraverseInstanceProxies())
    if imageable := UsdGeom.Imageable(prim):
        is_hidden = imageable.GetVisibilityAttr().Get(_TIME) == "invisible"
        if is_hidden or imageable.GetPurposeAttr().Get() not in ("default", "render"):
            return
    if moved := UsdGeom.Xformable(prim):
        parent_from_prim = np.array(moved.GetLocalTransformation(_TIME)).T  # USD multiplies row vectors
        world_from_prim = parent_from_prim if moved.GetResetXformStack() else world_from_parent @ parent_from_prim
    yield prim, world_from_prim
    if instancer := UsdGeom.PointInstancer(prim):
        numbers, prototypes = (
            instancer.GetProtoIndicesAttr().Get(_TIME) or [],
            instancer.GetPrototypesRel().GetTargets(),
        )
        check_nodes(len(numbers))
        poses = instancer.ComputeInstanceTransformsAtTime(
            _TIME, _TIME, instancer.ExcludeProtoXform, instancer.IgnoreMask
        )
        is_shown = instancer.ComputeMaskAtTime(_TIME) or [True] * len(numbers)
        for number, pose, shows in zip(numbers, poses, is_shown, strict=True):
            if shows:
                prototype = prim.GetStage().GetPrimAtPath(prototypes[number])
                yield from _placed(prototype, world_from_prim @ np.array(pose).T, depth + 1)
        return
    for child in children:
        yield from _placed(child, world_from_prim, depth + 1)


def _parts(stage: Usd.Stage) -> list[Part]:
    parts, count, seen_points, copied = [], 0, set(), 0
    for visited, (prim, world_from_prim) in enumerate(_placed(stage.GetPseudoRoot(), np.eye(4))):
        check_nodes(visited)
        is_surface = prim.IsA(UsdGeom.Mesh) or prim.IsA(UsdGeom.Points)
        if not (is_surface and (stored := UsdGeom.PointBased(prim).GetPointsAttr().Get(_TIME))):
            continue
        points, triangles = np.array(stored, float), None
        if mesh := UsdGeom.Mesh(prim):
            lists = (mesh.GetFaceVertexIndicesAttr(), mesh.GetFaceVertexCountsAttr())
            triangles = fan_triangles(*(np.array(attribute.Get(_TIME) or [], np.int64) for attribute in lists))
        check_points(count := count + len(points))
        if (key := hash(points.tobytes())) in seen_points:
            check_copies(copied := copied + len(points) + (0 if triangles is None else len(triangles)))
        seen_points.add(key)
        colours = np.array(UsdGeom.Gprim(prim).GetDisplayColorPrimvar().ComputeFlattened(_TIME) or [])
        parts.append(Part(move(world_from_prim, points), triangles, colours if colours.shape == points.shape else None))
    return parts


def _arrays(folder: Path, root_name: str) -> dict[str, Any]:
    try:
        _check_references(folder / root_name, folder.resolve(), set())
        _check_expansion(root := Sdf.Layer.FindOrOpen(str(folder / root_name)))
        scan = scan_of_parts(Path("its scene"), _parts(Usd.Stage.Open(root)))
    except Tf.ErrorException:
        return {"refusal": "its scene is truncated or damaged"}
    except (ValueError, InputError) as error:
        return {"refusal": str(error)}
    arrays = {"points": scan.points, "triangles": scan.triangles, "colours": scan.colours}
    return {name: array for name, array in arrays.items() if array is not None}


if __name__ == "__main__":
    np.savez(buffer := BytesIO(), **_arrays(Path(sys.argv[1]), sys.argv[2]))
    sys.stdout.buffer.write(buffer.getvalue())
