"""The worker's application: the viewer's files, the JSON routes, and those for our own clients."""

import asyncio
import hmac
import queue
import re
import threading
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from palacelog import errors
from palacelog.errors import NotFoundError, PalaceError, UsageError
from palacelog.mcp.endpoint import ROUTE
from palacelog.mcp.tool import Parameter, parameters_of, parse_arguments
from palacelog.results import News
from palacelog.services.indexes import Stopped
from palacelog.services.requests import SearchRequest
from palacelog.services.worker_client import Address, Failure, Reply
from palacelog.worker import routes
from palacelog.worker.activity import Activity, log
from palacelog.worker.jobs import ResidentPalace
from palacelog.worker.routes import ROUTES

if TYPE_CHECKING:
    from palacelog.mcp.server import Http

_STATUSES: dict[type, int] = {UsageError: 400, NotFoundError: 404, PalaceError: 409, Stopped: 503}

MAX_BODY = 4_000_000  # The longest note, a million characters, at four bytes each.

_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?", re.IGNORECASE)
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "content-security-policy": _CONTENT_SECURITY_POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-store",
}
_TOKEN_IN_ADDRESS = ("/", "/stream")  # A link and an EventSource cannot send a header.
_COOKIE_SECONDS = 400 * 86_400  # The longest that browsers keep a cookie.

# Judgements: news shows without a noticeable delay, and a closed viewer is soon noticed.
_STREAM_POLL_SECONDS = 0.25
_STREAM_HEARTBEAT_SECONDS = 5.0
_NEWS_PARAMETERS = parameters_of(routes.news)

_Handler = Callable[[Request], Awaitable[Response]]

_WAIT_HEARTBEAT_SECONDS = 1.0  # Far below the client's timeout, so a long wait is never cut off.
_VIEWER = Path(__file__).with_name("viewer")
# Windows' registry may call a script text/plain, which a browser would refuse.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
}


def as_json(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def refusal(status: int, cause: str) -> Response:
    return as_json(Reply(error=Failure("Refused", cause)), status)


def _locked_page() -> Response:
    """For a browser without the token. It may load no file, so its style is allowed by a hash."""
    page = (_VIEWER / "locked.html").read_text(encoding="utf-8")
    style = page.partition("<style>")[2].partition("</style>")[0]
    hash = b64encode(sha256(style.encode()).digest()).decode()
    policy = _CONTENT_SECURITY_POLICY.replace("style-src 'self'", f"style-src 'sha256-{hash}'")
    return HTMLResponse(page, 401, {"content-security-policy": policy})


def as_error(error: Exception) -> Response:
    if isinstance(error, msgspec.DecodeError):
        error = UsageError(str(error))
    return as_json(Reply(error=failure(error)), _STATUSES.get(type(error), 500))


def failure(error: Exception) -> Failure:
    """A client raises a public error again by its name. On any other it does the work itself."""
    if isinstance(error, Stopped):
        return Failure("Stopped", "it is stopping")
    if isinstance(error, PalaceError):
        name = type(error).__name__
        return Failure(name if hasattr(errors, name) else PalaceError.__name__, str(error))
    log.error("A request failed", exc_info=error)
    return Failure("Internal", f"{type(error).__name__}, of which state/worker.log has more")


class Guard:
    """Every request passes here, so that no route can forget to check."""

    def __init__(self, app: ASGIApp, address: Address) -> None:
        self._app = app
        self._token = address.token
        # Browsers send a cookie to every port of a host, so it grants only the viewer's files.
        self._cookie_value = hmac.new(address.proof("").encode(), b"page", "sha256").hexdigest()
        self._cookie_name = f"palacelog-{self._cookie_value[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        sets_cookie = scope["path"] == "/" and self._is_token(request.query_params.get("token"))

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({name: headers.get(name, value) for name, value in _HEADERS.items()})
                if sets_cookie and message["status"] == 200:
                    attributes = f"Max-Age={_COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=Strict"
                    headers["set-cookie"] = (
                        f"{self._cookie_name}={self._cookie_value}; {attributes}"
                    )
            await send(message)

        await (self._refusal(request) or self._app)(scope, receive, with_headers)

    def _refusal(self, request: Request) -> Response | None:
        path, headers = request.scope["path"], request.headers
        # A web page is refused even when its name has been made to resolve to this machine.
        if not _LOOPBACK.fullmatch(host := headers.get("host", "")):
            return refusal(403, "the Host is not loopback")
        if any(origin.lower() != f"http://{host.lower()}" for origin in headers.getlist("origin")):
            return refusal(403, "the Origin is another site")
        if path != "/health" and not self._is_authorized(request, path):
            if path == "/" or "text/html" in headers.get("accept", ""):
                return _locked_page()
            return refusal(401, "the token is missing or wrong; `palacelog ui` opens the viewer")
        if "transfer-encoding" in headers:
            return refusal(411, "a request has to state its Content-Length")
        if int(headers.get("content-length", 0)) > MAX_BODY:
            return refusal(413, f"the request is larger than {MAX_BODY:,} bytes")
        return None

    def _is_authorized(self, request: Request, path: str) -> bool:
        scheme, _, presented = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._is_token(presented):
            return True
        if path in _TOKEN_IN_ADDRESS and self._is_token(request.query_params.get("token")):
            return True
        is_page = path == "/" or path.startswith("/viewer/")
        return is_page and _equals_secret(
            request.cookies.get(self._cookie_name), self._cookie_value
        )

    def _is_token(self, presented: str | None) -> bool:
        return _equals_secret(presented, self._token)


def _equals_secret(presented: str | None, secret: str) -> bool:
    return hmac.compare_digest((presented or "").encode(errors="replace"), secret.encode())


async def arguments(request: Request, parameters: Sequence[Parameter]) -> dict[str, Any]:
    """A request as a function's arguments: from its path, its query and a JSON body."""
    query, given = request.query_params, {}
    lists = {parameter.name for parameter in parameters if parameter.type == list[str]}
    for name in set(query) - {"token"}:
        values = [value for value in query.getlist(name) if value]
        if len(values) > 1 and name not in lists:
            raise UsageError(f"{name[:80]} is given twice")
        given[name] = values if name in lists else query[name]
    if (body := await request.body()).strip():
        try:
            given |= msgspec.json.decode(body, type=dict[str, Any])
        except (ValueError, RecursionError) as error:
            raise UsageError(f"the body is not a JSON object in UTF-8: {error}") from None
    return parse_arguments(parameters, given | request.path_params)


async def stream(request: Request, resident: ResidentPalace, activity: Activity) -> Response:
    """The palace's news as server-sent events."""
    given = await arguments(request, _NEWS_PARAMETERS)
    given |= parse_arguments(_NEWS_PARAMETERS, {"after": request.headers.get("last-event-id")})
    first = await run_in_threadpool(resident.palace.news, **given)

    async def events(news: News) -> AsyncIterator[bytes]:
        yield b"retry: 2000\n" + _event(news)
        sent_at = time.monotonic()
        while not resident.is_interrupted:
            activity.used()  # An open viewer keeps the worker.
            await asyncio.sleep(_STREAM_POLL_SECONDS)
            if await run_in_threadpool(resident.head) != news.event:
                given["after"] = news.event
                news = await run_in_threadpool(resident.palace.news, **given)
                yield _event(news)
            elif time.monotonic() - sent_at > _STREAM_HEARTBEAT_SECONDS:
                sent_at = time.monotonic()
                yield b":\n\n"

    return StreamingResponse(events(first), media_type="text/event-stream")


def _event(news: News) -> bytes:
    return b"id: %d\ndata: %s\n\n" % (news.event, msgspec.json.encode(news))


class Api:
    def __init__(
        self,
        resident: ResidentPalace,
        address: Address,
        activity: Activity,
        stop: Callable[[str], None],
    ) -> None:
        self._resident = resident
        self._palace = resident.palace
        self._address = address
        self._activity = activity
        self._stop = stop
        self._loaded_mcp: Http | None = None
        handlers: dict[str, _Handler] = {
            **{name: partial(self._call, function) for name, function in ROUTES.items()},
            "GET /stream": lambda request: stream(request, resident, activity),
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
            url_path = f"/viewer/{path.relative_to(_VIEWER).as_posix()}"
            routes.append(Route(url_path, partial(_file, path)))
        for name, handler in handlers.items():
            method, route = name.split()
            routes.append(Route(route, self._tracked(route, handler), methods=[method]))
        app = Starlette(routes=routes, exception_handlers={HTTPException: _no_route})
        self.app = Guard(app, address)

    async def _health(self, request: Request) -> Response:
        challenge = request.query_params.get("challenge")
        proof = {"proof": self._address.proof(challenge)} if challenge else {}
        return as_json({"ok": True, "version": self._address.version, **proof})

    async def _call(self, function: Callable[..., object], request: Request) -> Response:
        given = await arguments(request, parameters_of(function))
        work = partial(function, self._palace, **given)
        result, operation = await run_in_threadpool(self._resident.with_operation, work)
        response = as_json(result)
        if operation:
            response.headers["palacelog-operation"] = operation
        return response

    async def _search(self, request: Request) -> Response:
        search_request = msgspec.json.decode(await request.body(), type=SearchRequest)
        hits = await run_in_threadpool(self._resident.search, search_request)
        hits.notices[:0] = self._activity.take_notices()
        return as_json(Reply(hits=list(hits), **vars(hits)))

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
                    reply = replies.get(timeout=_WAIT_HEARTBEAT_SECONDS)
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
        from palacelog.mcp.server import Http  # The SDK would slow the worker's start.

        return Http(self._palace)

    async def _quit(self, request: Request) -> Response:
        self._stop("it was asked to")
        return as_json(Reply(done=True))

    def _tracked(self, route: str, handler: _Handler) -> _Handler:
        """Count a request as activity, refuse it if the worker is outdated, and report errors."""

        async def tracked(request: Request) -> Response:
            started = time.monotonic()
            try:
                with self._activity.working():
                    if reason := self._resident.why_outdated():
                        self._stop(reason)
                    if reason and handler != self._quit:
                        raise Stopped(reason)
                    return await handler(request)
            except Exception as error:  # noqa: BLE001 - the client is told.
                return as_error(error)
            finally:
                self._activity.used()
                log.debug("%s took %.3f s", route, time.monotonic() - started)

        return tracked


async def _file(path: Path, request: Request) -> Response:
    return FileResponse(path, media_type=_MEDIA_TYPES.get(path.suffix))


def _no_route(request: Request, error: Exception) -> Response:
    status = getattr(error, "status_code", 404)
    return refusal(status, "there is no such route" if status == 404 else "wrong method")
