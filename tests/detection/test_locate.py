import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from support import camera_view, draw_adult, five_error, positions

import canthus
from canthus.datasets.protocol import face_with_loss
from canthus.detection.finder.scouts import choose_scouts
from canthus.geometry.rigid import invert, lengths, move, random_pose
from canthus.geometry.sampling import grid_cells, voxel_means
from canthus.landmarks import FIVE, NAMES
from canthus.model.loading import FILES, SHIPPED_BUNDLE
from canthus.synthetic.coverings import props, worn
from canthus.synthetic.people.persons import with_expression, with_swelling
from canthus.synthetic.scenes import faceless_scan
from canthus.synthetic.surface import sample_skin


@pytest.mark.parametrize(("loss", "most_mm", "most_paper_mm"), [(0, 1.1, 1.5), (0.3, 1.8, 2.7), (0.5, 3.0, 5.5)])
def test_the_shipped_bundle_on_generated_heads(heads, loss, most_mm, most_paper_mm):
    rng, errors, paper_errors, covered, radii = np.random.default_rng(5), [], [], [], []
    for _ in range(20):
        head, pose = with_expression(draw_adult(heads, rng), rng), random_pose(rng)
        face = canthus.locate(move(pose, face_with_loss(head, rng, loss).points), "mm")
        misses_mm = lengths(positions(face) - move(pose, head.landmarks))
        errors.append(misses_mm[:5])
        paper_errors.append(lengths(face.experts.fused - move(pose, head.five)))
        radii_mm = [mark.radius95_mm for mark in face.landmarks.values()]
        covered.append(misses_mm < radii_mm)
        radii.append(radii_mm[:5])
    assert np.mean(errors) < most_mm
    assert np.mean(paper_errors) < most_paper_mm
    assert np.mean(covered) > 0.95
    assert np.mean(radii) < 4 * np.mean(errors)


def test_the_shipped_bundle_is_under_15_mb():
    assert sum(path.stat().st_size for path in SHIPPED_BUNDLE.iterdir()) < 15e6


def test_the_same_input_gives_the_same_answer_on_one_core_or_two(mesh, cloud, monkeypatch):
    answers = []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        answers.append(np.append(positions(canthus.locate(mesh)), canthus.register(cloud, mesh).matrix))
    assert_array_equal(*answers)


@pytest.mark.parametrize("reach_mm", [0, 300, 1e7])
def test_the_answer_moves_with_the_input(cloud, face, reach_mm):
    rng = np.random.default_rng(int(reach_mm))
    pose = random_pose(rng, reach_mm)
    moved = canthus.locate(move(pose, rng.permutation(cloud)))
    assert_allclose(move(invert(pose), positions(moved)), positions(face), atol=0.01)


@pytest.mark.parametrize("junk", [[np.nan, 0, 0], [np.inf, -np.inf, 1], [3e38] * 3, [5e4, 0, 0], [0, 900, 0]])
def test_junk_and_duplicates_change_nothing(cloud, face, junk):
    dirty = np.vstack([[junk] * 50, cloud, cloud[:3000]])
    assert_allclose(positions(canthus.locate(dirty)), positions(face), atol=0.01)


def test_a_spike_on_a_mesh_changes_nothing(mesh):
    count = len(mesh.points)
    triangles = np.vstack([mesh.triangles, [[0, 1, count], [0, 1, count + 1]]])
    spiked = canthus.Scan(np.vstack([mesh.points, [[1e6, 0, 0], [np.nan] * 3]]), triangles)
    assert_allclose(positions(canthus.locate(spiked)), positions(canthus.locate(mesh)), atol=0.01)


@pytest.mark.parametrize(("unit", "mm_per_unit"), [("cm", 10), ("m", 1000), ("in", 25.4)])
def test_units_are_recognised(cloud, face, unit, mm_per_unit):
    for units in ("auto", unit):
        found = canthus.locate(cloud / mm_per_unit, units)
        assert (found.mm_per_unit, found.scale_is_estimate) == (mm_per_unit, False)
        assert_allclose(positions(found) * mm_per_unit, positions(face), atol=0.01)


@pytest.mark.parametrize("mm_per_unit", [0.013, 3.3, 410.0])
def test_an_unscaled_scan_is_found_and_called_an_estimate(cloud, head, mm_per_unit):
    found = canthus.locate(cloud / mm_per_unit)
    assert found.scale_is_estimate
    assert "estimate" in found.notes[0]
    assert found.mm_per_unit == pytest.approx(mm_per_unit, rel=0.12)
    assert five_error(found, head.five / mm_per_unit) * mm_per_unit < 1.5


def test_a_known_distance_fixes_the_scale(cloud, head):
    width_mm = float(lengths(head.five[0] - head.five[1]))
    found = canthus.locate(cloud / 410, known_distance=(*FIVE[:2], width_mm))
    assert not found.scale_is_estimate
    assert found.outer_canthal_mm == pytest.approx(width_mm)
    assert found.mm_per_unit == pytest.approx(410, rel=0.025)
    with pytest.raises(canthus.UsageError, match="is it in mm"):
        canthus.locate(cloud / 410, known_distance=(*FIVE[:2], width_mm / 10))


def test_each_expert_and_the_gate_are_on_the_result(cloud, face, head):
    assert tuple(face.landmarks) == NAMES
    assert face.experts.gate_open
    assert_array_equal(face.experts.fused, face.experts.clean)
    holed = canthus.locate(cloud[lengths(cloud - head.five[0]) > 35], method="paper")
    assert not holed.experts.gate_open
    assert holed.experts.visibility[0] < 0.1 < 0.9 < holed.experts.visibility[1]
    assert_array_equal(positions(holed), holed.experts.fused)
    assert [mark.observed for mark in holed.landmarks.values()] == [False, True, True, True, True]


def test_an_inferred_landmark_has_a_wider_radius(cloud, face, head):
    holed = canthus.locate(cloud[lengths(cloud - head.five[2]) > 40]).landmarks["nasal_tip"]
    assert holed.radius95_mm > face.landmarks["nasal_tip"].radius95_mm + 1.5


@pytest.mark.parametrize(("yaw", "pitch"), [(90, 0), (-75, 0), (0, 55), (30, -40)])
def test_single_views_out_to_a_profile(head, rng, yaw, pitch):
    assert five_error(canthus.locate(camera_view(head, rng, yaw, pitch)), head.five) < 3


def test_a_sparse_noisy_cloud(head, rng):
    assert five_error(canthus.locate(rng.permutation(camera_view(head, rng, noise_mm=1.2))[:1500]), head.five) < 3.5


@pytest.mark.parametrize("covering", [worn.hair, worn.beard, worn.mask, worn.cloth_on_face])
def test_coverings_do_not_drag_the_fit(head, rng, covering):
    face = canthus.locate(covering(sample_skin(head, rng, 1.5, 160), head, rng).points)
    assert five_error(face, head.five) < 2.5
    if covering is worn.mask:
        assert [face.landmarks[name].observed for name in FIVE] == [True, True, False, False, False]


def test_a_face_in_a_room(head, rng):
    room = [props.box(rng, np.array([1500.0, 1200, 1400]), 18), props.folded_sheet(rng, 400, 5) - [0, 0, 230]]
    assert five_error(canthus.locate(np.vstack([camera_view(head, rng), *room]) / 1000), head.five / 1000) < 0.002


@pytest.mark.parametrize("width_mm", [12, 22])
def test_a_swelling_is_followed_within_a_millimetre(head, rng, width_mm):
    swollen = with_swelling(head, np.array([48, -5, -15]), width_mm, 5)
    skin = sample_skin(swollen, rng, 0.5, 120).points
    surface = canthus.locate(skin[::8]).surface
    peak = swollen.vertices[lengths(swollen.vertices - head.vertices).argmax()]
    on_swelling = lengths(surface.vertices - peak) < 1.5 * width_mm
    assert surface.observed[on_swelling].all()
    assert KDTree(skin).query(surface.vertices[on_swelling])[0].max() < 1


def test_the_fitted_surface_marks_what_is_inferred(cloud, face):
    half = canthus.locate(cloud[cloud[:, 0] > 0]).surface
    assert_array_equal(half.triangles, face.surface.triangles)
    assert not half.observed[half.vertices[:, 0] < -6].any()
    assert half.observed[(half.vertices[:, 0] > 3) & face.surface.observed].mean() > 0.95


def test_several_faces_are_counted_and_can_be_chosen(cloud, head):
    scene = np.vstack([cloud[cloud[:, 1] > -30] + [400, 0, 0], cloud])
    first, second = canthus.locate(scene), canthus.locate(scene, face=2)
    assert first.faces_in_scan == 2
    assert "2 faces" in first.notes[0]
    assert five_error(first, head.five) < 1.5
    assert five_error(second, head.five + np.array([400, 0, 0])) < 2.5
    with pytest.raises(canthus.UsageError, match="no face 3"):
        canthus.locate(scene, face=3)
    assert "moving scan holds 2 faces" in canthus.register(scene, cloud).reasons[0]
    assert canthus.register(second, cloud).trusted


@pytest.mark.parametrize("seed", range(8))
def test_no_face_where_there_is_none(heads, seed):
    with pytest.raises(canthus.NoFaceError, match="array: no face found; its unit was taken to be mm"):
        canthus.locate(faceless_scan(heads, np.random.default_rng(seed), 2.5).points, "mm")


@pytest.mark.parametrize("points", [np.outer(np.arange(500), [1, 1, 0]), np.mgrid[:40, :40, :1].reshape(3, -1).T * 4])
def test_a_line_and_a_plane_have_no_face(points):
    with pytest.raises(canthus.NoFaceError):
        canthus.locate(points)


@pytest.mark.parametrize(
    ("source", "options", "error", "cause"),
    [
        (np.eye(3), {}, canthus.InputError, "too few points: 3 are usable"),
        (np.ones((5000, 3)), {}, canthus.InputError, "too few points: 1 are usable"),
        (np.zeros((0, 3)), {}, canthus.InputError, "no points"),
        (np.zeros((500, 2)), {}, canthus.InputError, r"shape \(N, 3\)"),
        ([["a", "b", "c"]], {}, canthus.InputError, "real numbers"),
        (np.eye(3), {"units": "feet"}, canthus.UsageError, "units must be"),
        (np.eye(3), {"method": "best"}, canthus.UsageError, "method must be"),
        (np.eye(3), {"known_distance": ("nose", "chin", 9)}, canthus.UsageError, "two different landmarks"),
    ],
)
def test_bad_arguments(source, options, error, cause):
    with pytest.raises(error, match=cause):
        canthus.locate(source, **options)


@pytest.mark.parametrize("name", [*FILES, "manifest.json"])
def test_a_damaged_bundle_names_the_file(tmp_path, name):
    folder = shutil.copytree(SHIPPED_BUNDLE, tmp_path / "bundle")
    (folder / name).write_bytes((folder / name).read_bytes()[:500])
    with pytest.raises(canthus.BundleError, match=f"{name}: .*damaged"):
        canthus.load_bundle(folder)
    (folder / name).unlink()
    with pytest.raises(canthus.BundleError, match=f"{name}: .*No such file"):
        canthus.load_bundle(folder)


def test_a_newer_bundle_asks_for_an_upgrade(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(canthus.BundleError, match=r"format 99 .* upgrade"):
        canthus.load_bundle(tmp_path)


def test_a_guessed_unit_searches_a_bounded_part_of_a_large_scene_and_finds_its_face(head, rng):
    walls = props.box(rng, np.array([2400.0, 2000, 2200]), 6)
    scene = np.vstack([camera_view(head, rng), walls])
    scouts = choose_scouts(voxel_means(scene, 4), np.bincount(grid_cells(scene, 4)), 46, most=100)
    assert len(scouts) == 100
    assert np.count_nonzero(lengths(scouts) < 130) >= 12
    assert five_error(canthus.locate(scene / 1000), head.five / 1000) < 0.002
