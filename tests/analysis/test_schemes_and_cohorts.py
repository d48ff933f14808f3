import csv
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import KDTree
from support import draw_adult

import canthus
from canthus.analysis.procrustes import are_outliers, mean_face_mm, mean_from_face
from canthus.geometry.rigid import lengths, move, random_pose
from canthus.io.text import csv_text
from canthus.landmarks import NAMES
from canthus.synthetic.people.persons import with_swelling
from canthus.synthetic.surface import sample_skin


def as_mesh(head):
    return canthus.Scan(head.vertices.astype(float), head.model.triangles[head.model.exposed])


@pytest.fixture(scope="module")
def marked(heads):
    """Three hundred vertices of the face's skin, away from the eyeballs and the slits, by name."""
    surface_mm = canthus.load_bundle().face_model.surface.mean
    x, y, z = heads.neutral.T
    is_clear = (KDTree(surface_mm).query(heads.neutral)[0] < 1.3) & (z > -45) & (np.hypot(np.abs(x) - 32, y - 35) > 18)
    vertices = np.random.default_rng(0).choice(
        np.intersect1d(np.flatnonzero(is_clear), heads.triangles[heads.exposed]), 300, False
    )
    return {f"point {number}": int(vertex) for number, vertex in enumerate(vertices, 1)}


@pytest.fixture(scope="module")
def scheme(head, marked):
    return canthus.Scheme(as_mesh(head), {name: head.vertices[vertex] for name, vertex in marked.items()})


def test_hundreds_of_points_are_carried_to_another_face(heads, scheme, marked, rng):
    other, pose = draw_adult(heads, rng), random_pose(rng)
    skin_mm = sample_skin(other, rng, 1.1, 150).points
    face = canthus.locate(move(pose, skin_mm[lengths(skin_mm - [45, -15, -12]) > 25]) / 10, scheme=scheme)
    assert tuple(face.landmarks) == (*NAMES, *marked)
    truth_mm, marks = other.vertices[list(marked.values())], [face.landmarks[name] for name in marked]
    errors_mm = lengths(np.array([mark.position for mark in marks]) * 10 - move(pose, truth_mm))
    observed, radii_mm = (np.array([getattr(mark, field) for mark in marks]) for field in ("observed", "radius95_mm"))
    assert errors_mm[observed].mean() < 1.5
    assert np.mean(errors_mm < radii_mm) > 0.9
    in_hole_mm = 25 - lengths(truth_mm - [45, -15, -12])
    assert not observed[in_hole_mm > 6].any()
    assert observed[in_hole_mm < -5].mean() > 0.97


def test_the_template_gets_its_own_points_back(head, scheme, marked):
    face = canthus.locate(as_mesh(head), scheme=scheme)
    assert np.median(lengths(face.landmark_set.only(marked).positions - head.vertices[list(marked.values())])) < 0.1


def test_a_point_beyond_the_surface_is_refused_by_name(head, face):
    with pytest.raises(canthus.InputError, match=r"does not reach 'inion' \(\d+ mm\)$"):
        canthus.Scheme(face, {"tip": head.five[2], "inion": [0, 40, -200]})


def test_templates_are_averaged_and_must_agree(face):
    def marked_at(name):
        return canthus.Scheme(face, {"mine": face.landmarks[name].position})

    mean = canthus.Scheme.average([marked_at("nasion"), marked_at("glabella")])
    carried = canthus.locate(face.scan, scheme=mean).landmarks
    assert lengths(carried["mine"].position - (carried["nasion"].position + carried["glabella"].position) / 2) < 1.5
    with pytest.raises(canthus.InputError, match=r"'mine' lies .* is it the same point"):
        canthus.Scheme.average([marked_at("nasion"), marked_at("pogonion")])


def test_the_command_writes_the_scheme_in_its_own_order(run, save, cloud, face):
    points = {name: face.landmarks[ours].position for name, ours in (("z, last", "nasion"), ("=a", "nasal_tip"))}
    Path("marks.csv").write_text(csv_text([("name", "x", "y", "z"), *((name, *at) for name, at in points.items())]))
    template = ["--scheme", save("template.ply", cloud), "marks.csv"]
    assert (
        run("locate", save("scans/a.ply", cloud).parent, *template, *template, "-o", "s.tps", "-o", "s.csv").status == 0
    )
    assert_allclose(canthus.read_landmarks("s.tps").positions, list(points.values()), atol=0.3)
    assert "'=a_x_mm" in Path("s.csv").read_text("utf-8")
    assert "is an input" in run("locate", "scans/a.ply", *template, "-o", "marks.csv").err


def test_procrustes_removes_pose_and_size_and_ignores_what_was_not_observed(rng):
    shape_mm = rng.normal(0, 30, (200, 3))
    faces_mm = np.array([move(random_pose(rng), shape_mm * size) for size in (0.9, 1, 1.1)])
    observed = np.ones((3, 200), bool)
    observed[1, :50], faces_mm[1, :50] = False, faces_mm[1, :50] + 5
    mean_mm = mean_face_mm(faces_mm, observed, shape_mm)
    assert_allclose(mean_mm, shape_mm, atol=0.05)
    onto_mean = mean_from_face(faces_mm[0], observed[0], mean_mm, is_scaled=True)
    assert_allclose(move(onto_mean, faces_mm[0]), shape_mm, atol=0.05)
    assert are_outliers(np.array([2, 2.4, 1.8, 2.9, 2.2, 6])).tolist() == [False] * 5 + [True]


def test_a_cohort_as_a_table_and_a_mean_face_with_its_outlier_flagged(run, save, head, rng):
    for number in range(6):
        person = with_swelling(head, np.array([48, -25, -15]), 24, 9 if number == 5 else rng.uniform(0, 0.5))
        save(
            f"scans/p{number}.ply",
            move(random_pose(rng), sample_skin(person, rng, 1.6, 130).points) / (1000 if number else 1),
        )
    outputs = [word for suffix in ("csv", "npz", "json", "ply", "html", "png") for word in ("-o", f"c.{suffix}")]
    assert run("cohort", "scans", *outputs).status == 0

    rows = list(csv.DictReader(Path("c.csv").read_text("utf-8").splitlines()))
    assert [row["status"] for row in rows] == ["ok"] * 5 + ["check"]
    assert "from the mean face" in json.loads(Path("c.json").read_text("utf-8"))["scans"][5]["notes"][-1]
    with np.load("c.npz") as arrays:
        points_mm, observed, mean_mm = arrays["points_mm"], arrays["observed"], arrays["mean_mm"]
    assert float(rows[2]["z3"]) == pytest.approx(points_mm[2, 2, 2], abs=1e-3)
    assert [int(rows[2][f"observed{number + 1}"]) for number in range(len(mean_mm))] == observed[2].tolist()
    assert lengths(points_mm[0] - points_mm[1])[observed[:2].all(axis=0)].mean() < 0.7
    assert_allclose(canthus.read("c.ply").points, mean_mm)

    raw = canthus.cohort("scans", alignment="none", results="c-scans")
    assert_allclose(
        raw.points_mm[1, 2], canthus.locate("scans/p1.ply").landmarks["nasal_tip"].position * 1000, atol=0.01
    )


def test_a_slip_on_the_template_does_not_become_an_asymmetry(face):
    surface, number = face.surface, int(lengths(face.surface.vertices - [40, 0, 0]).argmin())
    left, right = surface.vertices[[number, surface.mirror_vertices[number]]]
    marks = {"a": left + np.array([0, 1, 0]), "b": right, "mole": left + np.array([0, -8, 0])}
    first, second, mole = canthus.Scheme(face, marks).points.on_mean_mm
    assert lengths(first * [-1, 1, 1] - second) < 1e-9
    assert lengths(mole - canthus.Scheme(face, {"mole": marks["mole"]}).points.on_mean_mm[0]) < 1e-9
