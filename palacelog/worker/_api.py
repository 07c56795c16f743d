"""The worker's application: the viewer's files, the JSON routes, and those for our own clients."""

import queue
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Route

from palacelog.mcp._arguments import parameters_of
from palacelog.mcp._endpoint import ROUTE
from palacelog.palace._requests import SearchRequest
from palacelog.palace._resident import ResidentPalace
from palacelog.palace._upkeep import Stopped
from palacelog.palace._worker.link import Address, Reply
from palacelog.worker._activity import Activity
from palacelog.worker._answers import as_error, as_json, failure, refusal
from palacelog.worker._arguments import arguments
from palacelog.worker._guard import Guard
from palacelog.worker._log import log
from palacelog.worker._routes import ROUTES
from palacelog.worker._stream import stream

if TYPE_CHECKING:
    from palacelog.mcp._http import Http

_Handler = Callable[[Request], Awaitable[Response]]

_HEARTBEAT_SECONDS = 1.0
_VIEWER = Path(__file__).with_name("viewer")
# Windows' registry may call a script text/plain, which a browser would refuse.
_MEDIA = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


class Api:
    def __init__(
        self,
        palace: ResidentPalace,
        address: Address,
        activity: Activity,
        stop: Callable[[str], None],
    ) -> None:
        self._palace = palace
        self._address = address
        self._activity = activity
        self._stop = stop
        self._loaded_mcp: Http | None = None
        handlers: dict[str, _Handler] = {
            **{name: partial(self._call, function) for name, function in ROUTES.items()},
            "GET /stream": lambda request: stream(request, palace, activity),
            f"POST {ROUTE}": self._mcp,
            "POST /private/search": self._search,
            "POST /private/wait": self._wait,
            "POST /private/stop": self._quit,
        }
        routes = [
            Route("/health", self._health),
            Route("/", partial(_file, _VIEWER / "index.html")),
        ]
        for path in _VIEWER.rglob("*.*"):
            address_of = f"/viewer/{path.relative_to(_VIEWER).as_posix()}"
            routes.append(Route(address_of, partial(_file, path)))
        for name, handler in handlers.items():
            method, at = name.split()
            routes.append(Route(at, self._attended(at, handler), methods=[method]))
        app = Starlette(routes=routes, exception_handlers={HTTPException: _no_route})
        self.app = Guard(app, address)

    async def _health(self, request: Request) -> Response:
        challenge = request.query_params.get("challenge")
        proof = {"proof": self._address.proof(challenge)} if challenge else {}
        return as_json({"ok": True, "version": self._address.version, **proof})

    async def _call(self, function: Callable[..., object], request: Request) -> Response:
        given = await arguments(request, parameters_of(function))
        return as_json(await run_in_threadpool(function, self._palace, **given))

    async def _search(self, request: Request) -> Response:
        asked = msgspec.json.decode(await request.body(), type=SearchRequest)
        hits = await run_in_threadpool(self._palace._search, asked)
        notices = self._activity.take_notices() + hits.notices
        return as_json(
            Reply(hits=list(hits), notices=notices, elsewhere=hits.elsewhere, facts=hits.facts)
        )

    async def _wait(self, request: Request) -> Response:
        replies: queue.Queue[Reply] = queue.Queue()

        def work() -> None:
            with self._activity.working():
                try:
                    self._palace.wait(progress=lambda *step: replies.put(Reply(progress=step)))
                    replies.put(Reply(done=True, notices=self._activity.take_notices()))
                except Exception as error:  # noqa: BLE001 - the client is told.
                    replies.put(Reply(error=failure(error), done=True))
                self._activity.used()

        def lines() -> Iterator[bytes]:
            reply = Reply()
            while not reply.done:
                try:
                    reply = replies.get(timeout=_HEARTBEAT_SECONDS)
                except queue.Empty:
                    reply = Reply()
                yield msgspec.json.encode(reply) + b"\n"

        threading.Thread(target=work, daemon=True).start()
        return StreamingResponse(lines(), media_type="application/x-ndjson")

    async def _mcp(self, request: Request) -> Response:
        if self._loaded_mcp is None:
            self._loaded_mcp = await run_in_threadpool(self._load_mcp)
        return await self._loaded_mcp.respond(request)

    def _load_mcp(self) -> "Http":
        from palacelog.mcp._http import Http  # The SDK would slow the worker's start.

        return Http(self._palace)

    async def _quit(self, request: Request) -> Response:
        self._stop("it was asked to")
        return as_json(Reply(done=True))

    def _attended(self, route: str, handler: _Handler) -> _Handler:
        async def attended(request: Request) -> Response:
            started = time.monotonic()
            try:
                with self._activity.working():
                    if reason := self._palace.why_outdated():
                        self._stop(reason)
                    if reason and handler != self._quit:
                        raise Stopped(reason)
                    return await handler(request)
            except Exception as error:  # noqa: BLE001 - the client is told.
                return as_error(error)
            finally:
                self._activity.used()
                log.debug("%s took %.3f s", route, time.monotonic() - started)

        return attended


async def _file(path: Path, request: Request) -> Response:
    return FileResponse(path, media_type=_MEDIA.get(path.suffix))


def _no_route(request: Request, error: Exception) -> Response:
    status = getattr(error, "status_code", 404)
    return refusal(status, "there is no such route" if status == 404 else "wrong method")
