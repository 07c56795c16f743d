"""The times that a transcript puts beside its speakers, or above them."""

import re
from datetime import date, datetime

from palacelog._errors import SourceError, UsageError
from palacelog._text.dates import is_ambiguous, parse_instant
from palacelog.sources._chats.formats.transcript_lines import DAY, Turn
from palacelog.sources._chats.values import as_time

_YEAR_LAST = re.compile(r"\b(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d\d)\b,?")
_CLOCK_ONLY = re.compile(r"\d{1,2}:")
_ANY_DAY = re.compile(rf"(?<![^\W_])(?<!\d[./-]){DAY}(?!\d)")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


def times_of(turns: list[Turn], preamble: list[str], offset: int) -> list[datetime | None]:
    """Return each turn's time. `offset` is the number of lines before the preamble."""
    day_first = _day_first(turns)
    is_undated = turns[0].stamp is None or _CLOCK_ONLY.match(turns[0].stamp)
    day = _heading_day(preamble, offset) if is_undated else None
    times: list[datetime | None] = []
    for turn in turns:
        stamp = turn.stamp
        if stamp is None:
            stamp = str(day) if day and not times else None
        elif _CLOCK_ONLY.match(stamp):
            stamp = f"{day} {stamp}" if day else None
        elif (found := _YEAR_LAST.search(stamp)) and day_first is not None:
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


def _heading_day(preamble: list[str], offset: int) -> date | None:
    """The first clear date. What only looks like one, such as a version, is passed over."""
    doubt = None
    for number, line in enumerate(preamble, offset + 1):
        for text in filter(_YEAR.search, _ANY_DAY.findall(line.replace("\xa0", " "))):
            try:
                return parse_instant(text).date()
            except UsageError as error:
                if is_ambiguous(text):
                    doubt = doubt or f"line {number}: {error}"
    if doubt:
        raise SourceError(doubt)
    return None


def _day_first(turns: list[Turn]) -> bool | None:
    """One date such as 25/03 settles the order for the whole file."""
    dates = [found for turn in turns if (found := _YEAR_LAST.search(turn.stamp or ""))]
    first, second = (any(int(found[part]) > 12 for found in dates) for part in (1, 2))
    return first if first != second else None
