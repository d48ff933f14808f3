import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from canthus import UsageError
from canthus.geometry.cloud import Cloud, is_near_any, principal_frame
from canthus.geometry.modes import principal_modes
from canthus.geometry.nearest import nearest_on_mesh
from canthus.geometry.rigid import invert, move, procrustes, random_pose
from canthus.geometry.sampling import grid_cells, in_ball, sample_triangles, unhidden, voxel_means
from canthus.landmarks import upright_from_five


@pytest.mark.parametrize("seed", range(5))
def test_procrustes_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    source, weights = rng.normal(size=(5, 3)), rng.uniform(0.1, 1, 5)
    target = move(random_pose(rng), source) + rng.normal(0, 0.1, (5, 3))
    centred = [points - np.average(points, axis=0, weights=weights) for points in (target, source)]
    expected = Rotation.align_vectors(*centred, weights)[0].as_matrix()
    assert_allclose(procrustes(source, target, weights)[:3, :3], expected, atol=1e-9)


def test_procrustes_recovers_a_motion_of_three_points(rng):
    source, pose = rng.normal(size=(3, 3)), random_pose(rng)
    assert_allclose(procrustes(source, move(pose, source)), pose, atol=1e-8)


def test_procrustes_never_reflects_or_scales(rng):
    source = rng.normal(size=(6, 3))
    assert np.linalg.det(procrustes(source, source * [-2, 2, 2])) == pytest.approx(1)


@pytest.mark.parametrize(
    ("points", "weights", "message"),
    [
        (np.eye(3)[:2], None, "at least three"),
        (np.eye(3), np.array([1.0, 1, 0]), "at least three"),
        (np.outer(np.arange(4), [1, 2, 3]), None, "one line"),
        (np.ones((4, 3)), None, "one line"),
    ],
)
def test_degenerate_procrustes_is_refused(points, weights, message):
    with pytest.raises(UsageError, match=message):
        procrustes(points, points, weights)


def test_invert(rng):
    pose = random_pose(rng)
    assert_allclose(invert(pose) @ pose, np.eye(4), atol=1e-12)


def test_voxel_means():
    points = np.array([[0.1, 0.1, 0.1], [0.3, 0.5, 0.7], [-0.5, 0, 0]])
    assert_allclose(voxel_means(points, 1.0), [[-0.5, 0, 0], [0.2, 0.3, 0.4]])


def test_meshes_are_sampled_by_area_and_evenly(rng):
    vertices = np.array([[0.0, 0, 0], [3, 0, 0], [0, 3, 0], [-1, 0, 0]])
    points, chosen = sample_triangles(vertices, np.array([[0, 1, 2], [0, 2, 3]]), np.array([4.5, 1.5]), 8000, rng)
    assert np.mean(chosen == 0) == pytest.approx(0.75, abs=0.001)
    assert_allclose(points[chosen == 0].mean(axis=0), [1, 1, 0], atol=0.03)


def test_a_near_point_hides_a_far_one():
    points = np.array([[0.5, 0.5, 10], [0.5, 0.5, 0], [5, 5, 0]])
    assert unhidden(points, 1, 1).tolist() == [True, False, True]


def test_the_principal_frame_moves_with_the_points(rng):
    points = rng.exponential(size=(500, 3)) * [1, 2, 3]
    moved = move(random_pose(rng), points)
    assert_allclose(move(principal_frame(moved), moved), move(principal_frame(points), points), atol=1e-8)


def test_contact_measures_height_over_a_plane_and_not_past_its_edge():
    plane = Cloud(np.mgrid[:30, :30, :1].reshape(3, -1).T.astype(float))
    heights, cover = plane.contact(np.array([[10.3, 10.4, -2], [34, 10, 0]])).heights(np.array([[0.0, 0, 1]] * 2))
    assert heights[0] == pytest.approx(2)
    assert cover[0] > 0.95
    assert cover[1] < 1e-6
    assert plane.spacing == pytest.approx(1, abs=0.15)


def test_normals_agree_with_the_least_eigenvector(rng):
    cloud = Cloud(move(random_pose(rng), rng.normal(size=(14, 3)) * [3, 2, 0.5]))
    variances, directions = np.linalg.eigh(np.cov(cloud.points.T, bias=True))
    assert abs(cloud.normals_at(cloud.points[:1])[0] @ directions[:, 0]) == pytest.approx(1)
    assert cloud.roughness(cloud.points) == pytest.approx(variances[0] ** 0.5)


def test_principal_modes_have_the_samples_spread(rng):
    samples = (rng.normal(size=(4000, 1, 3)) * [5, 2, 0.1] + 7).astype(np.float32)
    modes = principal_modes(samples, samples.mean(axis=0), 2, rng)
    assert_allclose(np.abs(modes[:, 0]), [[5, 0, 0], [0, 2, 0]], atol=0.2)


def test_the_upright_frame_has_x_left_y_up_z_forward(rng):
    five = np.array([[-45.0, 35, -6], [45, 35, -6], [0, 0, 24], [-35, -35, -6], [35, -35, -6]])
    moved = move(random_pose(rng), five)
    assert_allclose(move(upright_from_five(moved), moved), five, atol=1e-9)


def test_the_nearest_point_of_a_mesh_is_the_one_that_trimesh_finds(rng):
    ball = trimesh.creation.icosphere(1, 10)
    vertices, points = np.array(ball.vertices) * [1, 2, 0.5], rng.normal(0, 9, (200, 3))
    triangles = np.vstack([ball.faces, [[0, 0, 1]]])  # with one that has no area
    feet = nearest_on_mesh(vertices, triangles, points, probe_spacing=3).of(vertices)
    expected = trimesh.proximity.closest_point_naive(trimesh.Trimesh(vertices, ball.faces), points)[1]
    assert_allclose(np.linalg.norm(feet - points, axis=1), expected, atol=0.05)


@pytest.mark.parametrize("size", [0.01, 0.5, 1e-9])
def test_grid_cells_are_numbered_in_order_whether_the_grid_is_full_or_empty(rng, size):
    points = rng.normal(size=(3000, 3))
    cells = np.floor(points / size).clip(-(2**20), 2**20 - 1)
    assert_array_equal(grid_cells(points, size), np.unique(cells[:, ::-1], axis=0, return_inverse=True)[1].ravel())


@pytest.mark.parametrize("count", [0, 5, 200])
def test_the_points_near_any_of_some_places(rng, count):
    points, places = rng.normal(size=(2000, 3)), rng.normal(size=(count, 3))
    expected = (np.linalg.norm(points[:, None] - places, axis=2) < 0.4).any(axis=1)
    assert_array_equal(is_near_any(points, places, 0.4), expected)


def test_a_ball_holds_no_point_without_a_return():
    points = np.array([[1, 0, 0], [np.nan, 0, 0], [1e200, 0, 0], [np.inf, 0, 0], [3, 0, 0]])
    assert_array_equal(in_ball(points, [0.5, 0, 0], 2), points[:1])
