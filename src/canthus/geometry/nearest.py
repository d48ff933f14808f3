"""The nearest point of a surface, whether it is a mesh or a cloud."""

import numpy as np

from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.blend import Blend
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import cross, dots, lengths
from canthus.geometry.sampling import area_vectors, sample_triangles

_CANDIDATES = 10
_PLANE_POINTS = 10


def nearest_on_mesh(vertices: Floats, triangles: Indices, points: Floats, probe_spacing: float = 1.0) -> Blend:
    """Each point's foot on the mesh. Triangles are found by their centres and by probes spread over the large ones."""
    areas = lengths(area_vectors(vertices, triangles))
    count = int(areas.sum() / probe_spacing**2) + 1
    probes, probed = sample_triangles(vertices, triangles, areas, count, np.random.default_rng(0))
    search = Cloud(np.vstack([vertices[triangles].mean(axis=1), probes]))
    owners = np.concatenate([np.arange(len(triangles)), probed])
    candidates = triangles[owners[search.neighbours(points, _CANDIDATES)[1]]]
    corners = (
        vertices.T.take(candidates.reshape(-1, 3).T, axis=1) - points.T.repeat(candidates.shape[1], axis=1)[:, None]
    )
    weights, squared_distances = _feet_on_triangles(corners)
    best = np.arange(len(points)), squared_distances.reshape(candidates.shape[:2]).argmin(axis=1)
    return Blend(candidates[best], weights.reshape(candidates.shape)[best])


def _feet_on_triangles(corners: Floats) -> tuple[Floats, Floats]:
    """Return the (N, 3) weights of the point nearest the origin on each (3, 3, N) triangle, and its squared distance.

    That point is the foot on the triangle's plane, if it is inside, and otherwise the nearest foot on an edge.
    """
    following, each = corners[:, [1, 2, 0]], np.arange(corners.shape[2])
    edges = following - corners
    along = np.clip(-(corners * edges).sum(axis=0) / np.maximum((edges * edges).sum(axis=0), 1e-20), 0, 1)
    edge = np.square(corners + along * edges).sum(axis=0).argmin(axis=0)
    on_edge = np.zeros_like(along)
    on_edge[edge, each], on_edge[(edge + 1) % 3, each] = 1 - along[edge, each], along[edge, each]

    normals = cross(edges[:, 0].T, edges[:, 1].T)
    shares = dots(cross(corners.T, following.T), normals[:, None]).T[[1, 2, 0]]
    weights = np.where((shares > 0).all(axis=0), shares / np.maximum(shares.sum(axis=0), 1e-30), on_edge)
    return weights.T, np.square((corners * weights).sum(axis=1)).sum(axis=0)


def nearest_on_cloud(cloud: Cloud, points: Floats) -> Floats:
    """Each point's foot on the plane through the cloud's nearest few, of which the nearer count for more."""
    distances, nearest = cloud.neighbours(points, _PLANE_POINTS)
    weights = np.exp(-2 * (distances / np.maximum(distances[:, -1:], 1e-9)) ** 2)
    centres = np.einsum("nk,nkd->nd", weights / weights.sum(axis=1, keepdims=True), cloud.points[nearest])
    normals = cloud.normals_at(points)
    feet: Floats = points + normals * dots(centres - points, normals)[:, None]
    return feet
