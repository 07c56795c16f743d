"""WhatsApp's exports, which are transcripts in which every message begins with its date and time.

    6/14/26, 7:05 PM - Ida: text            Android
    [14/06/2026, 19:05:09] Ida: text        iOS
    14/6/2026 7:05 p. m. - Ida: text        either, as the phone's language writes dates

So the time marks a message, and its speaker can be anything: a phone number, or a name with emoji.
"""

import re
from datetime import date, timedelta
from itertools import pairwise

from palacelog.errors import SourceError
from palacelog.sources.chats.formats.transcript_styles import Turn
from palacelog.sources.chats.model import ROLES

_MARK = "\u200e"
_MARKS = re.compile(r"[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_STAMP = re.compile(
    r"[\u200e\u200f]?(?P<bracket>\[)?"
    r"(?P<a>\d{1,4})\u200f?(?P<gap>[./-]) ?(?P<b>\d\d?)\u200f?[./-] ?(?P<c>\d{1,4})\.?[,،]?\s"
    r"(?P<before>[^\d\[\]:-]{0,12}?)(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
    r"(?P<after>[^\[\]]{0,16}?)(?(bracket)\]\s|\s[-–]\s)"
)
_SPEAKER = re.compile(r"([^:]{1,80}):(?: |$)")
# The words beside a clock, in lower case and without dots and spaces.
_MORNING = (
    "am vorm morgens vormittags damanhã damadrugada öö ص 上午 凌晨 清晨 早上 午前 오전".split()
)
_AFTERNOON = """
    pm nachm mittags nachmittags abends datarde danoite ös م 下午 中午 傍晚 晚上 午後 오후
    """.split()
_HALVES = {
    **dict.fromkeys(["", "at", "à", "às", "um", "kl", "klo", "h", "uhr"], ""),
    **dict.fromkeys(_MORNING, " AM"),
    **dict.fromkeys(_AFTERNOON, " PM"),
}
_LOG_LEVEL = re.compile(r"(?i)\b(?:trace|debug|info|notice|warn(?:ing)?|error|fatal|critical)\b")
# Judged: room for a title and a few facts above the first message.
_PREAMBLE_LINES = 20
# A phone that travels moves its clock back by up to this.
_CLOCK_SLIP = timedelta(days=1)


def find_turns(lines: list[str], offset: int, others: list[Turn]) -> list[Turn]:
    """Return none for any other text, such as one whose turns in another style begin sooner.

    `offset` is the number of lines before these in the file.
    """
    opening = lines[: others[0].start + 1] if others else lines
    if not any(map(_STAMP.match, opening[:_PREAMBLE_LINES])):
        return []
    stamps = {n: found for n, line in enumerate(lines) if (found := _STAMP.match(line))}
    is_ios = bool(next(iter(stamps.values()))["bracket"])
    stamps = {n: found for n, found in stamps.items() if _begins_message(found, is_ios=is_ios)}
    turns = [_turn(stamps[start], start, end) for start, end in pairwise([*stamps, len(lines)])]
    # Another style knows markup around names, as in `**Ida:**`.
    marked_up = {turn.start for turn in turns if "*" in (turn.speaker or "*")}
    if marked_up & {turn.start for turn in others} or not _is_chat(turns, list(stamps.values())):
        return []
    days = _days(stamps, offset)
    return [
        turn._replace(stamp=f"{day} {_clock(found)}")
        for turn, day, found in zip(turns, days, stamps.values(), strict=True)
    ]


def _begins_message(stamp: re.Match[str], *, is_ios: bool) -> bool:
    """A message can quote a log, or the lines of another kind of phone."""
    line = stamp.string
    is_spoken = ":" in line[stamp.end() :] or _MARK in line
    return bool(stamp["bracket"]) == is_ios and (is_spoken or not is_ios)


def _turn(stamp: re.Match[str], number: int, end: int) -> Turn:
    """A line without a speaker is WhatsApp's own."""
    rest = stamp.string[stamp.end() :]
    found = _SPEAKER.match(rest)
    # As in: Ida changed the group name to "Kiln: 2026"
    if not found or sum(map(found[1].count, '"“”„«»')) % 2:
        return Turn("user", number, end, is_notice=True)
    name = " ".join(_MARKS.sub("", found[1]).replace("\u2011", "-").split())
    text = rest[found.end() :].lstrip(" \t")
    # iOS gives its notices a speaker, and a mark. An attachment's line begins with another.
    is_notice = text[:1] == _MARK != stamp.string[0] and ":" not in text
    role, speaker = ROLES.get(name.lower(), "user"), name.removeprefix("~").strip() or name
    return Turn(role, number, number + 1, text, speaker, is_notice=is_notice)


def _is_chat(turns: list[Turn], stamps: list[re.Match[str]]) -> bool:
    """Logs begin their lines with times too, and so may a transcript with an assistant."""
    speakers = [turn.speaker for turn in turns if turn.speaker]
    names = set(speakers)
    if {ROLES.get(name.lower()) for name in names} >= {"user", "assistant"}:
        return False
    if 2 * sum(bool(_LOG_LEVEL.search(name)) for name in speakers) >= len(speakers):
        return False
    # No log is as coarse as Android's minutes, or has direction marks.
    if any(_MARK in found.string or not (found["second"] or found["bracket"]) for found in stamps):
        return True
    return len(names) > 1


def _days(stamps: dict[int, re.Match[str]], offset: int) -> list[date]:
    """The file does not say in which order it writes dates, so each order is tried on all."""
    number, first = next(iter(stamps.items()))
    # No language puts the month first and writes dots.
    orders = ["cba"] if first["gap"] == "." else ["cba", "cab"]
    readings = {tuple(days) for order in orders if (days := _read(stamps, order))}
    ordered = {days for days in readings if _is_in_order(days)}
    if not ordered and len(first["c"]) <= 2 and (days := _read(stamps, "abc")):
        ordered = {tuple(days)} if _is_in_order(tuple(days)) else set()
    if len(chosen := ordered or readings) == 1:
        return list(chosen.pop())
    if not readings:
        bad = (n for n, found in stamps.items() if not any(_read({n: found}, o) for o in orders))
        if (line := next(bad, None)) is None:
            raise SourceError("some dates have the day first, and others the month")
        raise SourceError(f"line {offset + line + 1}: {_written(stamps[line])!r} is not a date")
    number, first = next((n, found) for n, found in stamps.items() if found["a"] != found["b"])
    raise SourceError(
        f"line {offset + number + 1}: the date {_written(first)!r} is ambiguous, and no other "
        "tells the day from the month; write them as YYYY-MM-DD, or export after the 12th"
    )


def _read(stamps: dict[int, re.Match[str]], order: str) -> list[date] | None:
    """`order` names the groups that hold the year, the month and the day."""
    days = []
    for found in stamps.values():
        year, month, day = (int(found[part]) for part in ("abc" if found["a"][2:] else order))
        try:
            days.append(date(year + 2000 if year < 100 else year, month, day))
        except ValueError:
            return None
    return days


def _is_in_order(days: tuple[date, ...]) -> bool:
    return all(earlier - later <= _CLOCK_SLIP for earlier, later in pairwise(days))


def _written(stamp: re.Match[str]) -> str:
    return stamp.string[stamp.start("a") : stamp.end("c")]


def _clock(stamp: re.Match[str]) -> str:
    """Other words are left in, so that the parser of dates reads them, or names them."""
    clock = f"{int(stamp['hour'])}:{stamp['minute']}:{stamp['second'] or '00'}"
    before, after = (
        _HALVES.get(re.sub(r"[\s.\u200e\u200f]", "", words.lower()), words)
        for words in (stamp["before"], stamp["after"])
    )
    return f"{clock}{after} {before}"
