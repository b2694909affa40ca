"""The workspace's server. It listens on loopback only, and every address that it answers holds a secret token."""

import secrets
import socket
import tempfile
import webbrowser
from collections.abc import Callable
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from nicegui import ui
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nodes.faults import Fault
from pipelines.workspace.session import Session
from pipelines.workspace.views import add_pages

LOOPBACK = "127.0.0.1"
# Vue compiles its templates in the page, which needs inline scripts. Nothing may be fetched from anywhere else.
POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'; form-action 'none'"
RECONNECT_SECONDS = 30
ICON = (
    '<svg viewBox="0 0 8 8" xmlns="http://www.w3.org/2000/svg">'
    '<path d="M0 3h3v2H0zM5 0h3v2H5zM5 6h3v2H5z" fill="#1f5fae"/></svg>'
)


class Guard:
    """Refuses a request that lacks the token, or that another site has made or steered here.

    The token is part of the path, and not a cookie, which a browser would also send to other ports of this machine.
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app, self.token = app, token
        self.hosts = [f"{host}:{port}" for host in (LOOPBACK, "localhost")]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass on what is allowed."""

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("Content-Security-Policy", POLICY)
                headers.update({"Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff"})
            await send(message)

        if scope["type"] == "lifespan" or self._allows(scope):
            await self.app(scope, receive, with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("Open the link that `minerflow open` printed.", 403)(scope, receive, send)

    def _allows(self, scope: Scope) -> bool:
        headers, token = Headers(scope=scope), scope["path"].removeprefix("/").partition("/")[0]
        host = headers.get("host")
        from_here = host in self.hosts and headers.get("origin") in (None, f"http://{host}")
        return secrets.compare_digest(token.encode(errors="replace"), self.token.encode()) and from_here


def serve(flow: Path | None, port: int, browser: bool, allow_code: bool, announce: Callable[[str], None]) -> None:
    """Answer until the process is stopped. Port 0 is any free one."""
    session = Session(Path.cwd(), allow_code)
    if flow:
        session.open(flow.absolute())
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise Fault(f"cannot listen on port {port}: {error.strerror}. Give another --port.") from error
    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    app, link = FastAPI(openapi_url=None), f"http://{LOOPBACK}:{port}/{token}/"
    add_pages(session)
    ui.run_with(
        app,
        mount_path=f"/{token}",
        title="minerflow",
        favicon=ICON,
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=RECONNECT_SECONDS,
        show_welcome_message=False,
        gzip_middleware_factory=None,
    )
    announce(f"The workspace is at {link}\nCtrl+C closes it.")
    with tempfile.TemporaryDirectory() as private:
        try:
            if browser:  # through a private file, since other users can read a command's arguments
                (page := Path(private, "open.html")).write_text(f'<meta http-equiv="refresh" content="0;url={link}">')
                webbrowser.open(page.as_uri())
            config = uvicorn.Config(Guard(app, token, port), log_level="warning", timeout_graceful_shutdown=1)
            uvicorn.Server(config).run([listener])
        finally:
            for path in session.close():
                announce(f"Unsaved edits are in {path}")
