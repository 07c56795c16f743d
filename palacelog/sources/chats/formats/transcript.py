"""Plain-text and Markdown transcripts: their times, and where one ends and the next begins."""

import re
import textwrap
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime
from itertools import accumulate, pairwise
from typing import NamedTuple

from palacelog.errors import SourceError, UsageError
from palacelog.ledger.privacy.filter import private_spans
from palacelog.sources.chats.content import finished
from palacelog.sources.chats.document import Document
from palacelog.sources.chats.formats import transcript_styles, whatsapp
from palacelog.sources.chats.formats.transcript_styles import (
    Line,
    Turn,
    fenced,
    find_turns,
    lines_of,
)
from palacelog.sources.chats.model import ROLES, Conversation, Message, Skipped, as_time
from palacelog.text.dates import DAY, is_ambiguous, parse_instant
from palacelog.text.decoding import decode_with_encoding

_YEAR_LAST = re.compile(r"\b(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d\d)\b,?")
_CLOCK_ONLY = re.compile(r"\d{1,2}:")
_ANY_DAY = re.compile(rf"(?<![^\W_])(?<!\d[./-]){DAY}(?!\d)")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")

# Judged: a header is a few short lines, and a rule of this many "=" separates conversations.
_HEADER_LINES = 12
_HEADER_WIDTH = 200
_HEAVY_RULE = 10

_DIVIDER = re.compile(r"([-=*_#~─━═])\1{2,}|\* \* \*")
_NAMED = r"(?:new )?(?:session|conversation|chat|transcript)"
_ANNOUNCEMENT = re.compile(
    r"==> .+ <=="  # What `head` and `tail` put between files.
    rf"|([-=*#~─━═])\1{{2,}}+ ?{_NAMED}\b.*\1\1"
    rf"|(?:#{{1,3}} |\*\*|\[)?{_NAMED}(?: id)?:? #?\d[\w-]*+"
    r"(?:\]|\*\*|:|(?::| [-–—(]| of) ?\S.*)?",
    re.IGNORECASE,
)
_FACT = re.compile(
    r"(?:[-*] )?[*_]{0,2}(?:date|time|title|model|created|updated|exported|started|source|link|url"
    r"|project|participants|session|conversation|id)\b(?:[\w ]{0,12}[*_]{0,2}:| on | from )"
    r"|[*_(\[]{0,2}\d{4}-\d\d-\d\d[\d :TZ+-]{0,20}[*_)\]]{0,2}$",
    re.IGNORECASE,
)

FORMAT = "transcript"

_WRAPPED_JSON = re.compile(r'\s*+(?:```|//|/\*)[^\n]*+\n[\s\[]*+\{\s*+"')
_MARKUP = re.compile(r"\s*+<(?:!doctype|html|\?xml)", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
_RULE = re.compile(r"[-*_=]{3,}|\* \* \*")
# Judged: enough of a large file to tell whether it is a chat.
_JUDGED_BYTES = 1024**2
# Judged: how often a part is divided again. It only bounds the work on a hostile file.
_MAX_LEVELS = 8
_UNUSED = "a line before the first message"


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


def find_cuts(lines: list[Line]) -> list[int]:
    """Return the numbers of the lines that seem to begin another conversation.

    Replies have headings and rules of their own, so these count only right above a prompt.
    """
    headers = list(_headers(lines))
    if not headers:
        return []
    (first, _), *later = headers
    is_titled = any(_is_title(line) for line in lines if line.number < first.number)
    prompts = [(turn, header) for turn, header in later if not _is_reply(turn)]
    rules = Counter(rule for _, header in prompts for rule in _rules(header))
    among_replies = {rule for turn, header in later if _is_reply(turn) for rule in _rules(header)}

    def parts_conversations(rule: str) -> bool:
        """A rule that is above most prompts, or above a reply, only parts turns."""
        is_heavy = rule[0] in "=═" and len(rule) >= _HEAVY_RULE
        return rule not in among_replies and (is_heavy or 2 * rules[rule] <= len(prompts))

    def begins_anew(turn: Line, header: list[Line]) -> bool:
        if any(map(_announces, header)):
            return True
        is_headed = any(map(_is_title, header)) and (is_titled or len(header) > 1)
        return not _is_reply(turn) and (is_headed or any(map(parts_conversations, _rules(header))))

    return [header[0].number for turn, header in later if begins_anew(turn, header)]


def is_decoration(text: str) -> bool:
    """Whether a line above a transcript's first turn only sets it off from the one before."""
    return bool(_DIVIDER.fullmatch(text) or _is_announcement(text))


def _is_announcement(text: str) -> bool:
    return len(text) <= _HEADER_WIDTH and bool(_ANNOUNCEMENT.fullmatch(text))


def _headers(lines: list[Line]) -> Iterator[tuple[Line, list[Line]]]:
    """Yield each line that can begin a turn, with the titles, facts and rules right above it."""
    speakers = Counter(line.label.name for line in lines if line.label and not _is_header(line))
    has_roles = any(ROLES.get(name.lower()) == "user" for name in speakers)
    header: list[Line] = []
    for previous, line in zip([None, *lines], lines, strict=False):
        if _is_header(line):
            if header or not (previous and _belongs_to(previous, line)):
                header = [*header[-_HEADER_LINES:], line]
            continue
        name = line.label.name if line.label else ""
        is_quote = line.text.startswith(">") and (line.after_blank or bool(header))
        if name.lower() in ROLES:
            yield line, header
        elif is_quote or name:
            # Among "User:" and "Assistant:", other labels and quotes are a reply's own.
            is_usual = not has_roles and (is_quote or speakers[name] > 1)
            if is_usual or any(map(_announces, header)):
                yield line, header
        header = []


def _belongs_to(previous: Line, line: Line) -> bool:
    """Whether a line that looks like a header is the end of the message above it."""
    text = line.text.strip()
    if _announces(line):
        return not line.after_blank and text[0].isalpha()
    if previous.label and previous.label.name.lower() in ROLES and not previous.label.rest:
        return True
    if _DIVIDER.fullmatch(text):
        return not line.after_blank and len(text) == len(previous.text.strip())  # It underlines.
    return not _is_title(line)


def _is_header(line: Line) -> bool:
    text, label = line.text.strip(), line.label
    # "Model: small" is a fact about a chat.
    if label and (label.stamp or label.name.lower() in ROLES.keys() - {"model"}):
        return False
    return _is_title(line) or is_decoration(text) or bool(_FACT.match(text[:_HEADER_WIDTH]))


def _is_title(line: Line) -> bool:
    is_role = line.label and line.label.name.lower() in ROLES
    return line.text.startswith(("# ", "#\xa0")) and not is_role


def _announces(line: Line) -> bool:
    return _is_announcement(line.text.strip())


def _is_reply(line: Line) -> bool:
    return bool(line.label and ROLES.get(line.label.name.lower()) == "assistant")


def _rules(header: list[Line]) -> set[str]:
    return {text for line in header if _DIVIDER.fullmatch(text := line.text.strip())}


class Part(NamedTuple):
    """One conversation of a text."""

    start: int
    """The number of its first line, from 0. It reaches to the next part."""
    result: Conversation | Skipped


def read(document: Document) -> Iterator[Conversation | Skipped]:
    return (part.result for part in parts(document))


def parts(document: Document) -> list[Part]:
    # A large file is judged by its beginning, so that a video or a log is not read whole.
    start = document.start(_JUDGED_BYTES + 1)
    large = len(start) > _JUDGED_BYTES
    try:
        text, document.legacy_encoding = decode_with_encoding(
            start[: start.rfind(b"\n") + 1 or None] if large else start
        )
    except SourceError:
        return [Part(0, Skipped("not text"))]
    if large and _read_one(_lines(text), 0):
        text, document.legacy_encoding = decode_with_encoding(document.content())
    lines = _lines(text)
    if whole := _read_one(lines, 0):
        return list(_divided(lines, Part(0, whole), _MAX_LEVELS))
    if _WRAPPED_JSON.match(text):
        advice = "JSON after a comment or in a code fence; if it is a chat, remove those"
        return [Part(0, Skipped(advice))]
    return [Part(0, Skipped("text, but not a chat"))]


def _lines(text: str) -> list[str]:
    if _MARKUP.match(text):
        return []
    # A terminal puts colours around labels, and joined files leave byte order marks.
    text = _COLOUR.sub("", transcript_styles.GLUED_BANNER.sub("\n", text)).replace("\n\ufeff", "\n")
    return (textwrap.dedent(text) if text.lstrip("\n")[:1] in " \t" else text).split("\n")


def _divided(lines: list[str], whole: Part, levels: int) -> Iterator[Part]:
    """Each part is divided again, so that it reads the same in a file of its own."""
    starts = _sessions(lines) or find_cuts(lines_of(lines))
    hidden = _begin_in_private(lines) if starts else set()
    bounds = sorted({0, *(start for start in starts if start not in hidden), len(lines)})
    found = [
        Part(start, result)
        for start, end in (pairwise(bounds) if len(bounds) > 2 and levels else ())
        if (result := _read_one(lines[start:end], whole.start + start))
    ]
    if len(found) < 2:
        yield whole
        return
    # What is no conversation by itself, such as an unanswered prompt, stays with its neighbour.
    kept = [0, *(part.start for part in found[1:]), len(lines)]
    for part, (start, end) in zip(found, pairwise(kept), strict=True):
        own, offset = lines[start:end], whole.start + start
        result = part.result if kept == bounds else _read_one(own, offset) or part.result
        yield from _divided(own, Part(offset, result), levels - 1)


def _begin_in_private(lines: list[str]) -> set[int]:
    """The lines that begin inside a closed private span. A cut there would part its tags."""
    spans = private_spans("\n".join(lines), True)
    offsets = list(accumulate((len(line) + 1 for line in lines), initial=0)) if spans else []
    return {
        number
        for start, end, _ in spans
        for number in range(bisect_right(offsets, start), bisect_left(offsets, end))
    }


def _sessions(lines: list[str]) -> list[int]:
    """Where each banner begins, unless a document shows the first one in a code fence."""
    starts = transcript_styles.banners(lines)
    return starts if starts and starts[0] not in fenced(lines) else []


def _read_one(lines: list[str], offset: int) -> Conversation | Skipped | None:
    """Read lines as one conversation. `offset` is the number of lines before them in the file."""
    banner = next(iter(_sessions(lines)), None)
    before = find_turns(lines_of(lines[:banner]))
    if banner is not None and not before:
        session = Conversation(
            format=FORMAT,
            messages=list(transcript_styles.messages(lines[banner:])),
            cwd=transcript_styles.folder(lines[banner:]),
        )
        if banner in _begin_in_private(lines):
            _open_span(session.messages)
        if unused := sum(bool(text) and not is_decoration(text) for text in lines[:banner]):
            session.ignored[_UNUSED] = unused
        if finished(session).messages:
            return session
    turns = before if banner is None else find_turns(lines_of(lines)) or before
    try:
        if timed := whatsapp.find_turns(lines, offset, turns):
            return _conversation(lines, timed, offset)
        return _conversation(lines, turns, offset) if turns else None
    except SourceError as error:
        return Skipped(str(error), failed=True)


def _conversation(lines: list[str], turns: list[Turn], offset: int) -> Conversation:
    hidden = _begin_in_private(lines)
    above = enumerate(lines[: turns[0].start])
    preamble = [line.strip() for number, line in above if line.strip() and number not in hidden]
    title = next((line[2:].strip() for line in preamble if line.startswith(("# ", "#\xa0"))), None)
    ends = [*(turn.start for turn in turns[1:]), len(lines)]
    times = times_of(turns, lines[: turns[0].start], offset)
    messages = [
        Message(
            role=turn.role,
            text=_trimmed([turn.first, *lines[turn.body : end]]),
            speaker=turn.speaker,
            time=time,
            # Version 1 read a notice that has a speaker as a message, so it keeps its position.
            origin="notice" if turn.is_notice else None,
            is_numbered=turn.is_notice or None,
        )
        for turn, end, time in zip(turns, ends, times, strict=True)
        if turn.speaker or not turn.is_notice
    ]
    if turns[0].start in hidden:
        _open_span(messages)
    conversation = Conversation(format=FORMAT, messages=messages, title=title)
    if unused := sum(not is_decoration(line) and line[2:].strip() != title for line in preamble):
        conversation.ignored[_UNUSED] = unused
    if notices := sum(turn.is_notice for turn in turns):
        conversation.ignored["a dated line that no person wrote"] = notices
    return finished(conversation)


def _open_span(messages: list[Message]) -> None:
    """For a private span that opened above the first message, in lines that are not kept."""
    for first in messages[:1]:
        first.text = f"<private>\n{first.text}"


def _trimmed(lines: list[str]) -> str:
    """Drop the blank lines around a message, and the rule that parts it from the next."""
    while lines and (not lines[-1].strip() or _RULE.fullmatch(lines[-1].strip())):
        lines.pop()
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    return "\n".join(lines[first:]).rstrip()
