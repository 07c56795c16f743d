"""The worker's routes. Each parses, makes one call on the palace, and encodes the result."""

import hmac
import queue
import re
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from palacelog import _errors
from palacelog._errors import NotFoundError, PalaceError, UsageError
from palacelog.mcp._endpoint import ROUTE
from palacelog.palace._requests import SearchRequest
from palacelog.palace._resident import ResidentPalace
from palacelog.palace._upkeep import Stopped
from palacelog.palace._worker_link import Address, Failure, Reply
from palacelog.worker._activity import Activity
from palacelog.worker._log import log

if TYPE_CHECKING:
    from palacelog.mcp._http import Http

_Handler = Callable[[Request], Awaitable[Response]]

_MAX_BODY = 1_000_000
_HEARTBEAT_SECONDS = 1.0
_LOOPBACK = re.compile(r"(?:https?://)?(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?", re.IGNORECASE)
_STATUSES: dict[type, int] = {UsageError: 400, NotFoundError: 404, Stopped: 503}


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
        guarded = {"/api/search": self._search, "/api/wait": self._wait, "/api/stop": self._quit}
        routes = [Route(at, self._guarded(one), methods=["POST"]) for at, one in guarded.items()]
        routes.append(Route(ROUTE, self._guarded(self._mcp), methods=["POST"]))
        self.app = Starlette(routes=[Route("/health", _local(self._health)), *routes])

    async def _health(self, request: Request) -> Response:
        challenge = request.query_params.get("challenge")
        proof = {"proof": self._address.proof(challenge)} if challenge else {}
        return _json({"ok": True, "version": self._address.version, **proof})

    async def _search(self, request: Request) -> Response:
        asked = msgspec.json.decode(await _body(request), type=SearchRequest)
        hits = await run_in_threadpool(self._palace._search, asked)
        notices = self._activity.take_notices() + hits.notices
        return _json(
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
                    replies.put(Reply(error=_failure(error), done=True))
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
        return _json(Reply(done=True))

    def _guarded(self, handler: _Handler) -> _Handler:
        async def guarded(request: Request) -> Response:
            shown = request.headers.get("authorization", "").encode()
            if not hmac.compare_digest(shown, f"Bearer {self._address.token}".encode()):
                return _json(Reply(error=Failure("Refused", "the token is missing or wrong")), 401)
            started = time.monotonic()
            try:
                with self._activity.working():
                    if reason := self._palace.why_outdated():
                        self._stop(reason)
                    if reason and handler != self._quit:
                        raise Stopped(reason)
                    return await handler(request)
            except msgspec.DecodeError as error:
                return _json(Reply(error=_failure(UsageError(str(error)))), 400)
            except Exception as error:  # noqa: BLE001 - the client is told.
                return _json(Reply(error=_failure(error)), _STATUSES.get(type(error), 500))
            finally:
                self._activity.used()
                log.debug("%s took %.3f s", request.url.path, time.monotonic() - started)

        return _local(guarded)


def _local(handler: _Handler) -> _Handler:
    """Refuses a web page, even one whose name has been made to resolve to this machine."""

    async def local(request: Request) -> Response:
        named = [request.headers.get("host", ""), *request.headers.getlist("origin")]
        if all(map(_LOOPBACK.fullmatch, named)):
            return await handler(request)
        return _json(Reply(error=Failure("Refused", "the Host or Origin is not loopback")), 403)

    return local


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MAX_BODY:
            raise UsageError(f"the request is larger than {_MAX_BODY:,} bytes")
    return body


def _failure(error: Exception) -> Failure:
    """A client raises the public error of this name, and does the work itself on any other."""
    if isinstance(error, Stopped):
        return Failure("Stopped", "it is stopping")
    if isinstance(error, PalaceError):
        name = type(error).__name__
        return Failure(name if hasattr(_errors, name) else PalaceError.__name__, str(error))
    log.error("A request failed", exc_info=error)
    return Failure("Internal", f"{type(error).__name__}, of which state/worker.log has more")


def _json(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")
