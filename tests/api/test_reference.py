import csv
import json
from pathlib import Path

import numpy as np
import pytest
from support import camera_view, draw_adult

import canthus
from canthus.geometry.rigid import from_twist, lengths, move, random_pose, scaling
from canthus.io.frame_folders import timestamp_of
from canthus.landmarks import MID_HEAD_MM
from canthus.model.runtime import onnxruntime
from canthus.synthetic.coverings import props

START = random_pose(np.random.default_rng(4))


def pose_at(frame):
    """The head turns two degrees and drifts two millimetres a frame, and the camera gives metres."""
    return scaling(0.001) @ START @ from_twist(frame * np.array([0.01, 0.033, 0, 1, 1, 1.4]))


def view(head, rng, frame):
    return np.vstack([move(pose_at(frame), camera_view(head, rng, yaw=-2 * frame)), [[np.nan] * 3, [np.inf] * 3]])


def error_mm(matrix, frame):
    return lengths(move(np.asarray(matrix) @ pose_at(frame), MID_HEAD_MM) - MID_HEAD_MM)


def test_frames_follow_the_first_and_a_jump_is_found_afresh(head, mesh, rng):
    reference, frames = canthus.Reference(mesh), [0, 1, 2, 3, 4, 25, 26]
    results = [reference.register(view(head, rng, frame)) for frame in frames]
    assert [result.followed for result in results] == [False, True, True, True, True, False, True]
    assert all(result.trusted for result in results)
    assert max(error_mm(result.matrix, frame) for result, frame in zip(results, frames, strict=True)) < 0.5


def test_two_cores_give_the_poses_that_one_does(head, mesh, rng, monkeypatch):
    frames = [view(head, rng, frame) for frame in (0, 1, 2, 25, 26)]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    on_one = canthus.Reference(mesh).track(frames).rows
    monkeypatch.delenv("OMP_NUM_THREADS")
    on_two = canthus.Reference(mesh).track(frames).rows
    assert [row.followed for row in on_two] == [False, True, True, False, True]
    assert on_two == on_one


@pytest.mark.parametrize("seed", range(30, 34))
def test_another_person_in_the_same_place_is_not_followed(heads, head, mesh, seed):
    rng, reference = np.random.default_rng(seed), canthus.Reference(mesh)
    assert reference.register(view(head, rng, 0)).trusted
    result = reference.register(view(draw_adult(heads, rng), rng, 0))
    assert (result.followed, result.trusted) == (False, False)


def test_the_unit_and_the_place_outlast_a_loss_until_a_reset(heads, head, mesh, rng):
    reference, bystander = canthus.Reference(mesh), view(draw_adult(heads, rng), rng, 0) + np.array([0.4, 0, 0])
    assert reference.register(view(head, rng, 0)).trusted
    with pytest.raises(canthus.NoFaceError, match="its unit was taken to be m"):
        reference.register(props.folded_sheet(rng, 100, 3) / 1000)
    both = np.vstack([bystander, view(head, rng, 3)])
    assert reference.register(both).trusted
    reference.reset()
    assert "holds 2 faces" in reference.register(both).reasons[0]
    reference.reset(np.linalg.inv(pose_at(10)))
    result = reference.register(both)
    assert (result.trusted, result.followed, error_mm(result.matrix, 3) < 0.5) == (True, False, True)
    with pytest.raises(canthus.UsageError, match="starting pose"):
        reference.reset(np.eye(3))


def test_track_gives_a_row_to_every_frame_in_number_order(run, save, head, mesh, rng, tmp_path):
    for frame in (8, 9, 10, 12):
        save(f"frames/f{frame}.ply", view(head, rng, frame))
    save("frames/f11.ply", props.folded_sheet(rng, 100, 3) / 1000)
    command = ["track", "frames", save("head.ply", mesh), "--units", "m", "--fixed-units", "mm"]
    assert run(*command, "-o", "poses.csv", "-o", "poses.json").status == 4
    rows = json.loads((tmp_path / "poses.json").read_text("utf-8"))["frames"]
    assert [(row["trusted"], row["followed"]) for row in rows] == [(1, 0), (1, 1), (1, 1), (0, 0), (1, 0)]
    assert (rows[3]["matrix"], "no face" in rows[3]["reasons"][0]) == (None, True)
    table = list(csv.DictReader((tmp_path / "poses.csv").read_text("utf-8").splitlines()))
    assert float(table[2]["timestamp"]) == (tmp_path / "frames/f10.ply").stat().st_mtime
    assert error_mm([[float(table[2][f"m{i}{j}"]) for j in range(4)] for i in range(4)], 10) < 0.5


@pytest.mark.parametrize("name", ["1305031102.175304.png", "depth_1305031102175304000.png", "1305031102175304.tif"])
def test_a_recorders_file_name_gives_the_timestamp(name):
    assert timestamp_of(Path(name)) == 1305031102.175304


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="CUDA is installed")
def test_cuda_is_refused_with_what_to_install(run, save, cloud):
    status, out, err = run("locate", save("a.ply", cloud), "--device", "cuda")
    assert (status, out) == (2, "")
    assert "onnxruntime-gpu" in err


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="CUDA is installed")
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_cuda_provider_that_fails_to_start_is_not_replaced_silently(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    with pytest.raises(canthus.UsageError, match="could not start CUDA"):
        canthus.load_bundle(device="cuda")
