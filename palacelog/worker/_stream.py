"""The news of a palace as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from palacelog._results.health import News
from palacelog.mcp._arguments import parameters_of, parsed
from palacelog.palace._palace import Palace
from palacelog.worker import _routes
from palacelog.worker._activity import Activity
from palacelog.worker._arguments import arguments

_LOOK_SECONDS = 0.25
_HEARTBEAT_SECONDS = 5.0
_PARAMETERS = parameters_of(_routes.news)


async def stream(request: Request, palace: Palace, activity: Activity) -> Response:
    asked = await arguments(request, _PARAMETERS)
    asked |= parsed(_PARAMETERS, {"after": request.headers.get("last-event-id")})
    first = await run_in_threadpool(palace.news, **asked)

    async def events(news: News) -> AsyncIterator[bytes]:
        yield b"retry: 2000\n" + _event(news)
        sent_at = time.monotonic()
        while not palace._engine.parts.stopping.is_set():
            activity.used()  # An open viewer keeps the worker.
            await asyncio.sleep(_LOOK_SECONDS)
            if await run_in_threadpool(palace._recording.ledger.head) != news.event:
                asked["after"] = news.event
                news = await run_in_threadpool(palace.news, **asked)
                yield _event(news)
            elif time.monotonic() - sent_at > _HEARTBEAT_SECONDS:
                sent_at = time.monotonic()
                yield b":\n\n"

    return StreamingResponse(events(first), media_type="text/event-stream")


def _event(news: News) -> bytes:
    return b"id: %d\ndata: %s\n\n" % (news.event, msgspec.json.encode(news))
