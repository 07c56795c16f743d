"""Callers' arguments, checked, and in a form that means the same in another process."""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from palacelog.errors import SourceError, UsageError, suggestion
from palacelog.text.dates import When, parse_instant, relative_period
from palacelog.text.names import checked_hall, checked_name

TYPES = (
    *("bugfix", "feature", "refactor", "change", "discovery", "decision"),
    *("preference", "milestone", "problem", "emotion"),
    *("file", "exchange", "observation", "note", "diary", "quote", "summary"),
)
"""The types of observations, the labels of quotes, and the kinds of drawers."""

MAX_HITS = 1000
MAX_QUERY_LENGTH = 10_000

Wings = str | Iterable[str] | None


class Filters(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    wing: tuple[str, ...] = ()
    room: str | None = None
    hall: str | None = None
    since: datetime | None = None
    before: datetime | None = None
    known_at: int | datetime | None = None
    type: tuple[str, ...] = ()
    file: str | None = None
    inside: str | None = None
    """The caller's own wing, when another process asks."""

    @classmethod
    def checked(
        cls,
        wing: Wings = None,
        room: str | None = None,
        hall: str | None = None,
        since: When | None = None,
        before: When | None = None,
        known_at: When | int | None = None,
        now: datetime | None = None,
        *,
        type: str | Iterable[str] | None = None,
        file: str | None = None,
    ) -> "Filters":
        filters = cls(
            wing=tuple(checked_name(one, "wing") for one in listed(wing)),
            room=None if room is None else checked_name(room, "room"),
            hall=None if hall is None else checked_hall(hall),
            since=_instant(since, now),
            before=_instant(before, now),
            known_at=_moment(known_at, now),
            type=tuple(_type(one) for some in listed(type) for one in some.split(",")),
            file=file.replace("\\", "/").removeprefix("./") if file else None,
        )
        if filters.since and filters.before and filters.before <= filters.since:
            raise UsageError(f"no time is both since {since} and before {before}")
        return filters


class Selection(NamedTuple):
    """Drawers that meet every condition that is given."""

    ids: tuple[str, ...] = ()
    source: str | None = None
    session: str | None = None
    wing: str | None = None


class SearchRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    query: str
    limit: int
    now: datetime
    filters: Filters
    rerank: bool = False

    def __post_init__(self) -> None:
        if not self.query.strip():
            raise UsageError("the query is empty")
        if len(self.query) > MAX_QUERY_LENGTH:
            raise UsageError(f"the query is longer than {MAX_QUERY_LENGTH:,} characters")
        checked_count(self.limit, "limit", most=MAX_HITS)


def listed(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def checked_minutes(minutes: float) -> None:
    if not 0 < minutes <= 365 * 24 * 60:
        raise UsageError(f"the interval is {minutes} minutes; it must be above 0 and under a year")


def checked_count(count: int, what: str, *, least: int = 1, most: int = 1_000_000) -> int:
    if not least <= count <= most:
        raise UsageError(f"the {what} is {count}; it must be from {least} to {most:,}")
    return count


def existing_path(path: str | os.PathLike[str]) -> Path:
    if not os.fspath(path):
        raise UsageError("the path is empty")
    try:
        return Path(os.path.realpath(Path(path).expanduser(), strict=True))
    except (OSError, ValueError, RuntimeError) as error:
        raise SourceError(f"{path}: {getattr(error, 'strerror', error)}") from None


def local_now() -> datetime:
    return datetime.now().astimezone()


def _type(name: str) -> str:
    if (key := name.strip().lower()) not in TYPES:
        raise UsageError(
            f"there is no type {name!r}; there are {', '.join(TYPES)}.{suggestion(key, TYPES)}"
        )
    return key


def _instant(value: When | None, now: datetime | None) -> datetime | None:
    if isinstance(value, str) and (period := relative_period(value, now or local_now())):
        return period.start
    return None if value is None else parse_instant(value)


def _moment(value: When | int | None, now: datetime | None) -> int | datetime | None:
    if isinstance(value, str) and value.strip().isdecimal():
        value = int(value[:30])
    if not isinstance(value, int):
        return _instant(value, now)
    if not 0 <= value < 2**63:
        raise UsageError(f"{value} is not the number of an event")
    return value
