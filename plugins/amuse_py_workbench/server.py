"""The HTTP server. It listens on loopback only, and everything lies under a secret path."""

import mimetypes
import os
import re
import secrets
import socket
import sys
import webbrowser
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from pydantic import ValidationError, validate_call
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from amuse_py.plugin import AmuseError, InvalidInputError
from amuse_py_workbench import exports, media
from amuse_py_workbench.actions import PageQueries
from amuse_py_workbench.browsing import CategoryView
from amuse_py_workbench.editing import PageEdits
from amuse_py_workbench.labels import ConflictError
from amuse_py_workbench.library import escaped
from amuse_py_workbench.workbench import Workbench

# Any port will do, since the near end of an SSH tunnel may have another.
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
HEADERS = [
    (b"content-security-policy", b"default-src 'self'; frame-ancestors 'none'; base-uri 'none'"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"private, no-cache"),
]


def guarded(app: ASGIApp, token: str) -> ASGIApp:
    """Refuse a request without the token, for another host, or from another site's page."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        headers, given = Headers(scope=scope), f"{scope['path']}/".split("/")[1]
        host = headers.get("host", "")
        allowed = (
            secrets.compare_digest(given.encode(errors="replace"), token.encode())
            and LOOPBACK.fullmatch(host)
            and headers.get("origin", f"http://{host}") == f"http://{host}"
        )
        refusal = PlainTextResponse("Open the whole address that amuse-py label printed.", 403)
        await (app if allowed else refusal)(scope, receive, send_with_headers)

    return guard


def _methods(actions: object) -> dict[str, Callable[..., Any]]:
    """The public methods of an object, which check their arguments."""
    return {name: validate_call(getattr(actions, name)) for name in dir(actions) if name[0] != "_"}


def application(workbench: Workbench, token: str, scratch: Path) -> ASGIApp:
    queries, edits = _methods(PageQueries(workbench)), _methods(PageEdits(workbench))

    async def act(request: Request) -> Response:
        name, arguments = request.path_params["name"], await request.json()
        if not (method := queries.get(name) or edits.get(name)) or not isinstance(arguments, dict):
            return JSONResponse({"error": "there is no such action."}, 404)
        reply = await run_in_threadpool(lambda: method(**arguments))
        if name in edits:
            reply = (reply or {}) | workbench.overview()
        return JSONResponse(reply)

    def audio(request: Request) -> Response:
        library = workbench.library
        if (id := request.path_params["id"]) not in library.index_of:
            return JSONResponse({"error": "this track is not in the collection."}, 404)
        track = library.row_for(workbench.unchanged_track(library, id))
        file, type = media.playable(track, scratch / f"{id}.wav", "wav" in request.query_params)
        return FileResponse(file, media_type=type)

    def export(request: Request) -> Response:
        query, name, labels = request.query_params, request.path_params["name"], workbench.file.path
        workbench.refresh().labels.category(category := query.get("category", ""))
        view, value = CategoryView(workbench, category, wait=True), query.get("value", "")
        makers = {
            "playlist.m3u8": lambda: exports.playlist(view, value, float(query.get("least", 0.5))),
            "predictions.csv": lambda: exports.predictions(view),
            "model.amuse": lambda: exports.model_file(view),
            "task.json": lambda: exports.task_file(view, labels),
        }
        if name not in makers:
            return JSONResponse({"error": "there is no such file."}, 404)
        return Response(makers[name](), media_type="application/octet-stream")

    def explain(request: Request, error: Exception) -> Response:
        text = str(error)
        if isinstance(error, ValidationError):
            text = f"the page sent a wrong '{error.errors()[0]['loc'][0]}'. Please reload it."
        status = 409 if isinstance(error, ConflictError) else 400
        return JSONResponse({"error": escaped(text)}, status)

    # Windows takes media types from its registry, where other programs have left wrong ones.
    for suffix, type in MEDIA_TYPES.items():
        mimetypes.add_type(type, suffix)
    routes = [
        Route("/api/{name}", act, methods=["POST"]),
        Route("/audio/{id}", audio),
        Route("/export/{name}", export),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    handlers = dict.fromkeys((AmuseError, ValueError), explain)
    app = Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers=handlers)
    return guarded(app, token)


def _say(text: str) -> None:
    print(escaped(text), file=sys.stderr)


def serve(workbench: Workbench, port: int, browser: bool) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InvalidInputError(
            f"port {port} cannot be used: {os.strerror(error.errno or 0)}"
        ) from None
    # Otherwise each answer's body waits 40 ms for the acknowledgement of its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A request gives way to a background fit at every file operation, by default for 5 ms.
    sys.setswitchinterval(0.0005)
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    address = f"http://127.0.0.1:{port}/{token}/"
    _say(f"{len(workbench.library):,} tracks. Labels are saved in {workbench.file.path}")
    if is_remote := "SSH_CONNECTION" in os.environ:
        _say(f"On your own computer, first run: ssh -NL {port}:127.0.0.1:{port} {socket.getfqdn()}")
    _say("Open this address, and keep it to yourself. Ctrl-C stops.")
    print(address, flush=True)
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    with listener, TemporaryDirectory(prefix="amuse-py-") as scratch:
        if browser and has_screen and not is_remote:
            webbrowser.open(address)
        config = uvicorn.Config(
            application(workbench, token, Path(scratch)),
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        uvicorn.Server(config).run([listener])
