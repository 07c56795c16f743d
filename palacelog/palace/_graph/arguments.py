"""Checking what callers say to the graph."""

import unicodedata
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from palacelog._errors import UsageError, suggestion
from palacelog._text.dates import When, parse_when
from palacelog._text.names import name_key
from palacelog._text.periods import relative_period
from palacelog.palace._requests import local_now

MAX_ENTITY_LENGTH = 1000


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


def checked_when(value: When | None) -> date | datetime | None:
    """Read a date or a time. Of phrases, only those for one day will do, such as "yesterday"."""
    if isinstance(value, str) and (period := relative_period(value, local_now())):
        if period.end - period.start > timedelta(hours=25):
            raise UsageError(f"{value!r} is more than one day; write a date as YYYY-MM-DD")
        return period.start.date()
    if value is not None and not isinstance(value, str | date):
        raise UsageError(f"{value!r} is not a date; write it as YYYY-MM-DD")
    return None if value is None else parse_when(value)


def checked_bound(value: When | None) -> str | None:
    when = checked_when(value)
    return None if when is None else when.isoformat()


def checked_confidence(confidence: float | None) -> float | None:
    if confidence is not None and not 0 <= confidence <= 1:
        raise UsageError(f"the confidence is {confidence}; it must be from 0 to 1")
    return None if confidence is None else float(confidence)


def checked_choice(value: str, what: str, choices: Sequence[str]) -> str:
    if (choice := value.lower()) not in choices:
        raise UsageError(
            f"there is no {what} {value!r}; choose from {', '.join(choices)}."
            + suggestion(value, choices)
        )
    return choice


def check_page(limit: int | None, offset: int) -> None:
    if limit is not None and not 1 <= limit < 2**63:
        raise UsageError(f"the limit is {limit}; it must be 1 or more")
    if not 0 <= offset < 2**63:
        raise UsageError(f"the offset is {offset}; it must be 0 or more")
