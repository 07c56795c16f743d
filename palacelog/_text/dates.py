"""Dates as people write them, refused where they could mean two days."""

import re
import warnings
from datetime import UTC, date, datetime, time

from palacelog._errors import UsageError

When = str | date | datetime

_MAX_LENGTH = 80
_NUMERIC_YEAR_LAST = re.compile(
    r"(?<![\d:/.+-])(\d{1,2})[/., -]{1,3}(\d{1,2})[/., -]{1,3}(\d{4}(?!\d)|\d{2}(?![\d:]))"
)
_DIGITS_WITHOUT_CENTURY = re.compile(r"\d{2}|\d{6}")
# dateutil reads GMT+2 as POSIX does: two hours west. People and JavaScript mean east.
_NAME_BEFORE_OFFSET = re.compile(r"(?i)(?:GMT|UTC)(?=[+-]\d)")
_EAST_ASIAN = re.compile(r"(\d{4}) ?[年년] ?(\d{1,2}) ?[月월] ?(\d{1,2}) ?[日号일]")


def parse_when(value: When) -> date | datetime:
    """Return a date when no time of day is given, and otherwise a datetime with a zone.

    A time without a zone is local. A month or a year alone means its first day.
    """
    if isinstance(value, str):
        value = _parse(value.strip())
    if not isinstance(value, datetime) or value.tzinfo is not None:
        return value
    try:
        return value.astimezone()
    except (OSError, OverflowError, ValueError):  # Windows knows no local time before 1970.
        return value.replace(tzinfo=UTC)


def parse_instant(value: When) -> datetime:
    """Like `parse_when`, but a date means its first instant in the local zone."""
    when = parse_when(value)
    return when if isinstance(when, datetime) else parse_instant(datetime.combine(when, time()))


def _parse(text: str) -> date | datetime:
    for kind in (date, datetime):
        try:
            return kind.fromisoformat(text)
        except ValueError:
            continue
    if len(text) <= _MAX_LENGTH and is_ambiguous(text):
        raise UsageError(f"the date {text!r} is ambiguous; write it as YYYY-MM-DD")
    return _parse_loosely(text)


def is_ambiguous(text: str) -> bool:
    if numeric := _NUMERIC_YEAR_LAST.search(text):
        first, second = int(numeric[1]), int(numeric[2])
        return len(numeric[3]) == 2 or (first != second and max(first, second) <= 12)
    return _DIGITS_WITHOUT_CENTURY.fullmatch(text) is not None


def _parse_loosely(text: str) -> date | datetime:
    from dateutil import parser

    unreadable = UsageError(f"{text[:_MAX_LENGTH]!r} is not a date; write it as YYYY-MM-DD")
    if len(text) > _MAX_LENGTH:
        raise unreadable
    # Parsing against two defaults shows which parts the text itself gives.
    defaults = (datetime.min.replace(year=2000), datetime.min.replace(year=2004, hour=1))  # noqa: DTZ901
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", parser.UnknownTimezoneWarning)
            plain = _NAME_BEFORE_OFFSET.sub("", _EAST_ASIAN.sub(r"\1-\2-\3 ", text))
            one, other = (parser.parse(plain, default=default) for default in defaults)
        one.utcoffset()  # Refuses an offset of a day or more, which the parser lets through.
    except (ArithmeticError, ValueError, parser.UnknownTimezoneWarning):
        raise unreadable from None
    if one.year != other.year:
        raise UsageError(f"the date {text!r} has no year; write it as YYYY-MM-DD")
    return one if one.hour == other.hour else one.date()
