"""Fields of JSON that no vendor promises: a value of the wrong type reads as an empty one."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from palacelog.sources._chats import limits

Record = dict[str, Any]

# As seconds this is the year 5138; as milliseconds, 1973.
_LARGEST_SECONDS = 1e11


class Fault(StrEnum):
    """Stands in for a line or an item that could not be parsed."""

    NOT_JSON = "a line that is not JSON"
    HALF_WRITTEN = "a half-written last line"
    NOT_OBJECT = "a JSON value that is not an object"
    TOO_DEEP = f"JSON nested more than {limits.JSON_DEPTH} levels deep"
    TOO_LARGE = f"a JSON value larger than {limits.in_words(limits.RECORD_BYTES)}"


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_records(value: object) -> list[Record]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_name(value: object) -> str | None:
    """Return an id or a name, which may be written as a number."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int | float) or value != value:
        return None
    return str(value).strip() or None


def as_time(value: object) -> datetime | None:
    """Return a time that a program wrote: ISO 8601, or seconds to nanoseconds since 1970."""
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            time = datetime.fromisoformat(value)
            time = time if time.tzinfo else time.replace(tzinfo=UTC)
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            time = _from_epoch(float(value))
        else:
            return None
        # Programs write zero, or the year 1, when they have no time.
        return time if time.astimezone(UTC).timestamp() > 0 else None
    except (OSError, OverflowError, ValueError):
        return None


def _from_epoch(number: float) -> datetime:
    scale = next((scale for scale in (1, 1e3, 1e6) if number / scale < _LARGEST_SECONDS), 1e9)
    return datetime.fromtimestamp(number / scale, UTC)
