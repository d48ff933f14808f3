"""A hand correction belongs to one scan, is never lost, and changes only what the user changed."""

import csv
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import DATA, draw_adult

import canthus
from canthus.api.options import LocateOptions
from canthus.batch import slot
from canthus.batch.results import using_results
from canthus.batch.run import locate_many
from canthus.batch.tables import batch_bytes, doubtful_first
from canthus.datasets.protocol import face_with_loss

UNSEEN = ("right_nasolabial", "left_nasolabial", "pogonion")
SCAN, RESULTS = Path("scans/a.npy"), Path("results")


@pytest.fixture(autouse=True)
def upper_face(cloud, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SCAN.parent.mkdir()
    np.save(SCAN, cloud[cloud[:, 1] > -14][::2])


@pytest.fixture
def stranger(heads):
    """In the same place and pose."""
    rng = np.random.default_rng(40)
    return face_with_loss(draw_adult(heads, rng), rng, 0).points[::2]


def located(**options):
    (entry,) = locate_many([SCAN], RESULTS, LocateOptions(**options))
    return entry


def edit(entry, change):
    path = RESULTS / entry.landmark_file
    document = json.loads(path.read_bytes())
    change(document["markups"][0]["controlPoints"])
    path.write_text(json.dumps(document))
    return path.read_bytes()


def shift(name, by):
    def change(points):
        point = next(point for point in points if point["label"] == name)
        point["position"] = np.add(point["position"], by).tolist()

    return change


def inferred(entry):
    return {name for name, mark in entry.marks.landmarks.items() if not mark.observed}


def lose_records():
    for path in RESULTS.glob("a-*"):
        if not path.name.endswith(".mrk.json"):
            path.write_bytes(b"")


def kept_files():
    return [path.read_bytes() for path in RESULTS.iterdir()]


def test_a_correction_is_set_aside_for_another_scan_and_returns_with_its_own(stranger):
    own = SCAN.read_bytes()
    correction = edit(located(), shift("nasal_tip", [1, 0, 0]))
    corrected = located()
    np.save(SCAN, stranger)
    for _ in range(2):
        other = located()
        assert (other.status, "set-aside" in other.notes[0]) == ("check", True)
    assert_allclose(other.marks.positions, canthus.locate(SCAN).landmark_set.positions)
    assert correction in kept_files()
    SCAN.write_bytes(own)
    assert located().fields == corrected.fields


def test_a_correction_survives_its_scans_absence_and_a_new_date():
    edit(located(), shift("nasal_tip", [1, 0, 0]))
    SCAN.rename("elsewhere")
    assert located().status == "unreadable"
    shutil.copyfile("elsewhere", SCAN)
    assert located().status == "manual"


@pytest.mark.parametrize("options", [{"method": "paper"}, {"units": 1.02}])
@pytest.mark.parametrize("loses_record", [False, True])
def test_untouched_points_keep_their_flags_when_the_automatic_result_changes(options, loses_record):
    first = located()
    edit(first, shift("nasal_tip", [1, 0, 0]))
    if loses_record:
        lose_records()
    for entry in (located(**options), located()):
        assert entry.status == "manual"
        assert inferred(entry) == inferred(first) >= set(UNSEEN)


def test_a_lost_record_does_not_make_our_own_list_a_correction():
    first = located()
    lose_records()
    assert located().fields == first.fields


def test_a_richer_model_adds_its_landmarks_but_not_those_that_the_user_deleted():
    edit(located(method="paper"), lambda points: points.pop(3))
    assert set(located().marks.landmarks) == set(canthus.locate(SCAN).landmarks) - {"right_nasolabial"}


def test_an_inferred_point_that_is_moved_onto_the_scan_is_observed():
    first = located()
    onto_skin = first.marks.landmarks["glabella"].position - first.marks.landmarks["pogonion"].position
    edit(first, shift("pogonion", onto_skin))
    assert inferred(located()) == inferred(first) - {"pogonion"}


def test_a_point_in_the_air_is_flagged_and_is_not_observed():
    plain = located()
    edit(plain, shift("nasal_tip", [0, 0, 60]))
    entry = located()
    assert (entry.status, "nasal_tip" in inferred(entry)) == ("manual", True)
    assert "nasal_tip lies 60 mm off the scan" in entry.notes[1]
    assert doubtful_first([replace(plain, status="ok"), entry])[0] is entry


def test_an_added_point_reaches_the_tps_only_when_every_scan_has_it():
    scans = [SCAN, Path("scans/b.npy")]
    np.save(scans[1], np.load(SCAN)[1:])
    entries = locate_many(scans, RESULTS)
    for entry, count in zip(entries, (19, 20), strict=True):
        edit(entry, lambda points: points.append(points[7] | {"label": "F-1"}))
        again = locate_many(scans, RESULTS)
        assert batch_bytes(again, ".tps").count(b"LM3=%d" % count) == 2
        assert "F-1" in again[0].notes[1]
        assert b"F-1_x_mm" in batch_bytes(again, ".csv")


def test_a_list_that_is_saved_while_its_scan_is_worked_on_is_kept(monkeypatch):
    first, finish = located(), slot.Slot.finish
    saved = []
    with monkeypatch.context() as patch:
        patch.setattr(
            slot.Slot,
            "finish",
            lambda *arguments: (saved.append(edit(first, shift("nasal_tip", [1, 0, 0]))), finish(*arguments)),
        )
        located(units="mm")
    assert (located().status, [(RESULTS / first.landmark_file).read_bytes()]) == ("manual", saved)


def test_a_damaged_list_is_named_and_left_alone():
    path = RESULTS / located().landmark_file
    path.write_text("{")
    entry = located()
    assert (entry.status, path.name in entry.notes[0], path.read_text("utf-8")) == ("unreadable", True, "{")


def test_a_folder_is_refused_while_another_run_has_it():
    with using_results(RESULTS), pytest.raises(canthus.OutputError, match="in use by another run"):
        located()
    assert located().marks.landmarks


def test_scans_and_results_may_be_on_different_drives(monkeypatch):
    def on_another_drive(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr(os.path, "relpath", on_another_drive)
    assert located().marks.landmarks


@pytest.fixture
def released():
    """A folder of format 1 with a moved nasal tip, and the row that the release made of it."""
    shutil.copytree(DATA / "format-1/batch", ".", dirs_exist_ok=True)
    return next(csv.DictReader(Path("table.csv").read_text("utf-8").splitlines()))


@pytest.mark.parametrize("options", [{}, {"method": "paper"}])
def test_a_folder_of_format_1_opens_with_its_correction(released, options):
    for _ in range(2):
        row = next(csv.DictReader(batch_bytes([located(**options)], ".csv").decode().splitlines()))
        assert row | {"notes": ""} == released | {"notes": ""}


def test_a_correction_of_format_1_does_not_pass_to_another_person(released, stranger):
    correction = (RESULTS / released["landmark_file"]).read_bytes()
    np.save(SCAN, stranger)
    assert located().status == "check"
    assert correction in kept_files()


def table_rows(entries):
    return list(csv.DictReader(batch_bytes(entries, ".csv").decode().splitlines()))


def test_a_folder_of_format_2_opens_with_its_correction_and_its_acceptances():
    shutil.copytree(DATA / "format-2/batch", ".", dirs_exist_ok=True)
    released = csv.DictReader(Path("table.csv").read_text("utf-8").splitlines())
    expected = [row | {"notes": ""} for row in released]
    for results in (Path("other"), RESULTS, RESULTS):  # it is found even before it is opened itself
        rows = table_rows(locate_many([SCAN, Path("scans/b.npy")], results))
        for row, old in zip(rows, expected, strict=True):
            assert (row["status"], row["accepted"]) == (old["status"], "True")
            numbers = [name for name in old if name.endswith("_mm") and old[name]]
            assert [float(row[name]) for name in numbers] == pytest.approx([float(old[n]) for n in numbers], abs=0.02)
        assert rows[1]["glabella_status"] == ""


def test_a_correction_that_format_2_set_aside_returns_with_its_scan():
    shutil.copytree(DATA / "format-2/batch", ".", dirs_exist_ok=True)
    (path,) = RESULTS.glob("a-*.mrk.json")
    record = Path(str(path).replace(".mrk", ""))
    path.rename(str(path).replace(".mrk", f".set-aside-{json.loads(record.read_bytes())['scan_sha256'][:12]}.mrk"))
    record.unlink()
    assert located().status == "manual"


def test_a_results_folder_that_is_handed_on_alone_keeps_its_corrections():
    edit(located(), shift("nasal_tip", [1, 0, 0]))
    corrected = located()
    shutil.rmtree("canthus-corrections")
    assert located().fields == corrected.fields


def test_edits_in_two_results_folders_both_count_and_each_list_follows():
    first, (second,) = located(), locate_many([SCAN], Path("other"))
    edit(first, shift("nasal_tip", [1, 0, 0]))
    edit(replace(second, landmark_file=f"../other/{second.landmark_file}"), shift("glabella", [1, 0, 0]))
    entry = located()
    assert {name for name, mark in entry.marks.landmarks.items() if not mark.radius95_mm} == {"nasal_tip", "glabella"}
    assert_allclose(canthus.read_landmarks(RESULTS / entry.landmark_file).positions, entry.marks.positions)


def test_two_copies_of_a_scan_share_a_correction_until_each_has_its_own():
    scans = [SCAN, shutil.copy(SCAN, Path("scans/b.npy"))]
    entries = locate_many(scans, RESULTS)
    tip = entries[0].marks.landmarks["nasal_tip"].position
    for entry, by in zip(entries, (1, 2), strict=True):
        edit(entry, shift("nasal_tip", [by, 0, 0]))
    shifts = [entry.marks.landmarks["nasal_tip"].position[0] - tip[0] for entry in locate_many(scans, RESULTS)]
    assert shifts == pytest.approx([1, 2])
    assert locate_many([shutil.copy(SCAN, Path("scans/c.npy"))], RESULTS)[0].status == "manual"


def test_a_doubtful_scan_stays_doubtful_after_an_edit(cloud):
    np.save(SCAN, cloud[cloud[:, 1] > 12])
    first = located()
    edit(first, shift("glabella", [1, 0, 0]))
    entry = located()
    assert (entry.status, entry.notes[1:], entry.is_doubtful) == ("manual", first.notes, True)


def test_a_known_distance_lies_between_the_corrected_points():
    known = ("right_outer_canthus", "left_outer_canthus", 91.5)
    first = located(known_distance=known)
    edit(first, shift("left_outer_canthus", [3, 0, -3]))
    entry = located(known_distance=known)
    assert (entry.outer_canthal_mm, entry.scale_is_estimate) == (pytest.approx(91.5), False)
    assert entry.marks.mm_per_unit < 0.98 * first.marks.mm_per_unit


def test_a_schemes_point_that_was_left_alone_follows_its_template(face):
    glabella, nasion = (face.landmarks[name].position for name in ("glabella", "nasion"))
    edit(located(scheme=canthus.Scheme(face, {"mine": glabella})), shift("nasal_tip", [1, 0, 0]))
    entry = located(scheme=canthus.Scheme(face, {"mine": nasion}))
    assert entry.status == "manual"
    assert_allclose(entry.marks.landmarks["mine"].position, nasion, atol=2)
    assert "mine" not in located().marks.landmarks
