"""`canthus serve` as a process, with pyigtl's own client for 3D Slicer."""

import json
import locale
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import nibabel
import numpy as np
import psutil
import pyigtl
import pytest
import SimpleITK
from PIL import Image
from support import LPS_FROM_UPRIGHT, RAS_FROM_LPS

import canthus
from canthus.frames import Frame
from canthus.geometry.rigid import lengths, move, rigid, scaling
from canthus.live.tracker import Tracker, ras_mm_from_own
from canthus.live.wire import DepthFrame
from canthus.synthetic.demo import demo_scans
from canthus.synthetic.scanners import film
from canthus.synthetic.scanners.voxeliser import tissue_share

INTRINSICS = ["--intrinsics", "600,600,319.5,239.5", "--depth-scale", "0.25"]
UPRIGHT_FROM_INDEX = rigid(np.array([[2.0, 0, 0], [0, 0, 2], [0, -2, 0]]), [-110, -90, 56])
LPS_FROM_INDEX = LPS_FROM_UPRIGHT @ UPRIGHT_FROM_INDEX


@contextmanager
def serving(*arguments):
    command = [sys.executable, "-m", "canthus", "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())[1])
            addresses = [each.laddr.ip for each in psutil.Process(process.pid).net_connections()]
            assert addresses == ["127.0.0.1"]
            yield port
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()


@pytest.fixture(scope="module")
def ct(head):
    return (1040 * tissue_share(head, UPRIGHT_FROM_INDEX, (111, 140, 135)) - 1000).astype(np.int16)


def saved_volume(ct, folder, kind):
    if kind == "NIfTI":
        nibabel.save(nibabel.Nifti1Image(ct, RAS_FROM_LPS @ LPS_FROM_INDEX), folder / "ct.nii")
        return folder / "ct.nii"
    image, writer = SimpleITK.GetImageFromArray(ct.T), SimpleITK.ImageFileWriter()
    image.SetSpacing([2.0] * 3)
    writer.KeepOriginalImageUIDOn()
    own_locale = locale.setlocale(locale.LC_ALL)
    for number in range(image.GetDepth()):
        one, position = image[:, :, number], move(LPS_FROM_INDEX, np.array([0.0, 0, number]))
        tags = {"0008|0060": "CT", "0020|000e": "1.2.3", "0020|000d": "1.2", "0020|0013": str(number)}
        tags |= {"0020|0032": "\\".join(map(str, position)), "0020|0037": "1\\0\\0\\0\\1\\0"}
        for tag, value in tags.items():
            one.SetMetaData(tag, value)
        writer.SetFileName(str(folder / f"{number}.dcm"))
        writer.Execute(one)
    locale.setlocale(locale.LC_ALL, own_locale)  # the writer leaves the process in "C"
    return folder


def answer_to(client, image):
    """The state and the pose that bear this frame's timestamp."""
    timestamp = round(time.time() - 1000, 3)
    client.send_message(pyigtl.ImageMessage(image[None], timestamp=timestamp, device_name="Depth"))
    while True:
        message = client.wait_for_message("CanthusState", timeout=60)
        fields = json.loads(message.string)
        if message.timestamp == pytest.approx(timestamp, abs=1e-5) and fields["state"] != "searching":
            pose = client.wait_for_message("CameraToRas", timeout=0)
            assert pose is None or pose.metadata["TransformStatus"] == ("OK" if fields["valid_until"] else "INVALID")
            pose = pose if fields["state"] == "trusted" else None
            assert pose is None or pose.timestamp == message.timestamp
            return fields, pose and pose.matrix


@pytest.mark.parametrize("kind", ["NIfTI", "DICOM"])
def test_a_point_of_the_camera_lands_on_the_right_ras_point(head, ct, rng, tmp_path, kind):
    ras_from_upright = RAS_FROM_LPS @ LPS_FROM_UPRIGHT
    with serving(saved_volume(ct, tmp_path, kind), *INTRINSICS, "--target", "0,0,30") as port:
        client = pyigtl.OpenIGTLinkClient("127.0.0.1", port)
        try:
            for seconds, sitter in ((1.0, head), (1.1, head), (1.2, None), (1.3, head)):
                pose = film.swaying_pose(seconds)
                fields, ras_from_camera = answer_to(client, film.Shot(sitter, pose).depth_image(rng))
                if sitter is None:
                    assert (fields["state"], ras_from_camera) == ("no face", None)
                    continue
                assert (fields["state"], list(fields["target_bounds95_mm"])) == ("trusted", ["(0, 0, 30)"])
                assert (fields["scale"], fields["same_person"]) == (pytest.approx(1, abs=0.005), False)
                errors_mm = lengths(move(ras_from_camera @ pose, head.five) - move(ras_from_upright, head.five))
                assert errors_mm.max() < 1.5
            assert json.loads(client.wait_for_message("CanthusState", timeout=9).string)["state"] == "no frames"
        finally:
            client.stop()
            client.socket and client.socket.close()


def test_poses_are_millimetres_where_slicer_shows_the_scan():
    point = np.array([1.0, 2, 3])
    assert move(ras_mm_from_own(Frame(1000.0)), point).tolist() == pytest.approx([-1000, -2000, 3000])
    assert move(ras_mm_from_own(Frame(10.0, "RAS")), point).tolist() == pytest.approx([10, 20, 30])
    from_mimics = Frame(1000.0, shown_from_own=scaling(1000))
    assert move(ras_mm_from_own(from_mimics), point).tolist() == pytest.approx([-1000, -2000, 3000])


def test_an_unusable_frame_says_why(mesh):
    reference, blank = canthus.Reference(mesh), np.zeros((480, 640), np.uint16)
    for camera, steps, words in (
        (None, blank, "give --intrinsics"),
        (film.CAMERA, blank, "holds no points"),
        (film.CAMERA, blank[:100] + 900, "640 x 100"),
    ):
        update = Tracker(reference, camera).update(DepthFrame(steps, 5.0))
        assert (update.state, update.ras_from_camera, words in update.reasons[0]) == ("unusable frame", None, True)


def test_a_replay_needs_no_camera(run, save, rng, tmp_path):
    head = demo_scans(0)[1].scan
    (tmp_path / "frames").mkdir()
    for number in range(2):
        Image.fromarray(film.Shot(None, np.eye(4)).depth_image(rng)).save(tmp_path / f"frames/{number}.png")
    with serving(save("head.ply", head)) as port:
        address = f"127.0.0.1:{port}"
        assert "First no face" in run("replay", "frames", "--to", address, "--rate", 0.5, *INTRINSICS).out
        assert "First trusted" in run("replay", "--to", address, "--count", 30, "--rate", 5).out
    refused = run("replay", "--to", address, "--count", 1)
    assert (refused.status, "is canthus serve running?" in refused.err) == (1, True)


def test_a_target_may_have_an_accent_and_the_server_ends_cleanly_beside_a_client(
    head, mesh, save, rng, tmp_path, capfd
):
    (tmp_path / "plan.csv").write_text("name,x,y,z\nlésion,0,30,-60\n", "utf-8")
    client = None
    try:
        with serving(save("head.ply", mesh), *INTRINSICS, "--target", tmp_path / "plan.csv") as port:
            client = pyigtl.OpenIGTLinkClient("127.0.0.1", port)
            fields, _ = answer_to(client, film.Shot(head, film.swaying_pose(1.0)).depth_image(rng))
            assert list(fields["target_bounds95_mm"]) == ["lésion"]
    finally:
        if client:
            client.stop()
    assert "Traceback" not in capfd.readouterr().err
