"""Take frames from any peer, work on the newest, and tell every client the outcome. No peer can hold up another."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakSet

from pyigtl import ImageMessage

from canthus.errors import UsageError, one_line
from canthus.live.tracker import FRESH_SECONDS, Update
from canthus.live.wire import STALL_SECONDS, BrokenStreamError, DepthFrame, depth_frame_of, next_message

_SLOW_SECONDS = 0.25  # a frame that takes longer is being searched, and the last pose is out of date
_RECONNECT_SECONDS = 0.5
_MOST_CLIENTS = 16
_MOST_UNSENT_BYTES = 4096  # beyond what the system holds; a client that far behind would be shown old poses
_SEND_BUFFER_BYTES = 8192


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class Server:
    """The server. It calls `tell` for each change of state, and for each peer that comes, goes or is dropped."""

    def __init__(
        self, track: Callable[[DepthFrame], Update], tell: Callable[[str], None], image_name: str | None = None
    ) -> None:
        self._track, self._tell, self._image_name = track, tell, image_name
        self._clients: dict[asyncio.StreamWriter, asyncio.Task[None] | None] = {}
        self._holding_a_pose: WeakSet[asyncio.StreamWriter] = WeakSet()
        self._newest: asyncio.Queue[DepthFrame] = asyncio.Queue(maxsize=1)
        self._last = Update("no frames")

    async def run(self, address: Address, source: Address | None = None) -> None:
        """Until it is cancelled. `source` is a server to take frames from."""
        try:
            listener = await asyncio.start_server(self._attend, *address)
        except OSError as error:
            raise UsageError(f"cannot listen on {address}: {one_line(error)}; choose another --port") from error
        self._tell(f"Listening on {Address(*listener.sockets[0].getsockname()[:2])}")
        try:
            await asyncio.gather(self._work(), *([self._draw_from(source)] if source else []))
        finally:
            listener.close()
            self._send(Update("stopped"))
            attending = [task for task in self._clients.values() if task]
            for client in self._clients:
                client.close()
            if attending:
                await asyncio.wait(attending, timeout=FRESH_SECONDS)

    async def _work(self) -> None:
        while True:
            try:
                async with asyncio.timeout(FRESH_SECONDS):
                    frame = await self._newest.get()
            except TimeoutError:
                self._send(Update("no frames"))  # again and again, which shows a client that we are alive
                continue
            tracking = asyncio.ensure_future(asyncio.to_thread(self._track, frame))
            await asyncio.wait([tracking], timeout=_SLOW_SECONDS)
            if not tracking.done() and self._last.state == "trusted":
                self._send(Update("searching", frame.timestamp))
            self._send(await tracking)

    def _send(self, update: Update) -> None:
        if update.state != self._last.state:
            self._tell(" ".join([f"{update.state.capitalize()}.", *update.reasons]))
        withdrawal = b"" if update.state == "trusted" else self._last.withdrawal()
        self._last, data = update, withdrawal + update.packed()
        for client in self._clients:
            is_keeping_up = client.transport.get_write_buffer_size() < _MOST_UNSENT_BYTES
            # A client that is behind may miss a pose, but must not be left with a last one that is marked as good.
            if (is_keeping_up or (withdrawal and client in self._holding_a_pose)) and not client.is_closing():
                client.write(data)
                (self._holding_a_pose.add if update.state == "trusted" else self._holding_a_pose.discard)(client)

    async def _attend(self, stream: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        name = str(Address(*(client.get_extra_info("peername") or ("a client", 0))[:2]))
        if len(self._clients) >= _MOST_CLIENTS:
            self._tell(f"{name}: refused, as {_MOST_CLIENTS} clients are connected")
            client.close()
            return
        self._tell(f"{name}: connected")
        client.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        self._clients[client] = asyncio.current_task()
        try:
            await self._receive(stream, name)
        finally:
            del self._clients[client]
            client.transport.abort()

    async def _draw_from(self, source: Address) -> None:
        while True:
            with suppress(OSError):
                stream, connection = await asyncio.wait_for(asyncio.open_connection(*source), STALL_SECONDS)
                self._tell(f"{source}: connected")
                try:
                    await self._receive(stream, str(source), STALL_SECONDS)
                finally:
                    connection.transport.abort()
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def _receive(self, stream: asyncio.StreamReader, name: str, most_silent_seconds: float | None = None) -> None:
        """Until the peer goes or is dropped. A source that falls silent may have lost its cable, and is tried again."""
        has_explained = False
        try:
            while True:
                async with asyncio.timeout(most_silent_seconds):
                    message = await next_message(stream)
                if (frame := depth_frame_of(message)) and self._image_name in (None, message.device_name):
                    with suppress(asyncio.QueueEmpty):
                        self._newest.get_nowait()
                    self._newest.put_nowait(frame)
                elif isinstance(message, ImageMessage) and not has_explained:
                    has_explained, wanted = True, f" and named {self._image_name}" if self._image_name else ""
                    self._tell(
                        f"{name}: passing over {message.device_name}; depth is one 16-bit or float slice{wanted}"
                    )
        except BrokenStreamError as error:
            self._tell(f"{name}: dropped, as {error}")
        except (EOFError, OSError):
            self._tell(f"{name}: disconnected")
