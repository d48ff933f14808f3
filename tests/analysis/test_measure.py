import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import KDTree

import canthus
from canthus.analysis.definitions import FORMULAS, Definition, read_definitions
from canthus.analysis.measure import UncertainLandmarks, take
from canthus.geometry.rigid import lengths, move, random_pose
from canthus.landmarks import NAMES, Landmark
from canthus.synthetic.people.changes import with_chin_moved
from canthus.synthetic.people.persons import with_swelling
from canthus.synthetic.surface import sample_skin


def table(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


@pytest.fixture(scope="module")
def measured(face):
    return canthus.measure(face)


@pytest.fixture(scope="module")
def symmetric(head):
    """The left half of the head, and its mirror image, since the small model's mesh has no twins."""
    left_mm = sample_skin(head, np.random.default_rng(0), 1.0, 150).points
    left_mm = left_mm[left_mm[:, 0] > 0]
    return np.vstack([left_mm, left_mm * [-1, 1, 1]])


@pytest.mark.parametrize(
    ("formula", "points", "value"),
    [
        ("distance", [(0, 0, 0), (3, 0, 4)], 5),
        ("angle", [(1, 0, 0), (0, 0, 0), (0, 2, 0)], 90),
        ("angle_in_front", [(9, 10, 0), (0, 0, 0), (0, -10, 10)], 135),
        ("angle_behind", [(0, 10, 0), (0, 0, 0), (0, -10, -10)], 135),  # a receding chin
        ("angle_behind", [(0, 10, 0), (0, 0, 0), (0, -10, 10)], 225),  # a concave profile
        ("ahead_of_line", [(5, 0, -2), (0, 10, 0), (0, -10, 0)], -2),
        ("ratio", [(0, 0, 0), (0, 1, 0), (0, 0, 0), (0, 4, 0)], 0.25),
    ],
)
def test_each_formula(formula, points, value):
    assert FORMULAS[formula].of(np.array(points, float)) == pytest.approx(value)


def test_errors_that_two_landmarks_share_cancel_in_their_distance():
    marks = {name: Landmark(np.array([x, 0.0, 0]), True, 2.0) for name, x in (("a", 0), ("b", 30))}
    margins = [
        take(
            Definition("distance", ("a", "b")),
            UncertainLandmarks(marks, ("a", "b"), np.kron(shared, np.eye(3)), 1, False),
        ).margin95
        for shared in ([[1, 0], [0, 1]], [[1, 0.98], [0.98, 1]])
    ]
    assert_allclose(margins, 1.96 * np.sqrt([2, 0.04]), rtol=1e-3)


def test_the_built_in_measurements_agree_with_the_truth(measured, head):
    definitions = read_definitions((), NAMES)
    assert [each.formula for each in definitions.values()].count("distance") == 29
    is_inside = []
    for name, (formula, landmarks) in definitions.items():
        low, high = measured[name].interval95
        is_inside.append(low < FORMULAS[formula].of(head.landmarks[[NAMES.index(mark) for mark in landmarks]]) < high)
    assert np.mean(is_inside) > 0.85
    assert measured["nasal_width"].margin95 < 2 < measured["nasal_width"].margin95_by_hand
    assert (measured["nasal_width"].status, measured["cranial_base_width"].status) == ("observed", "inferred")


def test_pose_and_unit_change_no_measurement(cloud, measured, rng):
    moved = canthus.measure(move(random_pose(rng), cloud) / 1000)
    for name, each in measured.measurements.items():
        assert moved[name].value == pytest.approx(each.value, abs=0.05)


def test_a_guessed_scale_marks_lengths_but_not_angles(cloud):
    measured = canthus.measure(cloud / 410)
    assert [measured[name].status for name in ("nasal_width", "convexity")] == ["guessed scale", "observed"]


@pytest.mark.parametrize(("stem", "words"), [("mouthSmile", "a smile"), ("jawOpen", "an open mouth")])
def test_an_expression_is_noted(head, measured, rng, stem, words):
    gesture = head.model.expression[[name.startswith(stem) for name in head.model.expression_names]].sum(axis=0)
    making = replace(head, vertices=head.vertices + 0.6 * gesture)
    assert words in canthus.measure(sample_skin(making, rng, 1.3, 130).points).notes[-1]
    assert measured.notes == []


def test_a_symmetric_face_reads_as_one(symmetric):
    asymmetry = canthus.measure(symmetric).asymmetry
    assert asymmetry.rms_mm["face"] < 0.15
    assert_allclose(asymmetry.plane, [1, 0, 0, 0], atol=0.03)
    assert_allclose(list(asymmetry.deviations_mm.values()), 0, atol=0.2)


@pytest.mark.parametrize("to_left_mm", [4, -4])
def test_a_deviated_chin_is_read_on_its_side(head, rng, to_left_mm):
    straight, deviated = (
        canthus.measure(sample_skin(each, rng, 1.1, 150).points).asymmetry.deviations_mm
        for each in (head, with_chin_moved(head, np.array([to_left_mm, 0, 0])))
    )
    assert deviated["chin"] - straight["chin"] == pytest.approx(to_left_mm, abs=0.5)
    assert deviated["nose"] == pytest.approx(straight["nose"], abs=0.3)


def test_the_map_is_positive_on_the_fuller_side_and_empty_without_both(head, cloud, rng):
    face = canthus.locate(sample_skin(with_swelling(head, np.array([48, -15, -15]), 14, 6), rng, 1.2, 150).points)
    left, right = KDTree(face.surface.vertices).query([[50, -15, -12], [-48, -15, -15]])[1]
    heights_mm = canthus.measure(face).asymmetry.heights_mm
    assert heights_mm[left] > 3 > -3 > heights_mm[right]
    one_sided = canthus.measure(cloud[cloud[:, 0] > -5]).asymmetry
    assert one_sided.rms_mm["cheeks"] is one_sided.deviations_mm["chin"] is None


def test_own_definitions_norms_and_corrections(run, save, cloud, face, measured):
    Path("own.toml").write_text('"<b>eye</b> to mouth" = { distance = ["ex", "ch"] }', "utf-8-sig")
    Path("norms.csv").write_text("Measurement;Mean;SD\nNasal width;30,0;2\npalpebral_fissure_length;28;2\n")
    wider = face.landmarks["left_alare"].position + np.array([2, 0, -1])
    Path("fixed.csv").write_text("name,x,y,z\nal_l,{},{},{}\n".format(*wider))
    outputs = [word for suffix in ("csv", "json", "html", "png", "ply", "vtk") for word in ("-o", f"m.{suffix}")]
    options = ["--definitions", "own.toml", "--norms", "norms.csv", "--corrected", "fixed.csv"]
    assert run("measure", save("a.ply", cloud), *options, *outputs).status == 0

    rows = {row["measurement"]: row for row in table("m.csv")}
    width_mm = lengths(wider - face.landmarks["right_alare"].position)
    assert float(rows["nasal_width"]["value"]) == pytest.approx(width_mm, abs=0.01)
    assert float(rows["nasal_width"]["z_score"]) == pytest.approx((width_mm - 30) / 2, abs=0.01)
    assert rows["left_palpebral_fissure_length"]["z_score"]
    assert float(rows["convexity"]["value"]) == pytest.approx(measured["convexity"].value, abs=0.01)
    assert "left_<b>eye</b> to mouth" in json.loads(Path("m.json").read_text("utf-8"))["measurements"]
    assert "<b>eye" not in Path("m.html").read_text("utf-8")
    for mesh in ("m.ply", "m.vtk"):
        shifts_mm = lengths(canthus.read(mesh).points - face.surface.vertices)
        assert shifts_mm[11] == pytest.approx(np.hypot(2, 1), abs=0.01)  # the surface follows the correction
        assert np.median(shifts_mm) < 0.01


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("--definitions", 'w = { distance = ["al_r", "gonion"] }', "'gonion', which is not a landmark"),
        ("--definitions", 'w = { angle = ["al_r", "al_l"] }', "takes 3"),
        ("--definitions", 'w = { area = ["al_r"] }', "exactly one of distance"),
        ("--definitions", "w = 3", "write each as in"),
        ("--norms", "name,mean\nnasal_width,30", "columns measurement, mean and sd"),
        ("--norms", "measurement,mean,sd\nnose,30,2", "no measurement 'nose'"),
        ("--norms", "measurement,mean,sd\nnasal_width,30,0", "sd above 0"),
        ("--norms", "measurement,mean,sd\nnasal_width,30,5,2,1", "more values"),
        ("--norms", "measurement,mean,sd,sex\nnasal_width,36,2,m\nnasal_width,33,2,f", "two rows"),
    ],
)
def test_a_bad_file_is_refused_before_any_scan_is_read(run, option, text, cause):
    Path("bad").write_text(text)
    Path("a.ply").write_text("not a scan")
    status, _, err = run("measure", "a.ply", option, "bad")
    assert (status, err.count("\n")) == (1, 1)
    assert cause in err


def test_a_batch_uses_its_hand_corrections_and_leaves_guesses_empty(run, save, cloud, measured):
    save("scans/whole.ply", cloud)
    save("scans/upper.ply", cloud[cloud[:, 1] > -20])
    assert run("locate", "scans", "-o", "study.tps").status == 0
    (points,) = Path("study-scans").glob("whole*.mrk.json")
    markups = json.loads(points.read_text("utf-8"))
    markups["markups"][0]["controlPoints"][NAMES.index("left_mouth_corner")]["position"][0] += 2
    points.write_text(json.dumps(markups))

    assert (
        run(
            "measure",
            "scans",
            *(word for suffix in ("csv", "json", "html", "png") for word in ("-o", f"study.{suffix}")),
        ).status
        == 0
    )
    upper, whole = table("study.csv")
    assert whole["status"] == "manual"
    assert float(whole["labial_fissure_width_mm"]) == pytest.approx(
        measured["labial_fissure_width"].value + 2, abs=0.05
    )
    assert float(whole["nasal_width_mm_margin95"]) == pytest.approx(measured["nasal_width"].margin95, abs=0.01)
    assert upper["labial_fissure_width_mm"] == upper["chin_deviation_to_left_mm"] == ""
    assert upper["intercanthal_width_mm"]
    twin = canthus.measure_many("scans", results="study-scans").measured["scans/whole.ply"]
    assert twin["labial_fissure_width"].value == pytest.approx(float(whole["labial_fissure_width_mm"]), abs=1e-3)
