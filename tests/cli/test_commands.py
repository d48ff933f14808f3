import json
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from support import positions

import canthus
from canthus.geometry.rigid import lengths, move, random_pose, scaling
from canthus.synthetic.coverings import props

MOVING_FROM_HEAD = scaling(0.001) @ random_pose(np.random.default_rng(3))


@pytest.fixture
def pair(save, cloud, mesh):
    colours = np.tile(np.array([9, 8, 7], np.uint8), (len(cloud), 1))
    return save("moving.ply", canthus.Scan(move(MOVING_FROM_HEAD, cloud), colours=colours)), save("fixed.ply", mesh)


def test_help_imports_nothing_heavy():
    code = "import sys, canthus.cli; print(*{'numpy', 'scipy', 'onnxruntime', 'torch'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_the_runtimes_telemetry_is_off_before_it_loads():
    code = (
        "import os, sys\n"
        "sys.addaudithook(lambda event, details: event == 'import' and details[0] == 'onnxruntime'"
        " and print(os.environ.get('ORT_DISABLE_TELEMETRY')))\n"
        "from canthus import locate"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env={}).stdout == "1\n"


def test_demo_prints_a_small_true_error_and_leaves_files_to_try(run, tmp_path):
    status, out, _ = run("demo", "try")
    assert status == 0
    assert float(out.split("True error at the middle of the head: ")[1].split()[0]) < 0.5
    for line in out.split("Now try:\n")[1].splitlines():
        assert run(*line.split()[1:]).status == 0
    (tmp_path / "try/head.ply").write_text("the user's own")
    assert "not replaced" in run("demo", "try").err
    assert (tmp_path / "try/head.ply").read_text("utf-8") == "the user's own"


def test_locate_prints_a_table_and_writes_each_output(run, save, cloud, face, tmp_path):
    status, out, _ = run("locate", save("a.ply", cloud), "-o", "a.json", "-o", "a.MRK.JSON", "-o", "fit.ply")
    document = json.loads((tmp_path / "a.json").read_text("utf-8"))
    assert status == 0
    assert f"{face.landmarks['nasal_tip'].position[2]:.2f}" in next(
        row for row in out.splitlines() if "nasal_tip" in row
    )
    assert f"Outer canthi: {face.outer_canthal_mm:.1f} mm" in out
    assert_allclose([mark["position"] for mark in document["landmarks"].values()], positions(face))
    assert (document["format_version"], document["canthus_version"]) == (1, canthus.__version__)
    assert document["weights_sha256"] == canthus.load_bundle().sha256
    assert len(canthus.read_landmarks(tmp_path / "a.MRK.JSON").landmarks) == 37
    fitted = trimesh.load(tmp_path / "fit.ply", process=False)
    assert_array_equal(fitted.metadata["_ply_raw"]["vertex"]["data"]["observed"], face.surface.observed)


def test_register_writes_the_transform_and_the_moved_scan(run, pair, cloud, tmp_path):
    status, out, _ = run("register", *pair, "-o", "t.json", "-o", "t.txt", "-o", "moved.ply", "--target", "0,0,-70")
    document, moved = json.loads((tmp_path / "t.json").read_text("utf-8")), canthus.read(tmp_path / "moved.ply")
    assert (status, document["trusted"], document["reasons"]) == (0, True, [])
    assert "Trusted" in out
    assert 0 < document["targets"][0]["bound95_mm"] < 1
    assert np.loadtxt(tmp_path / "t.txt").tolist() == document["matrix"]
    assert lengths(moved.points - cloud).max() < 0.2
    assert moved.colours[0].tolist() == [9, 8, 7]


@pytest.mark.parametrize("transform", ["t.json", "t.txt", "t.tfm"])
def test_apply_moves_scans_and_landmarks_there_and_back(run, pair, cloud, face, tmp_path, transform):
    run("register", *pair, "-o", transform)
    run("locate", "moving.ply", "-o", "m.fcsv")
    assert run("apply", transform, "moving.ply", "-o", "there.csv").status == 0
    assert run("apply", transform, "there.csv", "-o", "back.ply", "--inverse").status == 0
    assert run("apply", transform, "m.fcsv", "-o", "f.pp").status == 0
    assert lengths(canthus.read(tmp_path / "there.csv").points - cloud).max() < 0.2
    assert_allclose(canthus.read(tmp_path / "back.ply").points, canthus.read(pair[0]).points, atol=1e-8)
    assert lengths(positions(canthus.read_landmarks(tmp_path / "f.pp")) - positions(face)).max() < 0.2


def test_register_takes_a_tps_file_for_a_scan_in_metres(run, pair):
    run("locate", "moving.ply", "-o", "m.tps")
    assert run("register", *pair, "--moving-landmarks", "m.tps", "--exclude", "left").status == 0


def test_an_untrusted_registration_leaves_nothing_bare(run, save, cloud, mesh, tmp_path):
    outputs = [word for name in ("t.json", "t.png", "t.txt", "t.tfm", "moved.obj") for word in ("-o", name)]
    command = ["register", save("big.ply", cloud * 1.1), save("head.ply", mesh), *outputs]
    status, out, err = run(*command)
    assert (status, "NOT TRUSTED" in out, err.count("not written")) == (4, True, 3)
    assert {path.name for path in tmp_path.iterdir()} == {"big.ply", "head.ply", "t.json", "t.png"}
    assert run("apply", "t.json", "big.ply", "-o", "x.ply").status == 4
    assert run("apply", "t.json", "big.ply", "-o", "x.ply", "--force").status == 0
    assert run(*command, "--force").status == 4
    assert (tmp_path / "moved.obj").exists()


def test_align(run, pair, tmp_path):
    assert run("align", "moving.ply", "-o", "upright.ply", "-o", "t.json").status == 0
    upright = canthus.locate(tmp_path / "upright.ply")
    assert upright.mm_per_unit == 1
    assert_allclose(upright.landmarks["nasion"].position, 0, atol=0.02)
    run("apply", "t.json", "moving.ply", "-o", "again.ply")
    assert (tmp_path / "again.ply").read_bytes() == (tmp_path / "upright.ply").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("locate gone.ply", 1, "gone.ply: No such file"),
        ("align .", 1, ".: is a folder of 5 scans, where one scan is needed"),
        ("locate few.ply", 1, "few.ply: too few points"),
        ("locate [bold]cut.ply", 1, "[bold]cut.ply: cannot be read as PLY: it is truncated"),
        ("locate face.ply --model nowhere", 1, "manifest.json: missing or damaged model bundle"),
        ("locate face.ply -o nowhere/a.csv", 1, "its folder does not exist"),
        ("locate face.ply -o a.doc", 2, "a.doc: cannot write that format"),
        ("locate face.ply --units feet", 2, "units must be"),
        ("locate face.ply --distance 90", 2, "expected LANDMARK,LANDMARK,MM"),
        ("locate face.ply -o a-fid.fif", 2, "needs FreeSurfer's surface RAS"),
        ("locate face.ply -o face.ply", 2, "face.ply: is an input"),
        ("locate face.ply -o link.ply", 2, "link.ply: is an input"),
        ("locate face.ply -o face.png", 2, "may be a texture"),
        ("locate face.png -o face.json", 2, "face.json: is an input"),
        ("register face.ply sheet.ply -o sheet.ply", 2, "sheet.ply: is an input"),
        ("register face.ply face.ply -o moved.stl", 2, "is a point cloud"),
        ("locate sheet.ply --units mm", 3, "sheet.ply: no face found"),
        ("register face.ply sheet.ply --units mm", 3, "fixed scan: sheet.ply: no face found"),
    ],
)
def test_a_failure_is_one_line_and_leaves_the_folder_as_it_was(
    run, save, cloud, rng, tmp_path, arguments, status, message
):
    (tmp_path / "link.ply").symlink_to(save("face.ply", cloud))
    (tmp_path / "[bold]cut.ply").write_bytes((tmp_path / "face.ply").read_bytes()[:5000])
    (tmp_path / "face.png").write_bytes(b"a texture")
    (tmp_path / "face.json").write_text("{}")
    save("few.ply", cloud[:20])
    save("sheet.ply", props.folded_sheet(rng, 100, 2))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome = run(*arguments.split(), "-o", "out.json")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
    assert message in outcome.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
