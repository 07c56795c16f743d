"""Plain-text and Markdown transcripts, one to a file or several."""

import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from palacelog._errors import SourceError
from palacelog._text.decoding import decode
from palacelog.sources._chats.document import Document
from palacelog.sources._chats.finishing import finished
from palacelog.sources._chats.formats import terminal
from palacelog.sources._chats.formats.transcript_cuts import find_cuts, is_decoration
from palacelog.sources._chats.formats.transcript_lines import Turn, fenced, lines_of
from palacelog.sources._chats.formats.transcript_styles import find_turns
from palacelog.sources._chats.formats.transcript_times import times_of
from palacelog.sources._chats.model import Conversation, Message, Skipped

FORMAT = "transcript"

_WRAPPED_JSON = re.compile(r'\s*+(?:```|//|/\*)[^\n]*+\n[\s\[]*+\{\s*+"')
_MARKUP = re.compile(r"\s*+<(?:!doctype|html|\?xml)", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
_RULE = re.compile(r"[-*_=]{3,}|\* \* \*")
_JUDGED_BYTES = 1024**2
_MOST_LEVELS = 8
_UNUSED = "a line before the first message"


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
        text = decode(start[: start.rfind(b"\n") + 1 or None] if large else start)
    except SourceError:
        return [Part(0, Skipped("not text"))]
    if large and _read_one(_lines(text), 0):
        text = decode(document.content())
    lines = _lines(text)
    if whole := _read_one(lines, 0):
        return list(_divided(lines, Part(0, whole), _MOST_LEVELS))
    if _WRAPPED_JSON.match(text):
        advice = "JSON after a comment or in a code fence; if it is a chat, remove those"
        return [Part(0, Skipped(advice))]
    return [Part(0, Skipped("text, but not a chat"))]


def _lines(text: str) -> list[str]:
    if _MARKUP.match(text):
        return []
    # A terminal puts colours around labels, and joined files leave byte order marks.
    text = _COLOUR.sub("", terminal.GLUED_BANNER.sub("\n", text)).replace("\n\ufeff", "\n")
    return (textwrap.dedent(text) if text.lstrip("\n")[:1] in " \t" else text).split("\n")


def _divided(lines: list[str], whole: Part, levels: int) -> Iterator[Part]:
    """Each part is divided again, so that it reads the same in a file of its own."""
    starts = _sessions(lines) or find_cuts(lines_of(lines))
    bounds = sorted({0, *starts, len(lines)})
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


def _sessions(lines: list[str]) -> list[int]:
    """Where each banner begins, unless a document shows the first one in a code fence."""
    starts = terminal.banners(lines)
    return starts if starts and starts[0] not in fenced(lines) else []


def _read_one(lines: list[str], offset: int) -> Conversation | Skipped | None:
    """Read lines as one conversation. `offset` is the number of lines before them in the file."""
    banner = next(iter(_sessions(lines)), None)
    before = find_turns(lines_of(lines[:banner]))
    if banner is not None and not before:
        session = Conversation(
            format=FORMAT,
            messages=list(terminal.messages(lines[banner:])),
            cwd=terminal.folder(lines[banner:]),
        )
        if unused := sum(bool(text) and not is_decoration(text) for text in lines[:banner]):
            session.ignored[_UNUSED] = unused
        if finished(session).messages:
            return session
    turns = before if banner is None else find_turns(lines_of(lines)) or before
    try:
        return _conversation(lines, turns, offset) if turns else None
    except SourceError as error:
        return Skipped(str(error), failed=True)


def _conversation(lines: list[str], turns: list[Turn], offset: int) -> Conversation:
    preamble = [line.strip() for line in lines[: turns[0].start] if line.strip()]
    title = next((line[2:].strip() for line in preamble if line.startswith(("# ", "#\xa0"))), None)
    ends = [*(turn.start for turn in turns[1:]), len(lines)]
    times = times_of(turns, lines[: turns[0].start], offset)
    messages = [
        Message(
            role=turn.role,
            text=_trimmed([turn.first, *lines[turn.body : end]]),
            speaker=turn.speaker,
            time=time,
        )
        for turn, end, time in zip(turns, ends, times, strict=True)
    ]
    conversation = Conversation(format=FORMAT, messages=messages, title=title)
    if unused := sum(not is_decoration(line) and line[2:].strip() != title for line in preamble):
        conversation.ignored[_UNUSED] = unused
    return finished(conversation)


def _trimmed(lines: list[str]) -> str:
    """Drop the blank lines around a message, and the rule that parts it from the next."""
    while lines and (not lines[-1].strip() or _RULE.fullmatch(lines[-1].strip())):
        lines.pop()
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    return "\n".join(lines[first:]).rstrip()
