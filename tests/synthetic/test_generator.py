import tarfile
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from canthus import InputError
from canthus.detection.finder.patches import describe, turned_axes, turned_maps
from canthus.geometry.rigid import lengths
from canthus.landmarks import NAMES, mirror_name
from canthus.model.settings import PatchSettings
from canthus.synthetic.coverings import worn
from canthus.synthetic.people.facekit import read_head_model
from canthus.synthetic.people.growth import infant_offsets, size_at
from canthus.synthetic.people.head_model import SMALL_HEAD_MODEL
from canthus.synthetic.people.ict_landmarks import ict_landmarks
from canthus.synthetic.people.persons import draw_person, with_bridged_creases, with_expression
from canthus.synthetic.scanners import cameras
from canthus.synthetic.scenes import damaged_scan, faceless_scan
from canthus.synthetic.surface import sample_skin


@pytest.fixture(scope="module")
def skin(head):
    return sample_skin(head, np.random.default_rng(0), 1.5, 140)


def test_the_small_head_model_is_small():
    assert SMALL_HEAD_MODEL.stat().st_size < 1_000_000


def test_a_one_year_old_has_the_published_shares_of_an_adult(heads):
    infant_mm = size_at(1) * (heads.neutral + infant_offsets(heads))

    def share(first, second):
        pair = heads.landmarks.at(np.array([NAMES.index(first), NAMES.index(second)]))
        return np.divide(*(lengths(np.subtract(*pair.of(vertices))) for vertices in (infant_mm, heads.neutral)))

    assert share("right_outer_canthus", "left_outer_canthus") == pytest.approx(0.859, abs=0.01)
    assert share("right_inner_canthus", "left_inner_canthus") == pytest.approx(0.841, abs=0.01)
    on_cranium = heads.neutral[:, 1] > 50
    assert np.ptp(infant_mm[on_cranium, 2]) / np.ptp(heads.neutral[on_cranium, 2]) == pytest.approx(0.871, abs=0.02)


def test_a_scanner_bridges_the_line_between_the_lips_and_leaves_the_cheeks(head):
    stomion = NAMES.index("stomion")
    scanned = [with_bridged_creases(head, np.random.default_rng(seed)) for seed in range(5)]
    assert np.median([each.landmarks[stomion, 2] - head.landmarks[stomion, 2] for each in scanned]) > 0.3
    assert_allclose(scanned[0].five[2:], head.five[2:], atol=0.01)


def test_eyes_are_shut_about_as_often_as_open(head, rng):
    lids = [NAMES.index("left_upper_lid"), NAMES.index("left_lower_lid")]
    gaps_mm = np.array([np.subtract(*with_expression(head, rng).landmarks[lids, 1]) for _ in range(200)])
    assert 0.4 < np.mean(gaps_mm < np.subtract(*head.landmarks[lids, 1]) - 7) < 0.6


def test_people_range_from_newborns_to_adults(heads, rng):
    widths_mm = [lengths(np.subtract(*draw_person(heads, rng).five[:2])) for _ in range(200)]
    assert min(widths_mm) < 66 < 86 < np.median(widths_mm) < 94 < 98 < max(widths_mm)


def test_people_have_relief_that_the_model_cannot_express(heads, head):
    modes = np.vstack([heads.identity.reshape(len(heads.identity), -1), heads.neutral.ravel()]).T
    left_over = head.vertices.ravel() - modes @ np.linalg.lstsq(modes, head.vertices.ravel())[0]
    assert 0.2 < left_over.std() * 3**0.5 < 2


@pytest.mark.parametrize("loss", [cameras.spherical_hole, cameras.irregular_holes, cameras.cut_field_of_view])
def test_a_loss_removes_the_share_that_it_states(loss, skin, rng):
    before, after = (np.sum(lengths(s.points) < cameras.FACE_RADIUS_MM) for s in (skin, loss(skin, rng, 0.3)))
    assert after / before == pytest.approx(0.7, abs=0.002)


def test_a_profile_view_hides_the_far_side(skin, head):
    seen = KDTree(cameras.single_view(skin, cameras.camera_axes(90, 0), 1.5).points)
    right_mm, left_mm = seen.query(head.five[:2])[0]
    assert left_mm < 3 < 20 < right_mm


def test_a_mask_replaces_the_skin_of_the_nose_and_not_the_eyes(skin, head):
    masked = [worn.mask(skin, head, np.random.default_rng(seed)) for seed in range(9)]
    gaps_mm = np.median([KDTree(scan.points[scan.is_skin]).query(head.five)[0] for scan in masked], axis=0)
    assert gaps_mm[:2].max() < 2 < 5 < gaps_mm[2:].min()


def test_scenes_are_seeded_and_finite(heads, head):
    for seed in range(25):
        first, second = (damaged_scan(head, np.random.default_rng(seed), 2.5, 150) for _ in range(2))
        assert_array_equal(first.points, second.points)
        faceless = faceless_scan(heads, np.random.default_rng(seed), 3.5)
        assert np.isfinite(np.vstack([first.points, faceless.points])).all()
        assert not faceless.is_skin.any()


@pytest.mark.parametrize("turn", [0, 5, 16, 27])
def test_a_turned_map_and_its_axes_agree(turn, rng):
    """On the saddle z = xy, seen along any axes, a cell's height follows from its direction."""
    flat = rng.uniform(-50, 50, (60_000, 2))
    points = np.vstack([np.zeros(3), np.column_stack([flat, flat.prod(axis=1) / 200])])
    patches, turns = describe(KDTree(points), points[:1], PatchSettings()), np.array([turn])
    heights = turned_maps(patches.maps, turns[:, None]).reshape(2, 8, 16)[0, 5]
    first, second, normal = turned_axes(patches.axes, turns, 16)[0]
    angles = (np.arange(16) + 0.5) * np.pi / 8
    x, y, _ = (np.outer(np.cos(angles), first) + np.outer(np.sin(angles), second)).T
    assert np.corrcoef(heights, x * y * normal[2])[0, 1] > 0.99


def test_a_facekit_clone_reads_like_the_npz(shared, tmp_path):
    with tarfile.open(shared / "heads/ict-upstream-sample.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    clone, packed = read_head_model(tmp_path), read_head_model(shared / "heads/ict.npz")
    assert_allclose(clone.neutral, packed.neutral, atol=0.01)
    assert_allclose(clone.identity[0], packed.identity[0], atol=0.02)
    assert_allclose(clone.expression[0], packed.expression[packed.expression_names.index("jawOpen")], atol=0.03)
    exposed = [{frozenset(corners) for corners in m.triangles[m.exposed].tolist()} for m in (clone, packed)]
    assert len(exposed[0] & exposed[1]) > 0.93 * len(exposed[0] | exposed[1])


def test_a_wrong_head_model_is_named(tmp_path):
    np.savez(tmp_path / "other.npz", points=np.zeros(3))
    with pytest.raises(InputError, match=r"other\.npz: cannot be read as a head model"):
        read_head_model(tmp_path / "other.npz")
    with pytest.raises(InputError, match=r"generic_neutral_mesh\.obj: No such file"):
        read_head_model(tmp_path)


def test_a_head_models_digest_covers_all_that_shapes_a_scan(heads):
    renamed = tuple(name.upper() for name in heads.expression_names)
    models = [heads, replace(heads, exposed=~heads.exposed), replace(heads, expression_names=renamed)]
    assert len({model.digest for model in models}) == 3


def test_each_right_landmark_is_its_left_twins_mirror_image(rng):
    left = rng.uniform(1, 100, (20_000, 3))
    neutral = np.vstack([left, left * [-1, 1, 1]])
    places = dict(zip(NAMES, ict_landmarks(neutral).of(neutral), strict=True))
    for name in (name for name in NAMES if name.startswith("right")):
        assert_allclose(places[name], places[mirror_name(name)] * [-1, 1, 1])
