"""Results and errors as HTTP responses."""

import msgspec
from starlette.responses import Response

from palacelog import _errors
from palacelog._errors import NotFoundError, PalaceError, UsageError
from palacelog.palace._upkeep import Stopped
from palacelog.palace._worker.link import Failure, Reply
from palacelog.worker._log import log

_STATUSES: dict[type, int] = {UsageError: 400, NotFoundError: 404, PalaceError: 409, Stopped: 503}


def as_json(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def refusal(status: int, cause: str) -> Response:
    return as_json(Reply(error=Failure("Refused", cause)), status)


def as_error(error: Exception) -> Response:
    if isinstance(error, msgspec.DecodeError):
        error = UsageError(str(error))
    return as_json(Reply(error=failure(error)), _STATUSES.get(type(error), 500))


def failure(error: Exception) -> Failure:
    """A client raises the public error of this name, and does the work itself on any other."""
    if isinstance(error, Stopped):
        return Failure("Stopped", "it is stopping")
    if isinstance(error, PalaceError):
        name = type(error).__name__
        return Failure(name if hasattr(_errors, name) else PalaceError.__name__, str(error))
    log.error("A request failed", exc_info=error)
    return Failure("Internal", f"{type(error).__name__}, of which state/worker.log has more")
