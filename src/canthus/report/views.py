"""The views of each kind of result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from canthus.detection.anatomical import level_from_upright
from canthus.detection.face import Face
from canthus.detection.prepare import Prepared, prepare
from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.mesh import drop_unused_vertices
from canthus.geometry.rigid import lengths, move, rigid, scaling
from canthus.geometry.sampling import voxel_means
from canthus.landmarks import MID_HEAD_MM, Landmark, LandmarkSet
from canthus.registration.judged import Judged
from canthus.registration.meg.result import Coregistration
from canthus.registration.result import Registration
from canthus.registration.side import Side
from canthus.report.colours import FIXED, MOVING, SKIN
from canthus.report.layers import Layer, View
from canthus.scan import Scan

_SHOWN_RADIUS_MM = 185.0  # about the middle of the head
_DIGITISED_RADIUS_MM = 230.0  # wider, as a recording's ear points can put its frame 3 cm low
_FACELESS_RADIUS_MM, _FACELESS_SHOWN_RADIUS_MM = 100.0, 600.0
_MAP_VOXEL_MM = 1.3
_UPRIGHT_FROM_HEAD = rigid(np.array([[-1.0, 0, 0], [0, 0, 1], [0, 1, 0]]), [0, 20, -85])  # near enough to show
_LONGEST_AXIS_UP = rigid(np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]]))


def _cropped(layer: Layer, radius_mm: float = _SHOWN_RADIUS_MM) -> Layer:
    """Return the layer without what lies far from the head, or is not finite."""
    reaches_mm, triangles, texture = lengths(layer.points - MID_HEAD_MM), layer.triangles, layer.texture
    used: Indices
    if triangles is None:
        used = np.flatnonzero(reaches_mm < radius_mm)
    else:
        corners_mm = reaches_mm[triangles]
        kept = np.flatnonzero((corners_mm.min(axis=1) < radius_mm) & (corners_mm.max(axis=1) < 10 * radius_mm))
        (used, triangles), texture = drop_unused_vertices(triangles[kept]), texture and texture.of_triangles(kept)
    colours = None if layer.own_colours is None else layer.own_colours[used]
    return replace(layer, points=layer.points[used], triangles=triangles, own_colours=colours, texture=texture)


def _clay_layer(prepared: Prepared, view_from_scan: Floats, name: str, colour: str) -> Layer:
    return Layer(name, prepared.points_in(view_from_scan), prepared.triangles, colour)


def _scan_layer(scan: Scan, prepared: Prepared | None, view_from_scan: Floats) -> Layer:
    """Show the scan in its own colours. Some exporters give every vertex one, which shows less than clay does."""
    colours = scan.colours.astype(float) if scan.colours is not None and np.ptp(scan.colours, axis=0).any() else None
    if colours is None and scan.texture is None:
        return _clay_layer(prepared or prepare(scan), view_from_scan, "scan", SKIN)
    with np.errstate(invalid="ignore", over="ignore"):
        points_mm = move(view_from_scan, scan.points).clip(-1e9, 1e9)
    return Layer("scan", points_mm, scan.triangles, SKIN, own_colours=colours, texture=scan.texture)


def landmarks_view(
    scan: Scan, level_from_scan: Floats, marks: LandmarkSet, names: Sequence[str] = (), prepared: Prepared | None = None
) -> View:
    """Return the view of the named landmarks, or of all."""
    level = marks.moved(level_from_scan)
    return View(
        "Landmarks",
        [_cropped(_scan_layer(scan, prepared, level_from_scan))],
        level.only(names or level.landmarks).landmarks,
        {name: mark.position for name, mark in level.landmarks.items()},
    )


def face_view(face: Face, names: Sequence[str] = ()) -> View:
    level_from_scan = level_from_upright(face) @ face.upright_from_scan
    view = landmarks_view(face.scan, level_from_scan, face.landmark_set, names, face.prepared)
    return replace(view, is_to_scale=not face.scale_is_estimate)


def faceless_view_from_scan(prepared: Prepared) -> Floats:
    """(4, 4): along the scan's own principal axes, and at the size of a head. It never mirrors."""
    return _LONGEST_AXIS_UP @ scaling(_FACELESS_RADIUS_MM / prepared.radius) @ prepared.principal_from_scan


def faceless_view(scan: Scan, prepared: Prepared | None = None) -> View:
    """All that was read."""
    prepared = prepared or prepare(scan)
    layer = _cropped(_scan_layer(scan, prepared, faceless_view_from_scan(prepared)), _FACELESS_SHOWN_RADIUS_MM)
    return View("What was read", [layer], is_upright=False, is_to_scale=False)


def _distance_layer(result: Registration, moving: Layer, fixed_from_moving: Floats) -> Layer:
    """Map the distances on the moving mesh, or on a cloud's skin with its noise averaged."""
    if moving.triangles is None:
        moving = replace(moving, points=voxel_means(result.moving.cloud.points, _MAP_VOXEL_MM))
    moving, fixed = moving.moved(fixed_from_moving), result.fixed
    contact = fixed.cloud.contact(moving.points)
    heights_mm, cover = contact.heights(fixed.normals(contact.nearest))
    return replace(moving, distances_mm=np.where(cover > 0.3, np.abs(heights_mm), np.nan))


def _side_layer(side: Side, name: str, colour: str) -> Layer:
    return _cropped(_clay_layer(side.prepared or prepare(side.scan), side.local_from_scan, name, colour))


def registration_views(result: Registration) -> list[View]:
    """Return the scans as given, as registered, and their distance. In the first they are only brought together."""
    moving, fixed = result.moving, result.fixed
    moving_layer, fixed_layer = _side_layer(moving, "moving", MOVING), _side_layer(fixed, "fixed", FIXED)
    registered = fixed.local_from_scan @ result.matrix @ moving.scan_from_local
    given = fixed.local_from_scan @ scaling(moving.mm_per_unit / fixed.mm_per_unit) @ moving.scan_from_local
    given[:3, 3] *= min(1, 2 * _SHOWN_RADIUS_MM / max(float(lengths(given[:3, 3])), 1))
    level = level_from_upright(fixed.face) if fixed.face else np.eye(4)
    layers = {
        "As given": [fixed_layer, moving_layer.moved(given)],
        "Registered": [fixed_layer, moving_layer.moved(registered)],
        "Distance from the fixed scan": [_distance_layer(result, moving_layer, registered)],
    }
    given_view, registered_view, distance_view = (
        View(
            title,
            [layer.moved(level) for layer in shown],
            is_upright=fixed.face is not None,
            is_to_scale=not fixed.scale_is_estimate,
        )
        for title, shown in layers.items()
    )
    return [given_view, _with_targets(registered_view, result, level @ fixed.local_from_scan), distance_view]


def _with_targets(view: View, result: Judged, view_from_fixed: Floats) -> View:
    """Each target's radius is its bound, if the fit is sound enough to have one."""
    bounds_mm = {} if result.objections else result.target_bounds95_mm
    marks = {
        name: Landmark(move(view_from_fixed, at), True, bounds_mm.get(name)) for name, at in result.targets.items()
    }
    return replace(view, landmarks=marks, shows_targets=bool(marks))


def coregistration_view(result: Coregistration) -> View:
    """The digitised points on the head, coloured by their distance from it."""
    upright_from_mri = _UPRIGHT_FROM_HEAD @ np.linalg.inv(result.mri_from_head_mm)
    head = _clay_layer(result.head.prepared, upright_from_mri @ result.head.mri_from_scan, "head", SKIN)
    points_mm = result.digitisation.scalp_points_mm
    distances_mm = np.abs(result.head.heights_mm(move(result.mri_from_head_mm, points_mm)))
    digitised = Layer("digitised", move(_UPRIGHT_FROM_HEAD, points_mm), None, MOVING, distances_mm, is_sparse=True)
    view = View("Distance of the digitised points from the scalp", [_cropped(head, _DIGITISED_RADIUS_MM), digitised])
    return _with_targets(view, result, upright_from_mri)
