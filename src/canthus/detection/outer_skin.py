"""Drop the inner surfaces of a mesh: the bone and airways of a thresholded CT, or the inside of a hollowed wall."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from canthus.detection.prepare import Prepared, prepare
from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.pieces import pieces_of
from canthus.geometry.rigid import lengths, move, normalised
from canthus.geometry.sampling import area_vectors, sample_triangles
from canthus.geometry.visibility import ALL_ROUND, Views, views_of
from canthus.scan import Scan

# Chosen from the geometry, and checked on generated heads and one real MRI.
_LEAST_BURIED_SHARE = 0.25  # of the area; an ordinary head hides a tenth, in its ears, nostrils and mouth
_LEAST_AREA_PER_SQUARED_RADIUS = 9.0  # a sphere has 12.6, and a mesh with less has no room for much inside it
_LEAST_PIECE_SHARE = 0.1  # of the largest piece
_LEAST_CLEAR_SHARE = 0.3  # of the views along its normals; the outside of a ball has half
_HOLLOW_DEPTH_PER_RADIUS = 0.1  # about 11 mm on a head
_PIXELS_PER_RADIUS = 55  # about 2 mm on a head
_GLANCE_PIXELS_PER_RADIUS = 15
_FACE_PIXEL_MM, _GLANCE_FACE_PIXEL_MM = 1.5, 2.5
_FACE_RADIUS_MM, _HEAD_RADIUS_MM = 60.0, 200.0
_SAMPLES_PER_PIXEL = 6
_MOST_SAMPLES = 2_500_000
_FORWARD = np.array([[0.0, 0.0, 1.0]])
_NOT_FROM_BEHIND = ALL_ROUND[ALL_ROUND[:, 2] >= 0]


def prepare_outer_skin(scan: Scan) -> Prepared:
    """Prepare a scan. If much of a mesh cannot be seen from any side, keep only what can. This needs no unit."""
    prepared = prepare(scan)
    if scan.kind == "image":
        return replace(prepared, is_outer_skin=True)
    if prepared.triangles is None or not _has_room_inside(prepared):
        return prepared
    pixel = prepared.radius / _GLANCE_PIXELS_PER_RADIUS
    is_buried = _hidden_share(prepared.points, prepared.triangles, ALL_ROUND, pixel) >= _LEAST_BURIED_SHARE
    return (is_buried and outer_surface(prepared)) or prepared


def _has_room_inside(prepared: Prepared) -> bool:
    assert prepared.triangles is not None
    area = lengths(area_vectors(prepared.points, prepared.triangles)).sum()
    return bool(area >= _LEAST_AREA_PER_SQUARED_RADIUS * prepared.radius**2)


def outer_surface(prepared: Prepared) -> Prepared | None:
    """Return the part of a mesh that is open to view, or None if that is all of it or none."""
    if prepared.is_outer_skin or prepared.triangles is None or not _has_room_inside(prepared):
        return None
    points, triangles, radius = prepared.points, prepared.triangles, prepared.radius
    views = _views(points, triangles, ALL_ROUND, radius / _PIXELS_PER_RADIUS)
    # Where a head is cut open, as at the neck, its inside shows too, but from few directions or in small pieces.
    is_open = views.clear >= _LEAST_CLEAR_SHARE * views.facing
    if is_open.all() or not is_open.any():
        return None
    pieces = pieces_of(triangles[is_open], len(points))
    areas = np.bincount(pieces[triangles[is_open, 0]], lengths(area_vectors(points, triangles[is_open])), len(points))
    is_outer = (areas > _LEAST_PIECE_SHARE * areas.max())[pieces]
    # The hollows of the ears and the eyes are hardly open either, but they adjoin the skin that is.
    exposed = triangles[views.is_exposed]
    edges = np.column_stack([exposed.ravel(), np.roll(exposed, 1, axis=1).ravel()]).T
    graph = csr_array((lengths(points[edges[0]] - points[edges[1]]), tuple(edges)), (len(points), len(points)))
    reaches = dijkstra(graph, False, np.flatnonzero(is_outer), limit=_HOLLOW_DEPTH_PER_RADIUS * radius, min_only=True)
    return replace(prepared, triangles=exposed[np.isfinite(reaches)[exposed].all(axis=1)], is_outer_skin=True)


def without_inner_wall(prepared: Prepared, upright_from_principal: Floats) -> Prepared | None:
    """Return the mesh without a second surface that lies close behind a found face, or None if it has none.

    A hollow mask shows its inner wall from behind, so only the face's own direction can tell the two apart.
    """
    if prepared.triangles is None:
        return None
    points_mm = move(upright_from_principal, prepared.points)
    reach_mm = lengths(points_mm)[prepared.triangles].min(axis=1)
    on_face = prepared.triangles[reach_mm < _FACE_RADIUS_MM]
    if _hidden_share(points_mm, on_face, _FORWARD, _GLANCE_FACE_PIXEL_MM) < _LEAST_BURIED_SHARE:
        return None
    is_kept = reach_mm >= _HEAD_RADIUS_MM
    is_kept[~is_kept] = _views(points_mm, prepared.triangles[~is_kept], _NOT_FROM_BEHIND, _FACE_PIXEL_MM).is_exposed
    return replace(prepared, triangles=prepared.triangles[is_kept])


def _samples(points: Floats, triangles: Indices, pixel: float) -> tuple[Floats, Floats]:
    """Return points of the mesh, and their normals."""
    vectors = area_vectors(points, triangles)
    areas = lengths(vectors)
    count = min(int(_SAMPLES_PER_PIXEL * areas.sum() / pixel**2) + 1, _MOST_SAMPLES)
    samples, chosen = sample_triangles(points, triangles, areas, count, np.random.default_rng(0))
    return samples, normalised(vectors[chosen])


def _hidden_share(points: Floats, triangles: Indices, directions: Floats, pixel: float) -> float:
    if not len(triangles):
        return 0.0
    samples, normals = _samples(points, triangles, pixel)
    judged = slice(None, None, _SAMPLES_PER_PIXEL)
    return 1 - float(views_of(samples[judged], normals[judged], samples, directions, pixel).is_exposed.mean())


def _views(points: Floats, triangles: Indices, directions: Floats, pixel: float) -> Views:
    normals = normalised(area_vectors(points, triangles))
    return views_of(points[triangles].mean(axis=1), normals, _samples(points, triangles, pixel)[0], directions, pixel)
