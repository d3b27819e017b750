"""Lets only the user's own page reach the server."""

import contextlib
import ipaddress
import secrets
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LARGEST_BODY = 2_000_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Checks each request's token, which is the first part of its path, and its Host and Origin.

    Args:
        host: The name or address that the server listens on.
    """

    def __init__(self, app: ASGIApp, token: str, host: str) -> None:
        self._app, self._token, self._is_local = app, token.encode(), is_loopback(host)
        own = () if self._is_local else (socket.gethostname(), f"{socket.gethostname()}.local")
        self._names = {name.lower() for name in (host, "localhost", *own)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for key, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(key, value)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        token, headers = scope["path"][1:].partition("/")[0], Headers(scope=scope)
        if not secrets.compare_digest(token.encode(errors="replace"), self._token):
            return PlainTextResponse("Open the whole address that `teach` printed.", 401)
        if not self._is_ours(host := headers.get("host", "")):
            return PlainTextResponse("That is not this server's name.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("Another site may not use this page.", 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _LARGEST_BODY:
            return PlainTextResponse(f"A request has a length of up to {_LARGEST_BODY} bytes.", 413)
        return None

    def _is_ours(self, host: str) -> bool:
        """Whether a Host is ours. Another site can point a name at us, but not an address."""
        with contextlib.suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return (
                name in self._names or ipaddress.ip_address(name).is_loopback or not self._is_local
            )
        return False


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach an address."""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
