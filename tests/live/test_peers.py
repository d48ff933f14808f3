"""The server among peers that misbehave. Its tracking is a stand-in, which answers each frame with a pose."""

import asyncio
import json
import re
import socket
import struct
import time
from contextlib import asynccontextmanager, suppress

import numpy as np
import pyigtl
import pytest

from canthus.errors import UsageError
from canthus.live import wire
from canthus.live.server import Address, Server
from canthus.live.tracker import Update
from canthus.live.wire import DepthFrame, next_message

LOOPBACK = "127.0.0.1"


def frame(timestamp):
    return DepthFrame(np.ones((4, 6), np.uint16), timestamp).packed()


def track(frame):
    return Update("trusted", frame.timestamp, ras_from_camera=np.eye(4))


@asynccontextmanager
async def running(track=track, source=None):
    """Yields a function that connects a client, and the lines that the server has told."""
    told, connections = [], []
    serving = asyncio.create_task(Server(track, told.append).run(Address(LOOPBACK, 0), source))
    while not told:
        await asyncio.sleep(0.01)

    async def connect():
        connections.append(await asyncio.open_connection(LOOPBACK, int(re.search(r":(\d+)", told[0])[1])))
        await asyncio.sleep(0.02)
        return connections[-1]

    try:
        async with asyncio.timeout(30):
            yield connect, told
    finally:
        serving.cancel()
        with suppress(asyncio.CancelledError):
            await serving
        for _, connection in connections:
            connection.transport.abort()
        await asyncio.sleep(0.01)


async def states_until(stream, last_timestamp):
    """Each state that answers a frame, with its timestamp."""
    states = []
    while (last_timestamp, "trusted") not in states:
        message = await next_message(stream)
        if message.device_name == "CanthusState" and message.timestamp < 1e6:
            states.append((round(message.timestamp), json.loads(message.string)["state"]))
    return states


def test_only_the_newest_frame_is_worked_on_and_a_slow_one_withdraws_the_pose():
    def slowly(frame):
        time.sleep(0.6 if frame.timestamp == 2 else 0)
        return track(frame)

    async def scenario():
        async with running(slowly) as (connect, _):
            stream, camera = await connect()
            for timestamp in range(1, 30):
                camera.write(frame(timestamp))
                await asyncio.sleep(0.1 if timestamp < 3 else 0)
            return await states_until(stream, 29)

    assert asyncio.run(scenario()) == [(1, "trusted"), (2, "searching"), (2, "trusted"), (29, "trusted")]


def with_body_size(message, size):
    return message[:42] + struct.pack(">Q", size) + bytes(8) + message[58:]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"POST / HTTP/1.1\r\nHost: example.org\r\n" + bytes(80), "does not speak OpenIGTLink"),
        (b"\x00\x01" + b"\xff" * 80, "does not speak OpenIGTLink"),
        (with_body_size(frame(1), 2**60), "over the limit"),
        (with_body_size(frame(1), 20), "malformed"),
        (frame(1)[:-1] + b"\x07", "checksum"),
        (frame(1)[:-5], "stalled"),
        (frame(1)[:30], "stalled"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_peer_that_sends_rubbish_is_dropped_and_the_rest_go_on(data, cause, monkeypatch):
    monkeypatch.setattr(wire, "STALL_SECONDS", 0.2)

    async def scenario():
        async with running() as (connect, told):
            (stream, camera), (bad_stream, bad) = await connect(), await connect()
            bad.write(data)
            with suppress(ConnectionError):
                await bad_stream.read()
            camera.write(frame(7))
            return await states_until(stream, 7), told

    states, told = asyncio.run(scenario())
    assert states == [(7, "trusted")]
    assert any(cause in line for line in told)


def test_other_messages_are_passed_over():
    others = [
        pyigtl.ImageMessage(np.ones((1, 4, 6, 3), np.uint8), timestamp=1),
        pyigtl.ImageMessage(np.ones((3, 4, 6), np.uint16), timestamp=2),
        pyigtl.PointMessage([1, 2, 3]),
        pyigtl.TransformMessage(),
    ]

    async def scenario():
        async with running() as (connect, _):
            stream, camera = await connect()
            for data in (*(message.pack() for message in others), frame(7)):
                camera.write(data)
                await asyncio.sleep(0.03)
            return await states_until(stream, 7)

    assert asyncio.run(scenario()) == [(7, "trusted")]


def test_a_client_that_does_not_read_holds_nobody_up():
    def wordily(frame):
        return Update("trusted", frame.timestamp, ["x" * 50_000])

    async def scenario():
        async with running(wordily) as (connect, _):
            (_, deaf), (stream, camera) = await connect(), await connect()
            deaf.transport.pause_reading()
            for timestamp in range(1, 200):
                camera.write(frame(timestamp))
                states = await states_until(stream, timestamp)
            return states

    assert asyncio.run(scenario()) == [(199, "trusted")]


def test_a_source_is_tried_until_it_comes_and_again_when_it_goes():
    async def scenario():
        timestamps = iter((1, 2))

        async def send_one(_, connection):
            connection.write(frame(next(timestamps, 3)))
            connection.close()

        with socket.socket() as reserved:
            reserved.bind((LOOPBACK, 0))
            async with running(source=Address(*reserved.getsockname())) as (connect, _):
                stream, _ = await connect()
                async with await asyncio.start_server(send_one, sock=reserved):
                    return await states_until(stream, 2)

    assert asyncio.run(scenario()) == [(1, "trusted"), (2, "trusted")]


def test_a_port_that_is_taken_is_named():
    with socket.create_server((LOOPBACK, 0)) as taken, pytest.raises(UsageError, match="choose another --port"):
        asyncio.run(Server(track, print).run(Address(*taken.getsockname())))


def test_the_last_pose_is_withdrawn_once_when_frames_stop():
    async def scenario():
        async with running() as (connect, _):
            stream, camera = await connect()
            camera.write(frame(7))
            statuses, silences = [], 0
            while silences < 2:
                if (message := await next_message(stream)).device_name == "CameraToRas":
                    statuses.append(message.metadata["TransformStatus"])
                silences += bool(statuses) and "no frames" in getattr(message, "string", "")
            return statuses

    assert asyncio.run(scenario()) == ["OK", "INVALID"]
