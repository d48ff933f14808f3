"""Serve a review to the user's own browser, and to no one else: it shows faces."""

import secrets
import socket
from collections.abc import Callable
from importlib.resources import files

import msgspec
import uvicorn
from plotly.offline import get_plotlyjs
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from canthus.errors import CanthusError, UsageError, one_line
from canthus.io.text import one_line_text
from canthus.review.review import Edit, Review

_LOOPBACK = "127.0.0.1"
_MOST_EDIT_BYTES = 4096
_VIEWER_SCRIPTS = ("camera.js", "meshes.js", "overlay.js", "viewer.js")
_PRIVATE_HEADERS = {
    # Plotly compiles functions, and sets styles.
    "content-security-policy": "default-src 'none'; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Server:
    """It listens from the moment that it is made."""

    def __init__(self, review: Review, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise UsageError(f"cannot listen on port {port}: {one_line(error)}; choose another") from error
        self._host = f"{_LOOPBACK}:{self._socket.getsockname()[1]}"
        self._token, self._ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self._is_ticket_spent, self._app = False, _application(review)
        config = uvicorn.Config(
            self, interface="asgi3", ws="none", lifespan="off", proxy_headers=False, log_config=None
        )
        self._uvicorn = uvicorn.Server(config)

    @property
    def address(self) -> str:
        """The token is in the path. A cookie would be sent to every other port of this machine too."""
        return f"http://{self._host}/{self._token}/"

    @property
    def ticket_address(self) -> str:
        """It leads to `address` once. It is for starting a browser, whose command line other users can read."""
        return f"http://{self._host}/{self._ticket}/"

    def run(self) -> None:
        """Serve until it is interrupted or stopped."""
        with self._socket:
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *Headers(_PRIVATE_HEADERS).raw]
            await send(message)

        await self._answerer(scope)({**scope, "root_path": f"/{self._token}"}, receive, send_privately)

    def _answerer(self, scope: Scope) -> ASGIApp:
        headers, key = Headers(scope=scope), scope["path"].removeprefix("/").partition("/")[0].encode()
        # Another host's name is a rebinding attack, and another origin is some other site's script.
        is_own = headers.get("host") == self._host and headers.get("origin") in (None, f"http://{self._host}")
        if is_own and "upgrade" not in headers:
            if secrets.compare_digest(key, self._token.encode()):
                return self._app
            if secrets.compare_digest(key, self._ticket.encode()) and not self._is_ticket_spent:
                self._is_ticket_spent = True
                return RedirectResponse(self.address)
        return PlainTextResponse("Open the address that canthus printed.", 403)


def _application(review: Review) -> Starlette:
    def number_of(request: Request) -> int:
        if (number := int(request.path_params["number"])) >= len(review):
            raise HTTPException(404)
        return number

    def scene(request: Request) -> Response:
        return Response(review.scene_json(number_of(request)), media_type="application/json")

    async def edit(request: Request) -> Response:
        length = request.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > _MOST_EDIT_BYTES:
            raise HTTPException(413)
        await run_in_threadpool(review.apply, number_of(request), msgspec.json.decode(await request.body(), type=Edit))
        return JSONResponse(await run_in_threadpool(review.state, number_of(request)))

    def refusal(_: Request, error: Exception) -> Response:
        return PlainTextResponse(one_line_text(str(error)), 400)

    routes = [
        *(Route(path, _constant(*content)) for path, content in _page_files().items()),
        Route("/scans", lambda _: JSONResponse(review.summaries())),
        Route("/scans/{number:int}", lambda request: JSONResponse(review.state(number_of(request)))),
        Route("/scans/{number:int}/scene", scene),
        Route("/scans/{number:int}/edits", edit, methods=["POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={CanthusError: refusal, msgspec.DecodeError: refusal})


def _constant(text: str, media_type: str) -> Callable[[Request], Response]:
    return lambda _: Response(text, media_type=media_type)


def _page_files() -> dict[str, tuple[str, str]]:
    """Return the page's files by path, with their types. No request ever names a file on disk."""
    viewer, own = files("canthus.report") / "templates", files("canthus.review") / "page"
    scripts = [*(viewer / name for name in _VIEWER_SCRIPTS), own / "review.js"]
    return {
        "/": ((own / "review.html").read_text("utf-8"), "text/html"),
        "/plotly.js": (get_plotlyjs(), "text/javascript"),
        "/review.js": ("\n".join(file.read_text("utf-8") for file in scripts), "text/javascript"),
        "/review.css": (
            "\n".join(file.read_text("utf-8") for file in (viewer / "viewer.css", own / "review.css")),
            "text/css",
        ),
    }
