"""The page's HTTP interface."""

import contextlib
import errno
import secrets
import socket
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

import pydantic
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from bayes_color.draw.layers import View
from bayes_color.errors import InputError
from bayes_color.teach.edits import Edit
from bayes_color.teach.guard import Guard
from bayes_color.teach.session import Session
from bayes_color.teach.workspace import short_id

USUAL_PORT = 8765
_POLL_SECONDS = 10.0
_EDITS: pydantic.TypeAdapter[Edit] = pydantic.TypeAdapter(Edit)


class _Query(pydantic.BaseModel):
    frame: str = ""
    source: int = 0
    position: int = pydantic.Field(0, ge=0)
    view: View = "materials"
    small: bool = False
    hand_over: bool = False
    tab: str = ""
    since: int = -1


def make_app(session: Session, token: str, host: str) -> Guard:
    """The application, below /`token`/."""

    def edit(_: _Query, body: bytes) -> Any:
        frame = session.editor.apply(_EDITS.validate_json(body))
        return {"frame": frame and short_id(frame), "revision": session.changes.revision}

    def jpeg(content: bytes | None) -> Response:
        kept = {"Cache-Control": "private, max-age=3600"} if content else {}
        return Response(content, 200 if content else 204, kept, "image/jpeg")

    reads: dict[str, Callable[[_Query, bytes], Any]] = {
        "state": lambda q, _: session.state(q.tab, q.since, _POLL_SECONDS),
        "picture": lambda q, _: jpeg(session.picture(q.frame, q.small)),
        "labels": lambda q, _: session.labels(q.frame),
        "result": lambda q, _: session.result(q.frame, q.view),
        "play": lambda q, _: session.play(q.source, q.position, q.view),
        "preview": lambda q, _: jpeg(session.player(q.source).preview(q.position)),
    }
    writes: dict[str, Callable[[_Query, bytes], Any]] = {
        "edit": edit,
        "take": lambda q, _: session.take(q.source, q.position),
        "save": lambda q, _: session.save(q.hand_over),
    }
    routes: list[Any] = [
        Route(f"/{token}/{name}", _endpoint(job), methods=[method])
        for method, jobs in (("GET", reads), ("POST", writes))
        for name, job in jobs.items()
    ]
    # colcon may install the files as links.
    files = StaticFiles(
        directory=Path(__file__).with_name("static"), html=True, follow_symlink=True
    )
    return Guard(Starlette(routes=[*routes, Mount(f"/{token}", files)]), token, host)


def listen(host: str, port: int | None) -> socket.socket:
    """A listening socket. With no port, the usual one or, if that is taken, any."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(host, 0)
        raise InputError(f"cannot listen on {host}: {error.strerror}") from None


def serve(
    session: Session, listener: socket.socket, host: str, ready: Callable[[str], None]
) -> None:
    """Answer requests until Ctrl-C or SIGTERM. `ready` is given the page's address."""

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            # Requests that wait for a change must end before the server can.
            self.should_exit = session.changes.is_closed = True
            session.changes.announce()

    token = secrets.token_urlsafe(24)
    name = (
        socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    )
    # Without this, a small answer waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app = make_app(session, token, host)
    config = uvicorn.Config(
        app, lifespan="off", ws="none", log_level="warning", proxy_headers=False
    )
    ready(f"http://{name}:{listener.getsockname()[1]}/{token}/")
    with contextlib.suppress(KeyboardInterrupt):
        Server(config).run([listener])


def _endpoint(job: Callable[[_Query, bytes], Any]) -> Callable[[Request], Any]:
    async def endpoint(request: Request) -> Response:
        try:
            query = _Query.model_validate(dict(request.query_params))
            answer = await run_in_threadpool(job, query, await request.body())
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            return JSONResponse({"error": f"{fault['loc'][-1:]}: {fault['msg']}"}, 400)
        except InputError as error:
            return JSONResponse({"error": str(error)}, 400)
        except OSError as error:
            # The page keeps an edit that gets this answer, and tries it again.
            return JSONResponse({"error": error.strerror or str(error)}, 507)
        return answer if isinstance(answer, Response) else JSONResponse(answer)

    return endpoint
