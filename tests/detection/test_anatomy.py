"""Where landmarks are placed on the scan itself, when they count as observed, and how a face is stood upright."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from support import DATA, draw_adult, five_error, positions

import canthus
from canthus.detection.anatomical import anatomical_from_scan
from canthus.geometry.mesh import neighbour_means
from canthus.geometry.rigid import lengths, move, random_pose
from canthus.landmarks import CLASSIC, NAMES, mirror_name
from canthus.synthetic.fields import ramp, smooth_noise
from canthus.synthetic.people.persons import draw_person, with_bridged_creases, with_swelling
from canthus.synthetic.surface import sample_skin

EARS = ["right_preauricular", "left_preauricular", "right_tragion", "left_tragion"]


def as_mesh(head):
    return canthus.Scan(head.vertices.astype(float), head.model.triangles[head.model.exposed])


def errors_mm(face, head, names):
    return np.array([lengths(face.landmarks[name].position - head.landmarks[NAMES.index(name)]) for name in names])


def inferred(face):
    return [name for name, mark in face.landmarks.items() if not mark.observed]


def gaps_mm(scan, points):
    corners = scan.points[scan.triangles]
    near = (corners[np.argsort(lengths(corners.mean(axis=1) - at))[:200]] for at in points)
    feet = (trimesh.triangles.closest_point(some, np.tile(at, (200, 1))) for some, at in zip(near, points, strict=True))
    return np.array([np.nanmin(lengths(some - at)) for some, at in zip(feet, points, strict=True)])


def with_gesture(head, stem, weight):
    is_made = [name.startswith(stem) for name in head.model.expression_names]
    return replace(head, vertices=head.vertices + weight * head.model.expression[is_made].sum(axis=0))


@pytest.fixture(scope="module")
def scanned(head):
    return canthus.locate(as_mesh(with_bridged_creases(head, np.random.default_rng(0))))


def test_observed_landmarks_and_vertices_lie_on_the_mesh(scanned):
    assert inferred(scanned) == []
    assert scanned.notes == []
    assert gaps_mm(scanned.scan, positions(scanned)).max() < 1e-6
    assert scanned.surface.observed.mean() > 0.97
    assert gaps_mm(scanned.scan, scanned.surface.vertices[scanned.surface.observed][::40]).max() < 1e-6


def test_the_surface_is_one_even_symmetric_sheet_that_begins_with_the_landmarks(scanned):
    surface, mean_mm = scanned.surface, scanned.model.surface.mean
    mesh = trimesh.Trimesh(mean_mm, surface.triangles, process=False)
    assert len(np.unique(surface.triangles)) == len(surface.vertices) > 7000
    assert (mesh.euler_number, mesh.is_winding_consistent) == (1, True)
    assert mesh.vertex_normals[NAMES.index("nasal_tip"), 2] > 0.9
    assert np.divide(*np.quantile(mesh.edges_unique_length, [0.99, 0.01])) < 2
    assert_allclose(mean_mm[surface.mirror_vertices], mean_mm * [-1, 1, 1], atol=1e-6)
    assert [NAMES[twin] for twin in surface.mirror_vertices[: len(NAMES)]] == list(map(mirror_name, NAMES))
    assert_allclose(surface.vertices[: len(NAMES)], positions(scanned), atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_shut_eyes_have_their_lids_and_corners_on_the_slit(heads, seed):
    rng = np.random.default_rng(seed)
    head = with_gesture(draw_adult(heads, rng), "eyeBlink", 1)
    face = canthus.locate(as_mesh(head))
    corners, lids = ([f"{side}_{kind}" for side in ("right", "left")] for kind in ("outer_canthus", "upper_lid"))
    assert not {*corners, *lids} & set(inferred(face))
    assert errors_mm(face, head, corners).max() < 2
    assert errors_mm(face, head, lids).max() < 4  # an open lid would be 9 mm away


def test_lids_are_inferred_where_noise_hides_whether_they_are_shut(cloud, face, rng):
    noisy = canthus.locate(cloud + rng.normal(0, 1.2, cloud.shape))
    assert "left_upper_lid" in set(inferred(noisy)) - set(inferred(face))
    assert noisy.landmarks["left_outer_canthus"].observed
    assert noisy.landmarks["left_upper_lid"].radius95_mm < 16


def test_unseen_lids_may_be_open_or_shut(cloud, face):
    blind = canthus.locate(cloud[np.abs(cloud[:, 1] - 35) > 16]).landmarks["left_upper_lid"]
    assert not blind.observed
    assert blind.radius95_mm > 7 > face.landmarks["left_upper_lid"].radius95_mm


def test_the_chin_of_a_wide_open_mouth_is_not_put_on_the_lip(head, rng):
    gaping = with_gesture(head, "jawOpen", 1)
    face = canthus.locate(sample_skin(gaping, rng, 1.4, 160).points)
    assert errors_mm(face, gaping, ["lower_lip", "pogonion", "menton"]).max() < 4
    assert inferred(face) == ["stomion"]


def test_low_set_ears_are_found(head, rng):
    x, y, z = head.model.neutral.T
    lowering = ramp(2 - np.sqrt((np.abs(x) - 80) ** 2 + (y - 26) ** 2 + (z + 94) ** 2) / 30)
    lowered = replace(head, vertices=head.vertices + np.outer(lowering, [0, -8, -4]))
    assert errors_mm(canthus.locate(sample_skin(lowered, rng, 1.3, 160).points), lowered, EARS).max() < 2.5


def test_ears_under_hair_are_inferred(head, rng):
    skin_mm = sample_skin(head, rng, 1.4, 160).points
    x, y, z = skin_mm.T
    hair_mm = 84 - 0.002 * (y - 30) ** 2 - 0.003 * (z + 85) ** 2 + 1.5 * smooth_noise(rng, skin_mm[:, 1:], 7)[:, 0]
    skin_mm[:, 0] += np.sign(x) * ramp((-55 - z) / 10) * (hair_mm - np.abs(x)) * (np.abs(x) > 50)
    assert set(EARS) <= set(inferred(canthus.locate(skin_mm)))


def test_a_scalp_model_with_smoothed_eyes_has_them_inferred(face):
    vertices, triangles = face.surface.vertices.copy(), face.surface.triangles
    on_eyes = np.hypot(np.abs(vertices[:, 0]) - 33, vertices[:, 1] - 35) < 26
    on_eyes &= np.abs(vertices[:, 0]) > 9
    averaging = neighbour_means(triangles, len(vertices))
    for _ in range(150):
        vertices[on_eyes] = (averaging @ vertices)[on_eyes]
    smoothed = canthus.locate(canthus.Scan(vertices, triangles))
    assert {"right_outer_canthus", "left_inner_canthus"} <= set(inferred(smoothed))
    assert smoothed.landmarks["nasal_tip"].observed


def test_a_feature_that_the_model_cannot_fit_gets_a_note(head, rng):
    cleft = with_swelling(head, np.array([6, -26, 12]), 3.0, -7)
    (note,) = canthus.locate(sample_skin(cleft, rng, 1.0, 130).points).notes
    assert "fits poorly around" in note
    assert "crista_philtri" in note


def test_a_size_outside_the_trained_range_gets_a_note(cloud):
    assert "outside the trained range" in canthus.locate(cloud * 1.3, "mm").notes[0]


@pytest.mark.parametrize(("age_years", "mm_per_unit"), [(0, 1), (0, 25.4), (0.25, 10), (1, 1000)])
def test_an_infant_is_found_in_the_right_unit(heads, age_years, mm_per_unit):
    rng = np.random.default_rng(4)
    infant = draw_person(heads, rng, age_years)
    face = canthus.locate(sample_skin(infant, rng, 1.0, 130).points / mm_per_unit)
    assert (face.mm_per_unit, face.scale_is_estimate) == (mm_per_unit, False)
    assert ["by its size alone" in note for note in face.notes] == [True] * (mm_per_unit in (10, 25.4))
    assert five_error(face, infant.five / mm_per_unit) * mm_per_unit < 1.5


def test_an_adult_shrunk_to_an_infants_size_is_not_taken_for_one(cloud):
    assert canthus.locate(cloud * 0.6).scale_is_estimate


def test_the_frankfort_plane_is_level_and_the_face_is_square(heads):
    face = canthus.locate(canthus.Scan(heads.neutral.astype(float), heads.triangles[heads.exposed]))
    upright_mm = dict(zip(NAMES, move(anatomical_from_scan(face), positions(face)), strict=True))
    assert_allclose(upright_mm["nasion"], 0, atol=1e-6)
    assert abs(upright_mm["pogonion"][2]) < 10
    assert upright_mm["left_outer_canthus"][1] - upright_mm["left_tragion"][1] == pytest.approx(16, abs=1)
    for name, position_mm in upright_mm.items():
        assert_allclose(position_mm * [-1, 1, 1], upright_mm[mirror_name(name)], atol=1.5)


def test_the_anatomical_frame_is_steady(cloud, face, rng):
    partial = canthus.locate(move(random_pose(rng), cloud[cloud[:, 0] > -30]) / 1000)
    whole, other = (move(anatomical_from_scan(found), positions(found)) for found in (face, partial))
    assert lengths(whole - other)[:5].max() < 2.5


def test_a_deviated_jaw_does_not_tilt_the_midsagittal_plane(head, cloud, face):
    deviated = canthus.locate(cloud + np.outer(ramp((-20 - cloud[:, 1]) / 45), [6, 0, 0]))
    lefts = [anatomical_from_scan(found)[0, :3] for found in (face, deviated)]
    assert np.degrees(lengths(lefts[0] - lefts[1])) < 0.4


def test_a_bundle_of_format_1_gives_its_own_landmarks_and_surface(cloud, head):
    old, shipped = canthus.load_bundle(DATA / "format-1/bundle"), canthus.load_bundle()
    # The sample's networks are too small to find a face, so the shipped ones stand in.
    usable = replace(old, finder=shipped.finder, clean=shipped.clean, occlusion=shipped.occlusion)
    face = canthus.locate(cloud, model=usable)
    assert tuple(face.landmarks) == CLASSIC
    assert five_error(face, head.five) < 3
    assert all(0 < mark.radius95_mm < np.inf for mark in face.landmarks.values())
    with np.load(DATA / "format-1/bundle/face_model.npz") as stored:
        assert_array_equal(face.surface.triangles, stored["triangles"])
    assert_allclose(face.surface.vertices[:19], positions(face), atol=1e-9)
    assert_allclose(move(anatomical_from_scan(face), face.landmarks["nasion"].position), 0, atol=1e-6)
