"""The times that a transcript puts beside its speakers."""

import re
from datetime import date, datetime

from palacelog._errors import SourceError, UsageError
from palacelog._text.dates import parse_instant
from palacelog.sources._chats.formats.transcript_lines import Turn
from palacelog.sources._chats.values import as_time

_YEAR_LAST = re.compile(r"(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d\d)\b,?")
_CLOCK_ONLY = re.compile(r"\d{1,2}:")


def times_of(turns: list[Turn], day: date | None, offset: int) -> list[datetime | None]:
    """Return each turn's time.

    `day` is the date in the transcript's heading, and `offset` the number of lines before it.
    """
    day_first = _day_first(turns)
    times: list[datetime | None] = []
    for turn in turns:
        stamp = turn.stamp
        if stamp is None:
            stamp = str(day) if day and not times else None
        elif _CLOCK_ONLY.match(stamp):
            stamp = f"{day} {stamp}" if day else None
        elif (found := _YEAR_LAST.match(stamp)) and day_first is not None:
            number, month = (found[1], found[2]) if day_first else (found[2], found[1])
            year = found[3] if len(found[3]) == 4 else f"20{found[3]}"
            stamp = f"{year}-{month:0>2}-{number:0>2}{stamp[found.end() :]}"
        try:
            time = parse_instant(" ".join(stamp.split())) if stamp else None
        except UsageError as error:
            raise SourceError(f"line {offset + turn.start + 1}: {error}") from error
        day = time.date() if time else day
        times.append(as_time(time.isoformat()) if time else None)
    return times


def _day_first(turns: list[Turn]) -> bool | None:
    """One date such as 25/03 settles the order for the whole file."""
    dates = [found for turn in turns if (found := _YEAR_LAST.match(turn.stamp or ""))]
    first, second = (any(int(found[part]) > 12 for found in dates) for part in (1, 2))
    return first if first != second else None
