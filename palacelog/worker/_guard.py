"""Who may talk to the worker, and what a browser may do with its answers."""

import hmac
import re

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from palacelog.palace._worker.link import Address
from palacelog.worker._answers import refusal

MAX_BODY = 4_000_000

_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?", re.IGNORECASE)
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-store",
}
_TOKEN_IN_ADDRESS = ("/", "/stream")  # A link and an EventSource cannot send a header.
_COOKIE_SECONDS = 400 * 86_400


class Guard:
    """Every request passes here, so that no route can forget to check."""

    def __init__(self, app: ASGIApp, address: Address) -> None:
        self._app = app
        self._token = address.token
        # Every port of a host gets its cookies, so this one opens the page's own files only.
        self._pass = hmac.new(address.proof("").encode(), b"page", "sha256").hexdigest()
        self._cookie = f"palacelog-{self._pass[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        is_invited = scope["path"] == "/" and self._is_token(request.query_params.get("token"))

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if is_invited and message["status"] == 200:
                    terms = f"Max-Age={_COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=Strict"
                    headers["set-cookie"] = f"{self._cookie}={self._pass}; {terms}"
            await send(message)

        await (self._refusal(request) or self._app)(scope, receive, with_headers)

    def _refusal(self, request: Request) -> Response | None:
        path, headers = request.scope["path"], request.headers
        # A web page is refused even when its name has been made to resolve to this machine.
        if not _LOOPBACK.fullmatch(host := headers.get("host", "")):
            return refusal(403, "the Host is not loopback")
        if any(origin.lower() != f"http://{host.lower()}" for origin in headers.getlist("origin")):
            return refusal(403, "the Origin is another site")
        if path != "/health" and not self._is_admitted(request, path):
            return refusal(401, "the token is missing or wrong; `palacelog ui` opens the viewer")
        if "transfer-encoding" in headers:
            return refusal(411, "a request has to state its Content-Length")
        if int(headers.get("content-length", 0)) > MAX_BODY:
            return refusal(413, f"the request is larger than {MAX_BODY:,} bytes")
        return None

    def _is_admitted(self, request: Request, path: str) -> bool:
        scheme, _, shown = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._is_token(shown):
            return True
        if path in _TOKEN_IN_ADDRESS and self._is_token(request.query_params.get("token")):
            return True
        is_page = path == "/" or path.startswith("/viewer/")
        return is_page and _same(request.cookies.get(self._cookie), self._pass)

    def _is_token(self, shown: str | None) -> bool:
        return _same(shown, self._token)


def _same(shown: str | None, secret: str) -> bool:
    return hmac.compare_digest((shown or "").encode(errors="replace"), secret.encode())
