"""Plain-text and Markdown transcripts."""

import re
import textwrap
from collections.abc import Iterator
from datetime import date

from palacelog._errors import SourceError
from palacelog._text.decoding import decode
from palacelog.sources._chats.document import Document
from palacelog.sources._chats.finishing import finished
from palacelog.sources._chats.formats.transcript_lines import Turn, lines_of
from palacelog.sources._chats.formats.transcript_styles import find_turns
from palacelog.sources._chats.formats.transcript_times import times_of
from palacelog.sources._chats.model import Conversation, Message, Skipped

FORMAT = "transcript"

_WRAPPED_JSON = re.compile(r'\s*+(?:```|//|/\*)[^\n]*+\n[\s\[]*+\{\s*+"')
_MARKUP = re.compile(r"\s*+<(?:!doctype|html|\?xml)", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
_RULE = re.compile(r"[-*_=]{3,}|\* \* \*")
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_JUDGED_BYTES = 1024**2


def read(document: Document) -> Iterator[Conversation | Skipped]:
    # A large file is judged by its beginning, so that a video or a log is not read whole.
    start = document.start(_JUDGED_BYTES + 1)
    large = len(start) > _JUDGED_BYTES
    try:
        text = decode(start[: start.rfind(b"\n") + 1 or None] if large else start)
    except SourceError:
        yield Skipped("not text")
        return
    if large and _turns(text)[1]:
        text = decode(document.content())
    lines, turns = _turns(text)
    if turns:
        yield _conversation(lines, turns)
    elif _WRAPPED_JSON.match(text):
        yield Skipped("JSON after a comment or in a code fence; if it is a chat, remove those")
    else:
        yield Skipped("text, but not a chat")


def _turns(text: str) -> tuple[list[str], list[Turn]]:
    if _MARKUP.match(text):
        return [], []
    text = _COLOUR.sub("", text)  # A chat captured from a terminal has them around its labels.
    lines = (textwrap.dedent(text) if text.lstrip("\n")[:1] in " \t" else text).split("\n")
    return lines, find_turns(lines_of(lines))


def _conversation(lines: list[str], turns: list[Turn]) -> Conversation:
    preamble = [line.strip() for line in lines[: turns[0].start] if line.strip()]
    title = next((line[2:].strip() for line in preamble if line.startswith(("# ", "#\xa0"))), None)
    ends = [*(turn.start for turn in turns[1:]), len(lines)]
    times = times_of(turns, _day(preamble))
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
    if unused := sum(not _RULE.fullmatch(line) for line in preamble) - (title is not None):
        conversation.ignored["a line before the first message"] = unused
    return finished(conversation)


def _day(preamble: list[str]) -> date | None:
    try:
        found = _DATE.search("\n".join(preamble))
        return date.fromisoformat(found[0]) if found else None
    except ValueError:
        return None


def _trimmed(lines: list[str]) -> str:
    """Drop the blank lines around a message, and the rule that parts it from the next."""
    while lines and (not lines[-1].strip() or _RULE.fullmatch(lines[-1].strip())):
        lines.pop()
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    return "\n".join(lines[first:]).rstrip()
