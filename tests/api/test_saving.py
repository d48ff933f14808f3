"""A result saves what its command writes, under the same rules."""

import logging
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import positions

import canthus

pytestmark = pytest.mark.usefixtures("examples")

CALLS = {
    "locate face.ply": (lambda: canthus.locate("face.ply"), ".json .csv .mrk.json .fcsv .pp .tps .ply"),
    "align face.ply": (lambda: canthus.align("face.ply"), ".json .tfm .txt .stl"),
    "skin mri.nii": (lambda: canthus.read("mri.nii"), ".ply .vtk"),
    "measure face.ply": (lambda: canthus.measure("face.ply"), ".json .csv .vtk"),
    "register camera.ply face.ply": (lambda: canthus.register("camera.ply", "face.ply"), ".json .tfm .txt .ply"),
    "compare before.ply after.ply": (lambda: canthus.compare("before.ply", "after.ply"), ".json .csv .ply"),
    "coreg sample-dig.fif sample-head.fif": (lambda: canthus.coregister("sample-dig.fif", "sample-head.fif"), ".json"),
    "locate scans": (lambda: canthus.locate_many("scans"), ".tps .json"),
    "measure scans": (lambda: canthus.measure_many("scans"), ".csv .json"),
    "cohort scans": (lambda: canthus.cohort("scans"), ".csv .json .ply"),
    "compare scans scans": (lambda: canthus.compare_many([("scans", "scans")]), ".csv .json"),
}


@pytest.mark.parametrize("command", CALLS)
def test_it_saves_what_the_command_writes_and_shows_its_picture(run, command):
    call, endings = CALLS[command]
    assert run(*command.split(), *(f"--output=command{ending}" for ending in endings.split())).status == 0
    result = call()
    for ending in endings.split():
        assert result.save(f"python{ending}") == [Path(f"python{ending}")]
        assert Path(f"python{ending}").read_bytes() == Path(f"command{ending}").read_bytes() == result.as_bytes(ending)
    assert result._repr_png_().startswith(b"\x89PNG")


@pytest.fixture(scope="module")
def strangers(example_files):
    return canthus.register(example_files / "scans/s01.ply", example_files / "scans/s02.ply")


def test_an_untrusted_transform_is_withheld_unless_forced(strangers):
    with pytest.raises(canthus.NotTrustedError, match=r"a\.tfm: not written.*a\.ply: not written"):
        strangers.save("a.tfm", "a.ply", "a.json")
    assert [path.name for path in Path().glob("a.*")] == ["a.json"]
    for refused in (lambda: strangers.as_bytes(".txt"), lambda: canthus.apply("a.json", "face.ply")):
        with pytest.raises(canthus.NotTrustedError):
            refused()
    assert strangers.save("a.tfm", force=True) == [Path("a.tfm")]
    with pytest.raises(canthus.NotTrustedError, match="from an earlier run"):
        strangers.save("a.tfm")


def test_an_untrusted_result_is_not_applied_unless_forced(strangers):
    with pytest.raises(canthus.NotTrustedError):
        canthus.apply(strangers, {"a": [0, 0, 0]})
    assert_allclose(canthus.apply(strangers, {"a": [0, 0, 0]}, force=True).positions, [strangers.matrix[:3, 3]])


def test_an_input_is_never_replaced_even_from_another_folder(monkeypatch):
    canthus.locate("face.ply").save("marks.json")
    cases = [
        (canthus.locate("face.ply"), "face.ply"),
        (canthus.locate("frame.png"), "frame.json"),
        (canthus.register("face.ply", "camera.ply", moving_landmarks="marks.json"), "marks.json"),
        (canthus.apply(np.eye(4), "marks.json"), "marks.json"),
        (canthus.align("face.ply").scan, "face.ply"),
        (canthus.cohort("scans"), "scans/s02.ply"),
    ]
    monkeypatch.chdir("scans")
    for result, name in cases:
        with pytest.raises(canthus.UsageError, match="is an input"):
            result.save(f"../{name}")


def test_one_wrong_extension_writes_nothing(face):
    with pytest.raises(canthus.UsageError, match=r"\.mrk\.json"):
        face.save("a.csv", "a.tfm")
    assert not Path("a.csv").exists()


def test_apply_takes_a_result_and_gives_what_its_saved_file_gives():
    face, aligned = canthus.locate("face.ply"), canthus.align("face.ply")
    aligned.save("upright.json")
    assert_allclose(canthus.apply(aligned, face).positions, aligned.landmark_set.positions)
    assert_allclose(canthus.apply("upright.json", "face.ply").points, aligned.scan.points)
    assert_allclose(canthus.apply(aligned, aligned.landmark_set, inverse=True).positions, positions(face), atol=1e-9)
    with pytest.raises(canthus.UsageError, match="4 x 4"):
        canthus.apply(np.eye(3), "face.ply")


@pytest.mark.parametrize("arguments", [("-v", "locate", "face.ply"), ("locate", "face.ply", "-v")])
def test_the_command_shows_what_was_decided_only_when_asked(run, arguments):
    assert run(*arguments).err.count("The unit is taken to be mm") == 1
    assert run("locate", "face.ply").err == ""


def test_a_registration_logs_its_decisions(caplog):
    with caplog.at_level(logging.INFO, "canthus"):
        canthus.register("camera.ply", "mri.nii")
    assert all(words in caplog.text for words in ("grey level", "of being a face", "image and surface", "by sign"))
