"""Posting to Slack, Discord and Telegram within their limits, and without pinging anybody."""

import json
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from palacelog.errors import PalaceError
from palacelog.http_client import NoAnswerError, StatusError, keeps_secrets, post, seconds_to_wait
from palacelog.settings import Feed

_TIMEOUT_SECONDS = 10.0  # A judgement: ample for a webhook, and the other feeds wait meanwhile.
_ELLIPSIS = "..."
_NO_EMBEDS = 1 << 2  # Discord's flag SUPPRESS_EMBEDS.
_GATEWAY_TIMEOUT = 504
_MENTION = re.compile(r"@(?=[\w!&])")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class FeedError(PalaceError):
    """Its message never holds a webhook's address or a bot's token."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        retry_after: float | None = None,
        may_have_arrived: bool = False,
    ) -> None:
        super().__init__(message)
        self.status, self.retry_after, self.may_have_arrived = status, retry_after, may_have_arrived


class _Service(NamedTuple):
    max_length: int
    """From the service's documentation, as is `seconds_between_posts`."""
    escapes: dict[str, str]
    body: Callable[[str, Feed], dict[str, Any]]


_SERVICES = {
    "slack": _Service(
        3999,
        {"&": "&amp;", "<": "&lt;", ">": "&gt;"},
        lambda text, _: {
            "text": text,
            "mrkdwn": False,
            "unfurl_links": False,
            "unfurl_media": False,
        },
    ),
    "discord": _Service(
        2000,
        {sign: f"\\{sign}" for sign in "\\*_~`|<>[]#"},
        lambda text, _: {"content": text, "allowed_mentions": {"parse": []}, "flags": _NO_EMBEDS},
    ),
    "telegram": _Service(
        4096,
        {},
        lambda text, feed: {
            "chat_id": feed.chat,
            "text": text,
            "link_preview_options": {"is_disabled": True},
        },
    ),
}


def seconds_between_posts(feed: Feed) -> float:
    """A Telegram group, whose id is negative or a name, takes 20 a minute."""
    if feed.service == "telegram" and not str(feed.chat).isdecimal():
        return 3.0
    return 2.0 if feed.service == "discord" else 1.0


def address(feed: Feed) -> str:
    if not (secret := os.environ.get(feed.variable, "").strip()):
        raise FeedError(f"{feed.variable} is not set")
    if feed.service == "telegram":
        if not re.fullmatch(r"\d+:[\w-]+", secret, re.ASCII):
            raise FeedError(f"{feed.variable} does not hold a bot's token")
        url = f"{feed.server.rstrip('/')}/bot{secret}/sendMessage"
    elif not re.fullmatch(r"https?://[!-~]+", url := secret):
        raise FeedError(f"{feed.variable} does not hold a webhook's URL")
    if not keeps_secrets(url):
        raise FeedError(f"{feed.variable} is not sent unencrypted; use https")
    return url


def send(feed: Feed, text: str) -> None:
    service, name = _SERVICES[feed.service], feed.service.capitalize()
    body = json.dumps(service.body(_escaped_and_cut(text, service), feed)).encode()
    try:
        post(address(feed), body, {}, _TIMEOUT_SECONDS)
    except StatusError as error:
        waits = [
            wait for wait in (error.retry_after, _retry_after_in(error.body)) if wait is not None
        ]
        settings = f"{feed.variable} and chat" if feed.chat else feed.variable
        advice = "" if error.is_temporary else f"; check {settings}"
        raise FeedError(
            f"{name} {error}{advice}",
            status=error.status,
            retry_after=max(waits, default=None),
            may_have_arrived=error.status == _GATEWAY_TIMEOUT,
        ) from None
    except NoAnswerError as error:
        raise FeedError(f"{name} {error}", may_have_arrived=error.may_have_arrived) from None


def _escaped_and_cut(text: str, service: _Service) -> str:
    """Cut between escapes, and count as strictly as any of them does: in UTF-16 units."""
    text = _MENTION.sub("@\u200b", _UNPRINTABLE.sub("", text[: 2 * service.max_length]))
    pieces = [service.escapes.get(character, character) for character in text]
    if _utf16_length("".join(pieces)) <= service.max_length:
        return "".join(pieces)
    kept, room = [], service.max_length - len(_ELLIPSIS)
    for piece in pieces:
        if (room := room - _utf16_length(piece)) < 0:
            break
        kept.append(piece)
    return "".join(kept) + _ELLIPSIS


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _retry_after_in(body: bytes) -> float | None:
    """Discord and Telegram both call it `retry_after`, at different depths."""
    found = re.search(rb'"retry_after"\s*:\s*(\d[\d.eE+-]*)', body)
    return seconds_to_wait(found[1].decode()) if found else None
