"""Reading fields that another program wrote, in which any value may be missing or odd."""

import json
import re
from datetime import UTC, datetime

from palacelog._text.dates import parse_instant
from palacelog._text.names import MAX_NAME_LENGTH, name_key

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


def text_of(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value) if isinstance(value, str | int | float) else ""


def name_of(value: object) -> str | None:
    """A name that a wing or a room can have, or None."""
    name = _CONTROL.sub(" ", text_of(value)).strip()[:MAX_NAME_LENGTH].strip()
    return name if name_key(name) else None


def decoded(value: object) -> object:
    """What a column of JSON holds, or None when it is not JSON."""
    try:
        return json.loads(text_of(value))
    except (ValueError, RecursionError):
        return None


def list_of(value: object) -> tuple[str, ...]:
    """The entries of a JSON list. Any other text is a list of one."""
    text = text_of(value).strip()
    held = decoded(text)
    if not isinstance(held, list):
        held = [held if isinstance(held, str) or text == "null" else text]
    return tuple(entry for entry in map(text_of, held) if entry.strip())


def iso_time(value: object, *, is_utc: bool = False) -> datetime | None:
    """A time without a zone is local, unless `is_utc`."""
    try:
        time = datetime.fromisoformat(text_of(value).strip())
    except ValueError:
        return None
    time = time.replace(tzinfo=UTC) if is_utc and not time.tzinfo else parse_instant(time)
    return _plausible(time)


def epoch_time(value: object, *, per_second: int = 1) -> datetime | None:
    try:
        return _plausible(datetime.fromtimestamp(float(text_of(value)) / per_second, UTC))
    except (ValueError, OverflowError, OSError):
        return None


def _plausible(time: datetime) -> datetime | None:
    """A year at either end of the calendar, or a zero, stands for an unknown time."""
    return time if 1 < time.year < 9999 and time.timestamp() else None
