"""Requests to a server that the user named, with the system's certificates and proxies.

No error and no log record repeats the address or what was sent, since either may hold a secret.
"""

import logging
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from datetime import UTC
from email.utils import parsedate_to_datetime
from ipaddress import ip_address
from ssl import SSLCertVerificationError
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

if TYPE_CHECKING:
    import httpx2

# These limits are judgements: far above any honest reply, and small enough to hold in memory.
_MAX_REPLY_BYTES = 32 * 1024**2
_MAX_ERROR_BYTES = 64 * 1024
_MAX_RETRY_AFTER_SECONDS = 86_400.0  # A wrong header must not stop a job for good.
# A short outage costs half a minute, and a long one a request an hour.
_FIRST_BACK_OFF_SECONDS = 30.0
_MAX_BACK_OFF_SECONDS = 3600.0

_in_request: ContextVar[bool] = ContextVar("in_request", default=False)


class StatusError(Exception):
    """The status was not 2xx. Never show `body`: servers repeat the key and the text in it."""

    def __init__(self, status: int, retry_after: float | None, body: bytes) -> None:
        super().__init__(f"answered {status}")
        self.status, self.retry_after, self.body = status, retry_after, body

    @property
    def is_temporary(self) -> bool:
        """Whether waiting may help, and changing a setting will not."""
        return self.status >= 500 or self.status == 429


class NoAnswerError(Exception):
    """No usable reply came."""

    def __init__(self, cause: str, *, may_have_arrived: bool, timed_out: bool = False) -> None:
        super().__init__(f"did not answer ({cause})")
        self.cause, self.may_have_arrived, self.timed_out = cause, may_have_arrived, timed_out


class _TooLargeError(ValueError):
    pass


def is_local(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:  # A name, or no address at all, which the request reports.
        return False


def keeps_secrets(url: str) -> bool:
    return url.lower().startswith("https://") or is_local(url)


def key_problem(variable: str, key: str, url: str) -> str | None:
    if not re.fullmatch(r"[!-~]*", key):
        return f"{variable} holds spaces or other characters that no key has"
    if key and not keeps_secrets(url):
        return f"{variable} is not sent unencrypted; use https, or unset it"
    return None


def post(url: str, body: bytes, headers: Mapping[str, str], seconds: float) -> bytes:
    """Post JSON and return the reply. Raises StatusError or NoAnswerError."""
    json_headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
    return _request(url, body, {**json_headers, **headers}, seconds)


def get(url: str, seconds: float) -> bytes:
    """Raises StatusError or NoAnswerError."""
    return _request(url, None, {}, seconds)


def proxy_note(url: str) -> str:
    """Words to add to the cause of a failure: which kind of proxy was in the way, if one was."""
    try:
        address, proxies = urlsplit(url), getproxies()
    except ValueError:
        return ""
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if not proxy or is_local(url) or proxy_bypass(address.hostname or ""):
        return ""
    if not proxy.lower().startswith("socks"):
        return ", through the proxy"
    if proxy.lower().startswith(("socks5://", "socks5h://")):
        return ", through the SOCKS proxy"
    return "; the SOCKS proxy must be given as socks5:// or socks5h://"


def seconds_to_wait(stated: str | float | None) -> float | None:
    """Read a Retry-After: seconds, or an HTTP date."""
    if stated is None:
        return None
    try:
        seconds = float(stated)
    except ValueError:
        try:
            moment = parsedate_to_datetime(str(stated))
        except (ValueError, OverflowError):
            return None
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()
    return None if math.isnan(seconds) else min(max(seconds, 0.0), _MAX_RETRY_AFTER_SECONDS)


def back_off(failures: int) -> float:
    """Seconds to leave a server alone after this many failures in a row."""
    doublings = min(failures - 1, 10)
    return min(_FIRST_BACK_OFF_SECONDS * 2.0**doublings, _MAX_BACK_OFF_SECONDS)


def _request(url: str, body: bytes | None, headers: Mapping[str, str], seconds: float) -> bytes:
    """One request on its own connection.

    A redirect is not followed, since it would take the key to a place that the user did not name.
    A compressed reply is not asked for, so the size limit counts what arrives. The body is handed
    over as a stream, to learn whether it went out: a caller may repeat only what cannot have
    arrived, and the error's type does not tell a silent proxy from a silent server.
    """
    import httpx2  # Slow to load, and a search with a local model never needs it.
    from socksio import SOCKSError

    deadline = time.monotonic() + seconds
    was_sent = False

    def stream(body: bytes) -> Iterator[bytes]:
        nonlocal was_sent
        yield body
        was_sent = True

    headers = {"User-Agent": "palacelog", "Accept-Encoding": "identity", **headers}
    method, content = ("GET", None) if body is None else ("POST", stream(body))
    logging.getLogger("httpx2").addFilter(_is_foreign_record)
    token = _in_request.set(True)
    try:
        # A client that is given a transport ignores every proxy setting.
        transport = httpx2.HTTPTransport() if is_local(url) else None
        with (
            httpx2.Client(transport=transport, timeout=seconds, follow_redirects=False) as client,
            client.stream(method, url, content=content, headers=headers) as response,
        ):
            if response.is_success:
                return _read(response, deadline, _MAX_REPLY_BYTES)
            try:
                error_body = _read(response, deadline, _MAX_ERROR_BYTES)
            except (httpx2.HTTPError, TimeoutError, _TooLargeError):
                error_body = b""  # The status is the failure to report.
            retry_after = seconds_to_wait(response.headers.get("Retry-After"))
            raise StatusError(response.status_code, retry_after, error_body)
    except (httpx2.HTTPError, httpx2.InvalidURL, SOCKSError, OSError, ValueError) as error:
        timed_out = isinstance(error, httpx2.TimeoutException | TimeoutError)
        cause = ("timed out" if timed_out else _cause(error)) + proxy_note(url)
        raise NoAnswerError(cause, may_have_arrived=was_sent, timed_out=timed_out) from None
    finally:
        _in_request.reset(token)


def _is_foreign_record(record: logging.LogRecord) -> bool:
    """httpx2 logs each address, and a webhook's address is its secret."""
    return not _in_request.get()


def _read(response: "httpx2.Response", deadline: float, max_bytes: int) -> bytes:
    """A socket's timeout starts anew with every byte, so the whole reply has a deadline too."""
    reply = bytearray()
    for piece in response.iter_raw():
        reply += piece
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(reply) > max_bytes:
            raise _TooLargeError
    return bytes(reply)


def _cause(error: BaseException) -> str:
    """The system's words or the error's type. The library's own messages can quote the request."""
    if isinstance(error, _TooLargeError):
        return "its reply is far too large"
    inner: BaseException | None = error
    while inner:
        if isinstance(inner, SSLCertVerificationError):
            return "its certificate is not trusted"
        if isinstance(inner, OSError) and inner.strerror:
            return inner.strerror
        inner = inner.__cause__ or inner.__context__
    return type(error).__name__
