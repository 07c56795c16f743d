"""Posting JSON to a server that the user named. No error repeats the address or what was sent."""

import math
import re
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

_LOOPBACK = re.compile(r"localhost|::1|127(?:\.\d+){3}")
_LARGEST_REPLY = 32 * 1024**2
_LARGEST_REFUSAL = 1 << 16
_LONGEST_WAIT = 86_400.0
_LONGEST_BACK_OFF = 3600.0


class Refused(Exception):
    """`body` is never to be shown: servers repeat the key and the text in their errors."""

    def __init__(self, status: int, retry_after: float | None, body: bytes) -> None:
        super().__init__(f"answered {status}")
        self.status, self.retry_after, self.body = status, retry_after, body


class Unanswered(Exception):
    def __init__(self, what: str, *, may_have_arrived: bool) -> None:
        super().__init__(what)
        self.may_have_arrived = may_have_arrived


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would take the key to a place that the user did not name."""

    def redirect_request(self, *arguments: Any, **options: Any) -> None:
        return None


def is_local(url: str) -> bool:
    try:
        return bool(_LOOPBACK.fullmatch(urlsplit(url).hostname or ""))
    except ValueError:  # Not an address at all, which `post` reports.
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
    opener = build_opener(_NoRedirects, ProxyHandler({} if is_local(url) else None))
    headers = {"Content-Type": "application/json", "User-Agent": "palacelog", **headers}
    deadline = time.monotonic() + seconds
    try:
        with opener.open(Request(url, body, headers), timeout=seconds) as response:
            return _read(response, deadline, _LARGEST_REPLY)
    except HTTPError as error:
        with error:
            wait = seconds_to_wait(error.headers.get("Retry-After"))
            raise Refused(error.code, wait, _refusal(error, deadline)) from None
    except (OSError, HTTPException, ValueError) as error:
        # urllib wraps what goes wrong before the request is out, and only that.
        is_early = isinstance(error, URLError | ValueError)
        raise Unanswered(
            f"did not answer ({_cause(error)})", may_have_arrived=not is_early
        ) from None


def seconds_to_wait(stated: str | float | None) -> float | None:
    """Reads a Retry-After: seconds, or an HTTP date."""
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
    return None if math.isnan(seconds) else min(max(seconds, 0.0), _LONGEST_WAIT)


def back_off(failures: int) -> float:
    """Seconds to leave a server alone after this many failures in a row."""
    return min(30.0 * (1 << min(failures - 1, 10)), _LONGEST_BACK_OFF)


def _read(response: Any, deadline: float, most: int) -> bytes:
    """A socket's time-out starts anew with every byte, so the whole reply has one too."""
    reply = bytearray()
    while piece := response.read1(1 << 16):
        reply += piece
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(reply) > most:
            raise Unanswered("gave a reply that is far too large", may_have_arrived=True)
    return bytes(reply)


def _refusal(error: HTTPError, deadline: float) -> bytes:
    try:
        return _read(error, deadline, _LARGEST_REFUSAL)
    except (OSError, HTTPException, Unanswered):  # The status is the failure to report.
        return b""


def _cause(error: BaseException) -> str:
    reason = error.reason if isinstance(error, URLError) else error
    if isinstance(reason, TimeoutError):
        return "timed out"
    return getattr(reason, "strerror", None) or type(error).__name__
