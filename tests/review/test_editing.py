"""What each edit does to the point list, the row, the fitted surface and the measurements."""

import json
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import wait_until

import canthus
from canthus.api.options import LocateOptions
from canthus.batch.results import using_results
from canthus.batch.run import locate_many
from canthus.detection import search
from canthus.geometry.rigid import dots, lengths, move, random_pose
from canthus.geometry.sampling import area_vectors
from canthus.landmarks import NAMES, without_side
from canthus.review.definitions import DEFINITIONS
from canthus.review.outputs import Outputs
from canthus.review.review import Edit, Review

SCAN, RESULTS = Path("a.ply"), Path("results")


@pytest.fixture(autouse=True)
def scan(save, cloud, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(SCAN, cloud)


def located():
    return locate_many([SCAN], RESULTS)[0]


@contextmanager
def reviewing(results=RESULTS, table="table.json", **chosen):
    options, entries = LocateOptions(**chosen), locate_many([SCAN], results, LocateOptions(**chosen))
    (outputs := Outputs(paths=[Path(table)])).write(entries)
    review = Review(entries, results, options, outputs)
    try:
        yield review
    finally:
        review.close()


def written():
    return json.loads(Path("table.json").read_bytes())["scans"][0]


def settled(review):
    while (state := review.state(0))["isUpdating"]:
        time.sleep(0.05)
    return state


def accept(review):
    review.apply(0, Edit("accept", seen=settled(review)["pointsDigest"]))


def place(review, name, position):
    review.apply(0, Edit("place", name, tuple(position)))


def point(review, name):
    return next(each for each in review.state(0)["points"] if each["name"] == name)


def test_the_surface_and_the_measurements_follow_a_moved_point():
    first = located()
    before, corner = first.read_shape().vertices_mm, first.marks.landmarks["left_mouth_corner"].position
    width_mm = canthus.measure_many(SCAN, results=RESULTS).measured["a.ply"]["labial_fissure_width"].value
    with reviewing() as review:
        place(review, "left_mouth_corner", np.add(corner, [5, 0, -2]))
        assert point(review, "left_mouth_corner")["isByHand"]
        assert point(review, "nasion")["radiusMm"] == first.marks.landmarks["nasion"].radius95_mm
    entry, number = located(), NAMES.index("left_mouth_corner")
    surface = canthus.read(entry.surface_file)
    assert_allclose(surface.points[: len(NAMES)], entry.marks.positions, atol=1e-6)
    after = entry.read_shape().vertices_mm
    shifts_mm, reaches_mm = lengths(after - before), lengths(before - before[number])
    assert shifts_mm[reaches_mm < 4].mean() > 2.5
    assert np.quantile(shifts_mm[reaches_mm > 45], 0.99) < 0.3
    is_folded = dots(*(area_vectors(each, surface.triangles) for each in (before, after))) < 0
    assert is_folded.sum() <= 2
    measured = canthus.measure_many(SCAN, results=RESULTS).measured["a.ply"]
    assert measured["labial_fissure_width"].value == pytest.approx(width_mm + 5, abs=1.2)


def test_undoing_or_resetting_gives_the_automatic_row_again():
    first = located()
    for last in (Edit("undo"), Edit("reset", "pogonion"), Edit("reset all")):
        with reviewing() as review:
            review.apply(0, Edit("mark missing", "pogonion"))
            assert point(review, "pogonion")["position"] is None
            review.apply(0, last)
            assert point(review, "pogonion")["position"] is not None
        assert located().fields == first.fields


def test_what_slicer_saves_meanwhile_is_kept_and_is_not_undone():
    path = RESULTS / located().landmark_file
    with reviewing() as review:
        review.apply(0, Edit("mark missing", "pogonion"))
        settled(review)
        document = json.loads(path.read_bytes())
        document["markups"][0]["controlPoints"].append({"label": "<b>mole</b>", "position": [30, 10, 0]})
        path.write_text(json.dumps(document))
        assert not review.state(0)["canUndo"]
        review.apply(0, Edit("mark missing", "menton"))
    assert set(NAMES) ^ set(located().marks.landmarks) == {"pogonion", "menton", "<b>mole</b>"}


def test_an_acceptance_lapses_when_the_points_or_the_scan_change(save, cloud):
    with reviewing() as review:
        accept(review)
        review.apply(0, Edit("mark missing", "pogonion"))
        assert not review.state(0)["isAccepted"]
        review.apply(0, Edit("undo"))
        assert review.state(0)["isAccepted"]
    assert located().is_accepted
    save(SCAN, cloud[1:])
    assert not located().is_accepted


def test_an_edit_is_saved_while_the_folder_or_a_table_is_in_use():
    with reviewing() as review:
        accept(review)
        settled(review)
        time.sleep(1.5)  # until the watcher has seen its own writing, and has left the folder
        with using_results(RESULTS):
            review.apply(0, Edit("mark missing", "pogonion"))
            assert "tables are behind" in settled(review)["trouble"]
    assert "pogonion" not in written()["landmarks"]


def test_the_table_follows_a_second_review_and_a_save_in_slicer():
    path = RESULTS / located().landmark_file
    with reviewing() as review:
        accept(review)
        with reviewing(Path("other"), "other.json") as second:
            assert second.state(0)["isAccepted"]
            second.apply(0, Edit("mark missing", "pogonion"))
        wait_until(lambda: "pogonion" not in written()["landmarks"])
        assert not written()["accepted"]
        accept(review)
        wait_until(lambda: written()["accepted"])
        document = json.loads(path.read_bytes())
        document["markups"][0]["controlPoints"][2]["position"][0] += 1
        path.write_text(json.dumps(document))
        wait_until(lambda: not written()["accepted"])


def test_points_that_the_page_never_showed_cannot_be_accepted():
    with reviewing() as review:
        seen = review.state(0)["pointsDigest"]
        review.apply(0, Edit("mark missing", "pogonion"))
        with pytest.raises(canthus.UsageError, match="changed since"):
            review.apply(0, Edit("accept", seen=seen))


def test_an_unreadable_file_cannot_be_accepted():
    SCAN.write_text("nonsense")
    with reviewing() as review, pytest.raises(canthus.UsageError, match="cannot be read"):
        accept(review)


def test_a_damaged_list_is_named_and_can_be_reset():
    path = RESULTS / located().landmark_file
    path.write_text("{")
    with reviewing() as review:
        assert path.name in review.state(0)["trouble"]
        with pytest.raises(canthus.InputError):
            review.apply(0, Edit("mark missing", "pogonion"))
        review.apply(0, Edit("reset all"))
    assert located().status == "ok"


@pytest.fixture
def missed(save, head, mesh, rng, monkeypatch):
    """The true landmarks of a scan in centimetres, tagged RAS, on which the finder sees nothing."""
    monkeypatch.setattr(search, "find_candidates", lambda *_: [])
    pose = random_pose(rng)
    save(SCAN, canthus.Scan(move(pose, mesh.points) / 10, mesh.triangles, space="RAS"))
    assert located().status == "no face"
    return dict(zip(NAMES, move(pose, head.landmarks) / 10, strict=True))


def test_three_points_start_the_fit(missed, rng):
    with reviewing() as review:
        for name in ("right_outer_canthus", "left_outer_canthus", "subnasale"):
            place(review, name, missed[name] + rng.normal(0, 0.1, 3))
    entry = located()
    assert (entry.status, entry.is_flagged, entry.marks.mm_per_unit) == ("manual", True, 10)
    errors_mm = [10 * lengths(entry.marks.landmarks[name].position - missed[name]) for name in NAMES]
    assert np.median(errors_mm) < 1.5
    with reviewing() as review:
        assert review.state(0)["hasFace"]
        review.apply(0, Edit("mark missing", "menton"))
    assert set(NAMES) - set(located().marks.landmarks) == {"menton"}


@pytest.mark.parametrize("units", ["auto", "cm"])
def test_points_with_the_wrong_names_start_no_fit_and_count_only_once_accepted(missed, units):
    wrong = {"right_outer_canthus": "left_outer_canthus", "left_outer_canthus": "right_outer_canthus"}
    with reviewing(units=units) as review:
        for name, true_name in (wrong | {"subnasale": "subnasale"}).items():
            place(review, name, missed[true_name])
    assert (written()["status"], written().get("landmarks"), located().read_shape()) == ("no face", None, None)
    assert "left and right seem to be swapped" in written()["notes"][0]
    with reviewing(units=units) as review:
        accept(review)
    assert (written()["status"], len(written()["landmarks"])) == ("manual", 3)


def test_a_scan_that_was_rescued_can_be_compared_and_registered(missed):
    with reviewing() as review:
        for name in ("right_outer_canthus", "left_outer_canthus", "subnasale"):
            place(review, name, missed[name])
    assert canthus.compare(SCAN, SCAN, corrections="canthus-corrections").trusted
    assert "Corrected by hand" in canthus.register(SCAN, SCAN, corrections="canthus-corrections").notes[0]


def test_each_landmark_has_the_manuals_definition():
    manual = (Path(__file__).parents[2] / "docs/landmarks.md").read_text("utf-8")
    assert all(f"| {DEFINITIONS[without_side(name)]}" in manual for name in NAMES)
