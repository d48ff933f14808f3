"""Triangle meshes: normals, coarsening, and dropping vertices."""

import numpy as np
from scipy.sparse import csc_array, csr_array, diags_array, eye_array
from scipy.sparse.csgraph import dijkstra

from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.rigid import dots, lengths, normalised
from canthus.geometry.sampling import area_vectors


def vertex_normals(vertices: Floats, triangles: Indices) -> Floats:
    """Area-weighted unit normals; zero at a vertex that no triangle uses."""
    count = len(triangles)
    corners = csc_array((np.ones(3 * count), triangles.ravel(), np.arange(count + 1) * 3), (len(vertices), count))
    return normalised(corners @ area_vectors(vertices, triangles).astype(float)).astype(vertices.dtype)


def vertex_areas(vertices: Floats, triangles: Indices) -> Floats:
    """A third of the area of the triangles around each vertex."""
    areas = lengths(area_vectors(vertices, triangles))
    return np.bincount(triangles.ravel(), areas.repeat(3) / 3, len(vertices)).astype(float)


def vertex_curvatures(vertices: Floats, triangles: Indices) -> Floats:
    """Mean curvature in the inverse of the vertices' unit, positive where the surface bulges along its normals.

    A neighbour at distance d lies curvature * d^2 / 2 under the tangent plane.
    """
    start, end = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    start, end = np.concatenate([start, end]), np.concatenate([end, start])
    edges = vertices.take(end, axis=0) - vertices.take(start, axis=0)
    drops = np.bincount(start, -dots(edges, vertex_normals(vertices, triangles).take(start, axis=0)), len(vertices))
    curvatures: Floats = 2 * drops / np.maximum(np.bincount(start, dots(edges, edges), len(vertices)), 1e-12)
    return curvatures


def neighbour_means(triangles: Indices, vertex_count: int) -> csr_array:
    """(V, V): averages a value over each vertex and its neighbours. A vertex in no triangle keeps its own."""
    start, end = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    edges = csr_array((np.ones(len(start)), (start, end)), shape=(vertex_count, vertex_count))
    near = edges + edges.T + 2 * eye_array(vertex_count)
    return csr_array(diags_array(1 / near.sum(axis=1)) @ near)


def joining_triangles(triangles: Indices, cells: Indices) -> Indices:
    """Return a triangle wherever three of a fine mesh's numbered cells of vertices meet."""
    corners = cells[triangles]
    corners = corners[(corners != np.roll(corners, 1, axis=1)).all(axis=1)]
    # Where ragged cells meet more than once, the meetings turn opposite ways, and all but one cancel.
    turns = np.sign(np.roll(corners, -1, axis=1) - corners).sum(axis=1)
    triples, kinds = np.unique(np.sort(corners), axis=0, return_inverse=True)
    net_turns = np.bincount(kinds.ravel(), turns)
    joining: Indices = np.where(net_turns[:, None] > 0, triples, triples[:, ::-1])[net_turns != 0]
    return joining


def coarsen(vertices: Floats, triangles: Indices, spacing: Floats, keep: Indices) -> tuple[Indices, Indices]:
    """A subset of the vertices, about `spacing` (V,) apart and beginning with `keep`, and triangles over it.

    Distances run along edges, so lips and eyelids that touch are not welded together.
    """
    start, end = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    edges = csr_array((lengths(vertices[start] - vertices[end]), (start, end)), shape=(len(vertices),) * 2)
    edges = edges.maximum(edges.T)
    covered = np.ones(len(vertices), bool)
    covered[triangles] = False
    chosen: list[int] = []
    for vertex in [*keep, *np.argsort(spacing, kind="stable")]:
        if len(chosen) < len(keep) or not covered[vertex]:
            chosen.append(int(vertex))
            covered |= np.isfinite(dijkstra(edges, indices=[int(vertex)], min_only=True, limit=float(spacing[vertex])))
    nearest_chosen = dijkstra(edges, indices=chosen, min_only=True, return_predecessors=True)[2]
    number = np.zeros(len(vertices), np.int32)
    number[chosen] = np.arange(len(chosen))
    return np.array(chosen), joining_triangles(triangles, number[nearest_chosen.clip(0)])


def triangles_among(triangles: Indices, is_kept: Mask) -> Indices:
    """The triangles whose corners are all kept, renumbered for `vertices[is_kept]`."""
    new_numbers = np.cumsum(is_kept, dtype=triangles.dtype) - 1
    renumbered: Indices = new_numbers[triangles[is_kept[triangles].all(axis=1)]]
    return renumbered


def drop_unused_vertices(triangles: Indices) -> tuple[Indices, Indices]:
    """The vertices that the triangles use, and the triangles renumbered for those alone."""
    used, renumbered = np.unique(triangles, return_inverse=True)
    return used, renumbered.reshape(-1, 3)
