"""Search's arguments, and callers' values as checked structs that can be sent to the worker."""

import inspect
import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from msgspec import Struct

from palacelog.errors import SourceError, UsageError, suggestion
from palacelog.text.dates import When, parse_instant, relative_period
from palacelog.text.names import checked_hall, checked_name, name_key

TYPES = (
    *("bugfix", "feature", "refactor", "change", "discovery", "decision"),
    *("preference", "milestone", "problem", "emotion"),
    *("file", "exchange", "observation", "note", "diary", "quote", "summary", "commit"),
)
"""The types of observations, the labels of quotes, and the kinds of drawers."""

DEFAULT_LIMIT = 10
WHY_BUDGET = 1500  # A judgement: one commit in depth, or three and a list of the others.
MIN_WHY_BUDGET = 50  # Room to name one commit.
# Bounds on the work of one request. They are judgements, set far above any ordinary search.
MAX_HITS = 1000
MAX_QUERY_LENGTH = 10_000
MAX_ENTITY_LENGTH = 1000

Wings = str | Iterable[str] | None
_Function = TypeVar("_Function", bound=Callable[..., object])


class SearchArgument(NamedTuple):
    """An argument of `Palace.search`, as the CLI, the MCP tool and the HTTP route offer it."""

    name: str
    type: Any
    metavar: str
    """What stands for the value in the CLI's help."""
    help: str
    default: Any = None

    @property
    def is_repeatable(self) -> bool:
        return bool(self.type == list[str])

    @property
    def description(self) -> str:
        """The help for a command line or a URL, where an argument can be repeated."""
        return f"{self.help} Repeat it for several." if self.is_repeatable else self.help


SEARCH_ARGUMENTS = {
    argument.name: argument
    for argument in (
        SearchArgument(
            "query",
            str,
            "QUERY",
            "A question, some words or an identifier.",
            default=inspect.Parameter.empty,
        ),
        SearchArgument("wing", list[str], "WING", "Only this wing."),
        SearchArgument("room", str, "ROOM", "Only this room."),
        SearchArgument(
            "hall",
            str,
            "HALL",
            "Only this hall: facts, events, discoveries, preferences or advice.",
        ),
        SearchArgument("type", list[str], "TYPE", "Such as bugfix, decision, note or file."),
        SearchArgument("file", str, "PATH", "Only what touched this file."),
        SearchArgument("session", str, "ID", "Only this session."),
        SearchArgument("since", str, "DATE", "From this time on, such as 'last week'."),
        SearchArgument("before", str, "DATE", "Before this time."),
        SearchArgument("known_at", str, "TIME", "As the palace was at this time or event number."),
        SearchArgument("limit", int, "N", "The most hits to show.", default=DEFAULT_LIMIT),
        SearchArgument(
            "rerank", bool, "", "Have a second, slower model read the best hits.", default=False
        ),
    )
}


def with_search_arguments(
    describe: Callable[[SearchArgument], tuple[Any, object]], **defaults: object
) -> Callable[[_Function], _Function]:
    """Make a function's signature list search's arguments in the place of its `**arguments`.

    Typer, the MCP tools and the HTTP routes all build their parsers from signatures. `describe`
    gives an argument's type and its `Annotated` metadata, in the form that the parser reads.
    `defaults` replaces defaults, and a parameter that the function declares itself is kept.
    """

    def parameter(argument: SearchArgument) -> inspect.Parameter:
        kind, metadata = describe(argument)
        default = defaults.get(argument.name, argument.default)
        annotation = Annotated[kind | None if default is None else kind, metadata]  # type: ignore[valid-type]
        return inspect.Parameter(
            argument.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
        )

    def decorate(function: _Function) -> _Function:
        first, *declared, _arguments = inspect.signature(function).parameters.values()
        parameters = {name: parameter(argument) for name, argument in SEARCH_ARGUMENTS.items()}
        parameters |= {own.name: own.replace(kind=own.KEYWORD_ONLY) for own in declared}
        signature = inspect.Signature([first, *parameters.values()])
        function.__signature__ = signature  # type: ignore[attr-defined]
        return function

    return decorate


class Filters(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    wing: tuple[str, ...] = ()
    room: str | None = None
    hall: str | None = None
    since: datetime | None = None
    before: datetime | None = None
    known_at: int | datetime | None = None
    type: tuple[str, ...] = ()
    file: str | None = None
    session: str | None = None
    """Its id, a unique prefix of that, or the id of one of its drawers."""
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
        session: str | None = None,
    ) -> "Filters":
        filters = cls(
            wing=tuple(checked_name(name, "wing") for name in listed(wing)),
            room=None if room is None else checked_name(room, "room"),
            hall=None if hall is None else checked_hall(hall),
            since=_instant(since, now),
            before=(since == before and _end(before, now)) or _instant(before, now),
            known_at=_event_or_instant(known_at, now),
            type=tuple(_checked_type(name) for names in listed(type) for name in names.split(",")),
            file=file.replace("\\", "/").removeprefix("./") if file else None,
            session=None if session is None else checked_word(session, "session's id"),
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


def checked_word(text: str, what: str) -> str:
    """Return an id or a path without the space around it."""
    if not (text := text.strip()):
        raise UsageError(f"the {what} is empty")
    if len(text) > MAX_QUERY_LENGTH:
        raise UsageError(f"the {what} is longer than {MAX_QUERY_LENGTH:,} characters")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise UsageError(f"the {what} holds a control character")
    return text


def checked_part(name: str, part: str) -> str:
    """Return a subject, predicate or object on one line."""
    if not isinstance(name, str):
        raise UsageError(f"the {part} must be text, not {type(name).__name__}")
    name = " ".join(name.split())
    if not name_key(name):
        raise UsageError(f"the {part} is empty")
    if len(name) > MAX_ENTITY_LENGTH:
        raise UsageError(
            f"the {part} is longer than {MAX_ENTITY_LENGTH:,} characters; save it as a note instead"
        )
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise UsageError(f"the {part} holds a control character")
    return name


def checked_triple(
    subject: str, predicate: str, obj: str | None, object: str | None = None
) -> tuple[str, str, str]:
    given = [name for name in (obj, object) if name is not None]
    if len(given) != 1:
        raise UsageError("give the object once, as `obj` or as `object`")
    return (
        checked_part(subject, "subject"),
        checked_part(predicate, "predicate"),
        checked_part(given[0], "object"),
    )


def existing_path(path: str | os.PathLike[str]) -> Path:
    if not os.fspath(path):
        raise UsageError("the path is empty")
    try:
        return Path(os.path.realpath(Path(path).expanduser(), strict=True))
    except (OSError, ValueError, RuntimeError) as error:
        raise SourceError(f"{path}: {getattr(error, 'strerror', error)}") from None


def local_now() -> datetime:
    return datetime.now().astimezone()


def _checked_type(name: str) -> str:
    if (key := name.strip().lower()) not in TYPES:
        raise UsageError(
            f"there is no type {name!r}; there are {', '.join(TYPES)}.{suggestion(key, TYPES)}"
        )
    return key


def _instant(value: When | None, now: datetime | None) -> datetime | None:
    if isinstance(value, str) and (period := relative_period(value, now or local_now())):
        return period.start
    return None if value is None else parse_instant(value)


def _end(value: When | None, now: datetime | None) -> datetime | None:
    """The end of a day or of a phrase's period, which as both bounds stands for all of it."""
    if isinstance(value, str) and (period := relative_period(value, now or local_now())):
        return period.end
    if isinstance(value, datetime) or not re.fullmatch(r"\d{4}-\d\d-\d\d", str(value).strip()):
        return None
    day = parse_instant(str(value)).date()
    return parse_instant(day + timedelta(days=1)) if day < date.max else None


def _event_or_instant(value: When | int | None, now: datetime | None) -> int | datetime | None:
    if isinstance(value, str) and value.strip().isdecimal():
        value = int(value[:30])  # Longer ones are out of range too, and `int` limits digits.
    if not isinstance(value, int):
        return _instant(value, now)
    if not 0 <= value < 2**63:
        raise UsageError(f"{value} is not the number of an event")
    return value
