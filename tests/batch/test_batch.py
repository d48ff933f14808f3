import csv
import json
import re
from io import BytesIO
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import Client
from numpy.testing import assert_allclose
from PIL import Image

from canthus.api.options import LocateOptions
from canthus.batch import run as batch_run
from canthus.batch import work
from canthus.batch.entry import Entry
from canthus.batch.run import locate_many
from canthus.batch.slot import inputs_fingerprint
from canthus.batch.tables import batch_bytes
from canthus.report.sheet import MOST_PICTURED

SHIFT_MM = 100


@pytest.fixture
def study(save, cloud, tmp_path):
    save("study/one/face.ply", cloud)
    save("study/two/face.ply", (cloud + SHIFT_MM) / 1000)
    return sorted((tmp_path / "study").rglob("*.ply"))


@pytest.fixture
def located(monkeypatch):
    """The names of the scans that are really worked on."""
    names, outcome = [], batch_run.work_on
    monkeypatch.setattr(
        batch_run, "work_on", lambda path, *rest: names.append(path.parent.name) or outcome(path, *rest)
    )
    return names


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def tip_mm(row):
    return np.array([float(row[f"nasal_tip_{axis}_mm"]) for axis in "xyz"])


def test_one_table_in_millimetres_with_the_doubtful_first(run, study, save, cloud, face, tmp_path):
    (tmp_path / "study/broken.stl").write_text("nonsense")
    (tmp_path / "study/one/texture.png").write_text("not a depth image")
    save("=half<i>.ply", cloud[cloud[:, 1] > 12])
    outputs = [word for suffix in ("csv", "tps", "html", "png", "json") for word in ("-o", f"study/all.{suffix}")]
    for _ in range(2):  # the second run must not take the first's outputs for scans
        status, _, err = run("locate", "study", "=half<i>.ply", *outputs)
        rows = table(tmp_path / "study/all.csv")
        assert (status, [row["status"] for row in rows]) == (1, ["unreadable", "check", "ok", "ok"])
    assert "broken.stl: cannot be read" in err
    assert rows[1]["scan"] == "'=half<i>.ply"
    by_unit = {row["mm_per_unit"]: row for row in rows[2:]}
    assert_allclose(tip_mm(by_unit["1.0"]), face.landmarks["nasal_tip"].position, atol=0.01)
    assert_allclose(tip_mm(by_unit["1000.0"]), tip_mm(by_unit["1.0"]) + SHIFT_MM, atol=0.01)
    assert len({row["landmark_file"] for row in rows}) == 4
    assert len(list((tmp_path / "study/all-scans").glob("*.ply"))) == 3
    assert (tmp_path / "study/all.tps").read_text("utf-8").count("LM3=19") == 3
    assert len(json.loads((tmp_path / "study/all.json").read_text("utf-8"))["scans"]) == 4
    page = (tmp_path / "study/all.html").read_text("utf-8")
    assert page.index("broken.stl") < page.index("=half&lt;i&gt;.ply") < page.index("face.ply")


def test_a_killed_run_resumes_and_a_changed_scan_or_option_is_redone(study, located, tmp_path):
    def kill():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        locate_many(study, tmp_path / "results", advance=kill)
    assert [entry.status for entry in locate_many(study, tmp_path / "results")] == ["ok", "ok"]
    assert located == ["one", "two"]
    study[1].write_bytes(study[0].read_bytes())
    locate_many(study, tmp_path / "results")
    assert located[2:] == ["two"]
    entries = locate_many(study, tmp_path / "results", LocateOptions(method="paper"))
    assert [(entry.status, len(entry.marks.landmarks)) for entry in entries] == [("ok", 5)] * 2


def test_a_correction_replaces_its_row_and_is_never_overwritten(run, study, tmp_path):
    run("locate", "study", "-o", "all.csv")
    before = next(row for row in table(tmp_path / "all.csv") if "two" in row["scan"])
    path = tmp_path / "all-scans" / before["landmark_file"]
    document = json.loads(path.read_text("utf-8"))
    document["markups"][0]["controlPoints"][2]["position"][0] += 0.003
    document["markups"][0]["coordinateSystem"] = "RAS"
    for point in document["markups"][0]["controlPoints"]:
        point["position"] = (np.array(point["position"]) * [-1, -1, 1]).tolist()
    path.write_text(json.dumps(document))
    for options in ([], ["--method", "paper"], []):
        assert run("locate", "study", "-o", "all.csv", *options).status == 0
        other, row = table(tmp_path / "all.csv")
        assert (other["status"], row["status"], row["nasal_tip_radius95_mm"]) == ("ok", "manual", "")
        assert_allclose(tip_mm(row), tip_mm(before) + np.array([3, 0, 0]), atol=0.001)
        assert json.loads(path.read_text("utf-8")) == document


def test_a_scan_in_the_folder_is_never_replaced(run, study, cloud, tmp_path):
    np.savetxt(tmp_path / "study/cloud.csv", cloud, delimiter=",")
    assert "is an input" in run("locate", "study", "-o", "study/cloud.csv").err
    assert "holds other files" in run("locate", "study", "--results", "study/one").err


def test_jobs_give_the_same_table(run, study, tmp_path):
    run("locate", "study", "-o", "a.tps")
    assert run("locate", "study", "-o", "b.tps", "--jobs", 2).status == 0
    assert (tmp_path / "a.tps").read_text("utf-8") == (tmp_path / "b.tps").read_text("utf-8")


def test_workers_follow_a_change_of_folder(study, monkeypatch):
    units_mm = []
    for path in study:
        monkeypatch.chdir(path.parent)
        (entry,) = locate_many([Path("face.ply")], Path("results"), jobs=2)
        units_mm.append(entry.marks.mm_per_unit)
    assert units_mm == [1, 1000]


@pytest.mark.filterwarnings("ignore")  # Dask's own
def test_dask_carries_a_batch(study, tmp_path):
    with Client(n_workers=1, host="127.0.0.1", dashboard_address=None), joblib.parallel_config(backend="dask"):
        entries = locate_many(study, tmp_path / "results", jobs=-1)
    assert [entry.marks.mm_per_unit for entry in entries] == [1, 1000]


def test_whatever_might_be_a_scan_gets_a_row_or_is_named(run, study, save, cloud, tmp_path):
    folder = tmp_path / "study"
    save("elsewhere/notes.ply", cloud)
    for name, target in {
        "linked": tmp_path / "elsewhere",
        "gone.ply": "x.ply",
        "loop.ply": "loop.ply",
        "up": ".",
    }.items():
        (folder / name).symlink_to(target)
    for name in ("head.fbx", ".hidden.ply", "README.txt", "skin.jpg", ".DS_Store"):
        (folder / name).write_text("something")
    Image.new("I;16", (4, 4)).save(folder / "depth.png")
    status, _, err = run("locate", "study", "-o", "all.csv")
    rows = {row["scan"].removeprefix("study/"): row["status"] for row in table(tmp_path / "all.csv")}
    located = dict.fromkeys(["linked/notes.ply", "one/face.ply", "two/face.ply"], "ok")
    assert (status, rows) == (1, located | {"gone.ply": "unreadable", "loop.ply": "unreadable"})
    assert set(re.findall(r"study/(\S+): passed over", err)) == {"head.fbx", ".hidden.ply", "depth.png", "up"}


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("a.mhd", "NDims = 3\nElementDataFile = a.raw\n"),
        ("a.nhdr", "NRRD0004\ndata file: a.raw\n"),
        ("a.gltf", '{"buffers": [{"uri": "a.raw"}]}'),
    ],
)
def test_a_change_of_a_data_file_is_a_change_of_the_scan(tmp_path, name, header):
    (tmp_path / name).write_text(header)
    hashes = []
    for content in ("one", "other"):
        (tmp_path / "a.raw").write_text(content)
        hashes += [
            inputs_fingerprint(tmp_path / name, LocateOptions(), ""),
            LocateOptions().scan_sha256(tmp_path / name),
        ]
    assert len(set(hashes)) == 4


def test_the_picture_of_a_large_batch_shows_the_most_doubtful_and_stops_growing():
    def height(count):
        entries = [Entry(scan=f"{number}.ply", status="ok", notes=[]) for number in range(count)]
        return Image.open(BytesIO(batch_bytes(entries, ".png"))).height

    assert height(MOST_PICTURED) < height(MOST_PICTURED + 1) == height(2000)


def test_a_fault_of_our_own_is_named_as_one_and_keeps_its_traceback(run, study, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(work, "surface_ply", lambda _: 1 / 0)
        status, _, err = run("locate", "study", "-o", "all.csv")
    assert (status, {row["status"] for row in table(tmp_path / "all.csv")}) == (1, {"failed"})
    assert "in _outcome" in Path(re.search(r"all-scans/\S+\.log", err)[0]).read_text("utf-8")
    assert run("locate", "study", "-o", "all.csv").status == 0


def test_the_face_of_a_scan_that_was_removed_is_named(run, study, tmp_path):
    assert "also holds" not in run("locate", *study, "--results", "kept").out
    study[0].unlink()
    assert "also holds the faces" in run("locate", "study", "--results", "kept").out


def test_pictures_are_drawn_only_for_a_sheet(run, study, tmp_path):
    for suffix, count in ((".csv", 0), (".png", 2)):
        run("locate", "study", "-o", f"all{suffix}")
        assert len(list((tmp_path / "all-scans").glob("*.png"))) == count


@pytest.mark.parametrize(("mm_per_unit", "status"), [(10, "check"), (25.4, "check"), (1000, "ok")])
def test_a_scan_taken_for_centimetres_or_inches_by_its_size_is_to_be_checked(
    save, cloud, tmp_path, mm_per_unit, status
):
    scans = [save("a.ply", cloud / mm_per_unit)]
    rows = [locate_many(scans, tmp_path / "results", LocateOptions(units))[0] for units in ("auto", mm_per_unit)]
    assert [row.status for row in rows] == [status, "ok"]
