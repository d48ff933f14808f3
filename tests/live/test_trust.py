"""A pose that is sent as good must be right, and current."""

import asyncio
import json
import time

import pytest

import canthus
from canthus.geometry.rigid import lengths, move
from canthus.live import tracker
from canthus.live.plus import read_orientation
from canthus.live.tracker import Tracker
from canthus.live.wire import DepthFrame, next_message
from canthus.synthetic.scanners import film

POSE = film.swaying_pose(1.0)
PLUS_CONFIG = """<PlusConfiguration><DataCollection><Device><DataSources>
<DataSource Type="Video" Id="Colour" FrameType="RGB" PortUsImageOrientation="MF" />
<DataSource Type="Video" Id="Range" FrameType="DEPTH" {} />
</DataSources></Device></DataCollection></PlusConfiguration>"""


def unpacked(data):
    async def read_all():
        (stream := asyncio.StreamReader()).feed_data(data)
        stream.feed_eof()
        messages = []
        while not stream.at_eof():
            messages.append(await next_message(stream))
        return {message.device_name: message for message in messages}

    return asyncio.run(read_all())


@pytest.fixture
def steps(head, rng):
    return film.Shot(head, POSE).depth_image(rng)


@pytest.mark.parametrize(
    ("orientation", "rows", "columns"), [("MF", 1, 1), ("UN", -1, -1), ("UF", 1, -1), ("MN", -1, 1)]
)
def test_a_frame_that_plus_turned_gives_the_pose_of_the_camera_itself(head, mesh, steps, orientation, rows, columns):
    follower = Tracker(canthus.Reference(mesh), film.CAMERA, orientation=orientation)
    messages = unpacked(follower.update(DepthFrame(steps[::rows, ::columns], 5.0)).packed())
    in_camera, as_slicer_loads = move(POSE, head.five), [-1, -1, 1]
    for device, points in (("CameraToRas", in_camera), ("CameraFileToRas", in_camera * as_slicer_loads)):
        assert lengths(move(messages[device].matrix, points) - head.five * as_slicer_loads).max() < 1.5


def test_a_source_needs_its_orientation(run, tmp_path):
    refused = run("serve", "head.ply", "--source", "127.0.0.1:1")
    assert (refused.status, "--plus-config" in refused.err) == (2, True)
    (path := tmp_path / "plus.xml").write_text(PLUS_CONFIG.format('PortUsImageOrientation="UN"'))
    assert read_orientation(path) == "UN"
    path.write_text(PLUS_CONFIG.format(""))
    assert "give --orientation" in run("serve", "head.ply", "--source", "127.0.0.1:1", "--plus-config", path).err


def test_a_camera_that_goes_round_its_old_frames_loses_trust_until_a_new_one_comes(head, mesh, rng, monkeypatch):
    first, second, fresh = (DepthFrame(film.Shot(head, POSE).depth_image(rng), 5.0) for _ in range(3))
    follower = Tracker(canthus.Reference(mesh), film.CAMERA)
    with monkeypatch.context() as patch:
        patch.setattr(tracker, "FRESH_SECONDS", 600)
        assert [follower.update(frame).state for frame in (first, second, first)] == ["trusted"] * 3
    time.sleep(tracker.FRESH_SECONDS)
    states = [follower.update(frame).state for frame in (first, second, fresh)]
    assert states == ["unusable frame", "unusable frame", "trusted"]


def test_a_pose_carries_its_own_status_and_lapses(mesh, steps):
    update = Tracker(canthus.Reference(mesh), film.CAMERA).update(DepthFrame(steps, 5.0))
    before, messages = time.time(), unpacked(update.packed())
    marks = messages["CameraToRas"].metadata
    assert (marks["TransformStatus"], float(marks["Bound95Mm"])) == ("OK", update.mid_head_bound95_mm)
    assert before < float(marks["ValidUntil"]) == json.loads(messages["CanthusState"].string)["valid_until"]
    assert {each.metadata["TransformStatus"] for each in unpacked(update.withdrawal()).values()} == {"INVALID"}
