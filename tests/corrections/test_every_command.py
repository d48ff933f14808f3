"""A correction is found by its scan's content, by every command that locates that scan."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import draw_adult

import canthus
from canthus.batch.run import locate_many

FOLDER, SAID = "canthus-corrections", "Corrected by hand"


@pytest.fixture
def corner(save, cloud, tmp_path, monkeypatch):
    """Where the left corner of the mouth of scans/a.ply was put, in a list that no run has read yet."""
    monkeypatch.chdir(tmp_path)
    save("scans/a.ply", cloud)
    Path("review").mkdir()
    (entry,) = locate_many([Path("scans/a.ply")], Path("review/study-scans"))
    document = json.loads((path := Path("review/study-scans", entry.landmark_file)).read_bytes())
    (point,) = (each for each in document["markups"][0]["controlPoints"] if each["label"] == "left_mouth_corner")
    point["position"] = np.add(point["position"], [4, 0, -1.5]).tolist()
    path.write_text(json.dumps(document))
    return point["position"]


@pytest.mark.parametrize(
    "words",
    ["locate A", "measure A", "align A", "register A A", "compare A A", "track frames A -o poses.csv"],
)
def test_a_command_uses_it_and_says_so(run, corner, words):
    shutil.copytree("scans", "frames")
    outcome = run(*words.replace("A", "scans/a.ply").split())
    assert (outcome.status, SAID in outcome.out) == (0, True)


@pytest.mark.parametrize("command", ["locate", "measure", "cohort"])
def test_a_batch_uses_it_under_any_name_and_from_a_folder_below(run, corner, command, monkeypatch):
    Path("scans/a.ply").rename("scans/renamed.ply")
    Path("scans").rename("subjects")
    monkeypatch.chdir("review")
    assert "hand corrections for 1 of 1" in run(command, "../subjects", "-o", "table.json").out
    assert json.loads(Path("table.json").read_bytes())["scans"][0]["status"] == "manual"


def test_python_uses_it_only_when_given_the_folder(corner):
    for source in ("scans/a.ply", canthus.read("scans/a.ply")):
        assert canthus.locate(source, corrections=FOLDER).landmarks["ch_l"].position == pytest.approx(corner)
    assert not canthus.locate("scans/a.ply").notes
    assert canthus.measure_many("scans", corrections=FOLDER).entries[0].status == "manual"


def test_a_scan_whose_points_were_replaced_does_not_get_its_files_correction(corner):
    scan = canthus.read("scans/a.ply")
    with pytest.raises(canthus.UsageError, match="found by a scan's file"):
        canthus.locate(replace(scan, points=scan.points + 5), corrections=FOLDER)


def test_a_missing_point_keeps_its_row_in_one_scans_tps(run, corner):
    (path,) = Path("review/study-scans").glob("*.mrk.json")
    document = json.loads(path.read_bytes())
    del document["markups"][0]["controlPoints"][0]
    path.write_text(json.dumps(document))
    assert run("locate", "scans/a.ply", "-o", "a.tps", "-o", "a.json", "-o", "a.png").status == 0
    assert Path("a.tps").read_text("utf-8").splitlines()[:2] == ["LM3=19", "NA NA NA"]
    assert run("measure", "scans/a.ply", "-o", "m.png").status == 0


def test_a_damaged_correction_or_a_misspelt_folder_is_refused_and_not_passed_over(run, corner):
    assert "no such folder" in run("measure", "scans/a.ply", "--corrections", "corections").err
    run("locate", "scans/a.ply")
    (file,) = Path(FOLDER).glob("a-*.json")
    file.write_text("{")
    assert file.name in run("measure", "scans/a.ply").err


def test_a_command_with_nothing_to_keep_makes_no_folder(run, save, cloud):
    run("locate", save("a.ply", cloud), save("b.ply", cloud))
    assert not Path(FOLDER).exists()


def test_given_landmarks_must_be_this_persons_and_rightly_named(face, head, heads):
    names = face.model.landmark_names
    assert not canthus.measure(face, landmarks=dict(zip(names, head.landmarks, strict=True))).notes
    for seed in range(5):
        other = draw_adult(heads, np.random.default_rng([41, seed]))
        with pytest.raises(canthus.UsageError, match="do not lie on it"):
            canthus.measure(face, landmarks=dict(zip(names, other.landmarks, strict=True)))
    place = face.landmarks["left_inner_canthus"].position
    with pytest.raises(canthus.UsageError, match="is it left_inner_canthus"):
        canthus.measure(face, landmarks={"left_inner_cantus": place})
    assert "No measurement uses" in canthus.measure(face, landmarks={"mole": place}).notes[0]
