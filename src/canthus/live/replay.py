"""Send frames to a server as a camera would, for trying it without one."""

import asyncio
import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from canthus.errors import InputError, OutputError, one_line
from canthus.io.failures import reading
from canthus.io.formats import DEPTH, Intrinsics, format_of
from canthus.io.scans.depth import camera_of, read_depth_steps
from canthus.live.server import Address
from canthus.live.tracker import STATE_DEVICE
from canthus.live.wire import BrokenStreamError, DepthFrame, next_message
from canthus.synthetic.demo import demo_person
from canthus.synthetic.scanners import film

_LAST_ANSWER_SECONDS = 1.0


def generated_frames(seed: int, frames_per_second: float) -> Iterator[DepthFrame]:
    """Yield frames without end, of the head that `canthus demo` writes."""
    head, rng = demo_person(seed), np.random.default_rng(seed)
    for number in count():
        shot = film.Shot(head, film.swaying_pose(number / frames_per_second))
        yield DepthFrame(shot.depth_image(rng), 0, film.CAMERA)


def recorded_frames(
    paths: Sequence[Path], intrinsics: Intrinsics | None, depth_scale_mm: float | None
) -> Iterator[DepthFrame]:
    for path in paths:
        if format_of(path) is not DEPTH:
            raise InputError(f"{path}: is not a depth image, and only those can be sent; use canthus track")
        with reading(path, DEPTH.kind):
            steps, camera = read_depth_steps(path), camera_of(path, intrinsics)
        camera = replace(camera, depth_scale_mm=depth_scale_mm or camera.depth_scale_mm)
        yield DepthFrame(steps.astype(steps.dtype.newbyteorder("=")), 0, camera)


async def replay(
    frames: Iterable[DepthFrame], server: Address, frames_per_second: float, hear: Callable[[dict[str, Any]], None]
) -> None:
    """Each frame is stamped as it is sent. `hear` is given each state that comes back."""
    try:
        stream, connection = await asyncio.open_connection(*server)
        listening = asyncio.create_task(_listen(stream, hear))
        try:
            due = time.monotonic()
            for frame in frames:
                await asyncio.sleep(due - time.monotonic())
                due = max(due + 1 / frames_per_second, time.monotonic())
                connection.write(frame._replace(timestamp=time.time()).packed())
                await connection.drain()
            await asyncio.wait([listening], timeout=_LAST_ANSWER_SECONDS)
        finally:
            listening.cancel()
            connection.transport.abort()
    except OSError as error:
        raise OutputError(f"{server}: cannot be sent frames: {one_line(error)}; is canthus serve running?") from error


async def _listen(stream: asyncio.StreamReader, hear: Callable[[dict[str, Any]], None]) -> None:
    with suppress(EOFError, OSError, BrokenStreamError):
        while True:
            if (message := await next_message(stream)) and message.device_name == STATE_DEVICE:
                hear(json.loads(message.string))
