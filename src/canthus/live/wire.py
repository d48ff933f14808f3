"""Read OpenIGTLink messages from a stream. pyigtl packs and unpacks them; its own sockets check no size or CRC."""

import asyncio
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from pyigtl import ImageMessage, MessageBase
from pyigtl.messages import CRC64

from canthus.errors import one_line
from canthus.io.scans.camera import Camera

MOST_BODY_BYTES = 32 * 2**20
STALL_SECONDS = 3.0
"""How long a message that has begun may take to end."""

_CRC_BYTES = 8  # the header's last
_UNPACKED_TYPES = ("IMAGE", "STRING", "TRANSFORM")
_CAMERA_KEY = "canthusCamera"


class BrokenStreamError(Exception):
    """The next message cannot be found after this, so the connection must be closed."""


class DepthFrame(NamedTuple):
    steps: NDArray[Any]
    """(height, width)"""
    timestamp: float
    """The sender's, in seconds since 1970."""
    camera: Camera | None = None
    """If the sender stated it, as our replay does."""

    def packed(self) -> bytes:
        message = ImageMessage(self.steps[None], timestamp=self.timestamp, device_name="Depth")
        if self.camera:
            message.header_version, message.metadata = 2, {_CAMERA_KEY: msgspec.json.encode(self.camera).decode()}
        return bytes(message.pack())


async def next_message(stream: asyncio.StreamReader) -> Any:
    """pyigtl's message, or None for a type that we have no use for.

    Raises:
        EOFError: The peer has gone.
        BrokenStreamError: It has stalled, or has sent something else.
    """
    header = await stream.readexactly(1)
    try:
        async with asyncio.timeout(STALL_SECONDS):
            header += await stream.readexactly(MessageBase.IGTL_HEADER_SIZE - 1)
            fields = _header_fields(header)
            body = await stream.readexactly(fields["body_size"])
    except TimeoutError:
        raise BrokenStreamError("it stalled in the middle of a message") from None
    if fields["message_type"] not in _UNPACKED_TYPES:
        return None
    if int.from_bytes(header[-_CRC_BYTES:]) not in (0, CRC64(body)):  # some senders leave it out
        raise BrokenStreamError("a message failed its checksum")
    message = MessageBase.create_message(fields["message_type"])
    try:
        message.unpack(fields, body)
    except Exception as error:  # pyigtl raises anything on a damaged message
        raise BrokenStreamError(f"a message is malformed ({one_line(error)})") from error
    return message


def _header_fields(header: bytes) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = MessageBase.parse_header(header)
    except UnicodeDecodeError:
        fields = {"header_version": None}
    if fields["header_version"] not in (1, 2):
        raise BrokenStreamError("it does not speak OpenIGTLink")
    if fields["body_size"] > MOST_BODY_BYTES:
        raise BrokenStreamError(f"a message is over the limit of {MOST_BODY_BYTES // 2**20} MiB")
    return fields


def depth_frame_of(message: Any) -> DepthFrame | None:
    """Return the frame if it is one slice of 16-bit or float values, or else None, as for a colour image."""
    if not isinstance(message, ImageMessage) or message.image.ndim != 3 or message.image.itemsize < 2:
        return None
    if (steps := np.squeeze(message.image)).ndim != 2:
        return None
    try:
        stated = message.metadata.get(_CAMERA_KEY)
        return DepthFrame(steps, message.timestamp, msgspec.json.decode(stated, type=Camera) if stated else None)
    except msgspec.DecodeError as error:
        raise BrokenStreamError(f"an image's {_CAMERA_KEY} is malformed ({error})") from error
