"""Dates as people write them, and the periods that English phrases such as "last week" name.

A date that could mean two days is refused.
"""

import calendar
import re
import warnings
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from palacelog.errors import UsageError

When = str | date | datetime

_MONTH_NAME = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?)"
_NTH = r"\d{1,2}(?:st|nd|rd|th)?"
DAY = (
    r"(?:\d{1,4}[./-]\d{1,2}[./-]\d{1,4}|\d{1,2}\. \d{1,2}\. \d{4}"
    rf"|{_NTH}[ -]{_MONTH_NAME},?[ -]\d{{4}}|{_MONTH_NAME} {_NTH},? \d{{4}})"
)
"""A pattern for what looks like a day with its year."""

_MAX_LENGTH = 80
_NUMERIC_YEAR_LAST = re.compile(
    r"(?<![\d:/.+-])(\d{1,2})[/., -]{1,3}(\d{1,2})[/., -]{1,3}(\d{4}(?!\d)|\d{2}(?![\d:]))"
)
_DIGITS_WITHOUT_CENTURY = re.compile(r"\d{2}|\d{6}")
# dateutil reads GMT+2 as POSIX does: two hours west. People and JavaScript mean east.
_NAME_BEFORE_OFFSET = re.compile(r"(?i)(?:GMT|UTC)(?=[+-]\d)")
_EAST_ASIAN = re.compile(r"(\d{4}) ?[年년] ?(\d{1,2}) ?[月월] ?(\d{1,2}) ?[日号일]")

_MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {word: n for n, word in enumerate(_NUMBERS.split())} | {
    "a": 1,
    "an": 1,
    "a couple of": 2,
    "couple of": 2,
    "a few": 3,
    "few": 3,
}
_DAYS = {"day": 1, "week": 7, "month": 30.44, "year": 365.25}

_MONTH = "(?P<month>{})\\.?".format("|".join(f"{m[:3]}(?:{m[3:]})?" for m in _MONTHS.split()))
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = r"(?P<count>\d{1,3}|" + "|".join(sorted(_COUNTS, key=len, reverse=True)) + ")"
_UNIT = "(?P<unit>day|week|month|year)"
# A date ends its phrase, as the numbers in "on 3/20 runs" and "step 2 may fail" do not.
_NO_NOUN = r"(?=[,.;:?!)]*$|[,.;:?!)]+ | (?:about|and|at|did|for|in|to|was|we|when|with)\b)"
_AGO = rf"{_COUNT} {_UNIT}s? ago"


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


def local_time(moment: datetime) -> datetime:
    """In the local zone, or as it is if that has no such time, as at the calendar's ends."""
    try:
        return moment.astimezone()
    except (OSError, OverflowError, ValueError):
        return moment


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
    from dateutil import parser  # Slow to import, and ISO dates do not need it.

    unreadable = UsageError(f"{text[:_MAX_LENGTH]!r} is not a date; write it as YYYY-MM-DD")
    if len(text) > _MAX_LENGTH:
        raise unreadable
    # Parsing against two defaults shows which parts the text itself gives.
    defaults = (datetime.min.replace(year=2000), datetime.min.replace(year=2004, hour=1))  # noqa: DTZ901
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", parser.UnknownTimezoneWarning)
            plain = _NAME_BEFORE_OFFSET.sub("", _EAST_ASIAN.sub(r"\1-\2-\3 ", text))
            first, second = (parser.parse(plain, default=default) for default in defaults)
        first.utcoffset()  # Refuses an offset of a day or more, which the parser lets through.
    except (ArithmeticError, ValueError, parser.UnknownTimezoneWarning):
        raise unreadable from None
    if first.year != second.year:
        raise UsageError(f"the date {text!r} has no year; write it as YYYY-MM-DD")
    return first if first.hour == second.hour else first.date()


class Period(NamedTuple):
    start: datetime
    end: datetime


def find_period(text: str, now: datetime) -> tuple[Period, str] | None:
    """The most specific period that a text mentions, and the words for it in lower case."""
    return _period(re.search, text, now)


def relative_period(text: str, now: datetime) -> Period | None:
    """The period that all of a text names, if it is one that depends on `now`.

    In a question "a month ago" means some weeks around then. By itself it means that one day.
    """
    if ago := re.fullmatch(_AGO, text.strip().lower()):
        try:
            return _days(_day_ago(ago.groupdict(), _midnight(now)), 1)
        except (ValueError, OverflowError):  # Before the year 1.
            return None
    found = _period(re.fullmatch, text.strip(), now, first=_FIRST_RELATIVE)
    return found and found[0]


def _period(
    look: Callable[[str, str], re.Match[str] | None], text: str, now: datetime, first: int = 0
) -> tuple[Period, str] | None:
    today = _midnight(now)
    for pattern, read in _FORMS[first:]:
        if match := look(rf"\b(?:{pattern})\b", text.lower()):
            try:
                return read(match.groupdict(), today), match[0]
            except (ValueError, OverflowError):  # Such as 31 June.
                continue
    return None


def _midnight(now: datetime) -> datetime:
    return now.replace(hour=0, minute=0, second=0, microsecond=0)


def _days(start: datetime, count: float) -> Period:
    return Period(start, start + timedelta(days=count))


def _on_the_calendar(groups: dict[str, str], today: datetime) -> Period:
    year = int(groups.get("year") or today.year)
    if not (name := groups.get("month")):
        return _days(today.replace(year, 1, 1), 366 if calendar.isleap(year) else 365)
    month = int(name) if name.isdigit() else [m[:3] for m in _MONTHS.split()].index(name[:3]) + 1
    start = today.replace(year, month, int(groups.get("day") or 1))
    if start > today and not groups.get("year"):  # Memories are of the past.
        start = start.replace(year - 1)
    return _days(start, 1 if groups.get("day") else calendar.monthrange(start.year, month)[1])


def _in_digits(groups: dict[str, str], today: datetime) -> Period:
    month, day = sorted(int(groups[name]) for name in ("one", "other"))
    if month < day <= 12:
        raise ValueError("either number could be the month")
    return _on_the_calendar(groups | {"month": str(month), "day": str(day)}, today)


def _ago(groups: dict[str, str], today: datetime) -> Period:
    unit = _DAYS[groups["unit"]]
    then = today - timedelta(days=round(unit * _count(groups)))
    return _days(then - timedelta(days=unit // 2), unit // 2 * 2 + 1)


def _day_ago(groups: dict[str, str], today: datetime) -> datetime:
    """Months and years go by the calendar: a month before 31 March is the end of February."""
    unit, count = groups["unit"], _count(groups)
    if unit in ("day", "week"):
        return today - timedelta(days=_DAYS[unit] * count)
    months = today.year * 12 + today.month - 1 - count * (12 if unit == "year" else 1)
    year, month = months // 12, months % 12 + 1
    return today.replace(year, month, min(today.day, calendar.monthrange(year, month)[1]))


def _past(groups: dict[str, str], today: datetime) -> Period:
    days = round(_DAYS[groups["unit"]] * _count(groups))
    return _days(today - timedelta(days=days), days + 1)


def _count(groups: dict[str, str]) -> int:
    count = groups["count"] or "1"
    return _COUNTS[count] if count in _COUNTS else int(count)


def _this_or_last(groups: dict[str, str], today: datetime) -> Period:
    def containing(day: datetime) -> Period:
        if groups["unit"] == "week":
            return _days(day - timedelta(days=day.weekday()), 7)
        month = str(day.month) if groups["unit"] == "month" else ""
        return _on_the_calendar({"year": str(day.year), "month": month}, day)

    this = containing(today)
    return this if groups["which"] == "this" else containing(this.start - timedelta(days=1))


def _weekday(groups: dict[str, str], today: datetime) -> Period:
    name = groups["weekday"]
    last = WEEKDAYS.index("sunday" if name == "weekend" else name)
    day = today - timedelta(days=(today.weekday() - last - 1) % 7 + 1)
    return _days(day - timedelta(days=1), 2) if name == "weekend" else _days(day, 1)


_FORMS: list[tuple[str, Callable[[dict[str, str], datetime], Period]]] = [
    (rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)", _on_the_calendar),
    (rf"{_DAY} (?:of )?{_MONTH},? ?{_YEAR}", _on_the_calendar),
    (rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?", _on_the_calendar),
    (rf"{_MONTH},? (?:of )?{_YEAR}", _on_the_calendar),
    (rf"on (?:the )?{_DAY} (?:of )?{_MONTH}", _on_the_calendar),
    (rf"(?<![.]){_DAY} (?:of )?{_MONTH}{_NO_NOUN}", _on_the_calendar),
    (rf"on (?P<one>\d\d?)/(?P<other>\d\d?)(?:/{_YEAR})?{_NO_NOUN}", _in_digits),
    (rf"(?P<one>\d\d?)[/.](?P<other>\d\d?)[/.]{_YEAR}", _in_digits),
    (rf"(?:in|during|last|early|late|of) {_MONTH}", _on_the_calendar),
    (rf"(?:in|during|of) {_YEAR}", _on_the_calendar),
    (_AGO, _ago),
    (r"(?<!the )(?P<which>this|last) (?P<unit>week|month|year)", _this_or_last),
    (rf"(?:the )?(?:past|last) (?:{_COUNT} )?{_UNIT}s?", _past),
    (rf"(?:last|past) (?P<weekday>{'|'.join(WEEKDAYS)}|weekend)", _weekday),
    ("yesterday", lambda _, today: _days(today - timedelta(days=1), 1)),
    ("today", lambda _, today: _days(today, 1)),
]
_FIRST_RELATIVE = [read for _, read in _FORMS].index(_ago)
