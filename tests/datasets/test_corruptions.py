import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

import canthus
from canthus.cli.corrupt import _PATTERN
from canthus.datasets.corruptions import PATTERNS, STRIPE_PERIOD_MM, STRUCTURED, corrupt
from canthus.geometry.rigid import lengths, move, random_pose


@pytest.fixture
def lose(cloud, head):
    return lambda name, share=0.3, seed=0: corrupt(cloud, head.five, name, share, np.random.default_rng(seed))


def test_there_are_twelve_patterns_beside_the_sphere_and_the_help_names_them():
    assert len(STRUCTURED) == 12
    assert _PATTERN.replace(",", "").replace(" or ", " ").rstrip(".").split() == list(PATTERNS)


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_removes_its_share_and_follows_its_seed(lose, cloud, name):
    for share in (0, 0.3, 0.5, 0.99):
        result = lose(name, share)
        assert len(result.points_mm) == result.kept.sum() == len(cloud) - round(share * len(cloud))
    assert_array_equal(lose(name).points_mm, lose(name).points_mm)
    if not PATTERNS[name].distort:
        assert_array_equal(lose(name).points_mm, cloud[lose(name).kept])


def test_no_two_patterns_are_the_same(lose):
    assert len({lose(name).points_mm.tobytes() for name in PATTERNS}) == len(PATTERNS)
    assert lose("spherical", seed=1).kept.tolist() != lose("spherical", seed=2).kept.tolist()


def test_left_is_the_subjects_left(lose, head):
    right_eye, left_eye = head.five[:2]
    assert lose("left").points_mm[:, 0].max() < left_eye[0]
    assert lose("right").points_mm[:, 0].min() > right_eye[0]


@pytest.mark.parametrize(("name", "index"), [("right-canthus", 0), ("left-canthus", 1), ("nasal-tip", 2)])
def test_a_targeted_loss_is_a_ball_about_its_landmark(lose, cloud, head, name, index):
    distances_mm, kept = lengths(cloud - head.five[index]), lose(name).kept
    assert distances_mm[~kept].max() <= distances_mm[kept].min()


@pytest.mark.parametrize(("name", "axis"), [("vertical-stripes", 0), ("horizontal-stripes", 1)])
def test_stripes_repeat_across_their_axis(lose, cloud, name, axis):
    strengths = np.abs(np.exp(2j * np.pi * cloud[~lose(name).kept] / STRIPE_PERIOD_MM).mean(axis=0))
    assert strengths[axis] > 0.8
    assert strengths[1 - axis] < 0.2


def test_a_contiguous_loss_is_one_piece_and_depth_loss_takes_the_far_side(lose, cloud):
    for seed in range(3):
        lost = KDTree(cloud[~lose("contiguous", seed=seed).kept])
        assert np.bincount(connected_components(lost.sparse_distance_matrix(lost, 4))[1]).max() > 0.95 * lost.n
    kept, is_far = lose("depth").kept, cloud[:, 2] < np.median(cloud[:, 2])
    assert kept[is_far].mean() < kept[~is_far].mean() - 0.2


def test_quantisation_and_sensor_noise_move_points_a_little(lose, cloud):
    quantised, sensed = lose("quantised"), lose("sensor")
    assert_array_equal(quantised.points_mm, cloud[quantised.kept].round())
    assert_array_equal(sensed.points_mm[:, :2], cloud[sensed.kept, :2])
    assert 0.2 < np.std(sensed.points_mm[:, 2] - cloud[sensed.kept, 2]) < 0.8


def test_the_command_finds_the_face_in_any_pose_and_unit(run, save, cloud, head, rng):
    pose = random_pose(rng)
    path = save("scan.ply", move(pose, cloud) / 1000)
    assert run("corrupt", path, "--pattern", "nasal-tip", "--share", "0.25", "-o", "out.ply").status == 0
    left = canthus.read("out.ply").points
    assert len(left) == 0.75 * len(cloud)
    assert_allclose(KDTree(canthus.read(path).points).query(left)[0], 0)
    assert lengths(left * 1000 - move(pose, head.five[2])).min() > 35


def test_the_command_keeps_a_meshs_remaining_triangles(run, save, mesh):
    assert run("corrupt", save("mesh.ply", mesh), "--share", "0.5", "-o", "out.ply").status == 0
    left = canthus.read("out.ply")
    assert abs(len(left.points) - len(mesh.points) / 2) <= 0.5
    before, after = (scan.points[scan.triangles].mean(axis=1) for scan in (mesh, left))
    assert 0.4 < len(after) / len(before) < 0.5
    assert KDTree(before).query(after)[0].max() < 1e-3


def test_the_command_can_crop_to_the_face_first(run, save, mesh, head):
    assert run("corrupt", save("mesh.ply", mesh), "--face-only", "--share", "0", "-o", "out.ply").status == 0
    assert 90 < lengths(canthus.read("out.ply").points - head.five.mean(axis=0)).max() / head.size < 110


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("--pattern random", 0),
        ("--pattern left", 3),
        ("--pattern up", 2),
        *((f"--share {s}", 2) for s in (1, 30, "nan")),
    ],
)
def test_only_some_patterns_need_a_face_and_a_wrong_request_is_refused(run, save, rng, arguments, status):
    path = save("noise.ply", rng.normal(0, 50, (500, 3)))
    assert run("corrupt", path, *arguments.split(), "-o", "out.ply").status == status
    assert path.with_name("out.ply").exists() == (status == 0)
