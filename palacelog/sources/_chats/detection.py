"""Which format a file has, judged by its content."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from palacelog._errors import SourceError
from palacelog.sources._chats.document import Document, Layout
from palacelog.sources._chats.formats import (
    antigravity,
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    gemini_cli,
    messages,
    plain,
    slack,
    transcript,
)
from palacelog.sources._chats.model import Conversation, Skipped
from palacelog.sources._chats.sessions import gathered, sessions_of_logs
from palacelog.sources._chats.values import Fault, Record

Reader = Callable[[Document], Iterator[Conversation | Skipped]]

_SAMPLE_RECORDS = 1000


class Format(NamedTuple):
    claims: Callable[[Record, Layout], bool]
    read: Reader
    fallback: bool = False
    """Its claim is one that the bookkeeping lines of other formats can meet too."""


def _each(read_one: Callable[[Record], Conversation | Skipped]) -> Reader:
    """Make a reader for a format in which every record is a whole conversation."""

    def read(document: Document) -> Iterator[Conversation | Skipped]:
        for record in document.records():
            result = read_one(record)
            if isinstance(result, Skipped):
                result = Skipped(f"{document.place}: {result.reason}", failed=result.failed)
            yield result
        for reason, count in document.ignored.items():
            lost = "a conversation was" if count == 1 else f"{count} conversations were"
            yield Skipped(f"{lost} left out: {reason}", failed=reason != Fault.HALF_WRITTEN)

    return read


def _refuse(reason: str) -> Reader:
    return lambda _: iter([Skipped(reason)])


FORMATS = [
    Format(claude_code.claims, claude_code.read),
    Format(codex.claims, codex.read),
    Format(gemini_cli.claims, gemini_cli.read),
    Format(antigravity.claims, antigravity.read),
    Format(chatgpt.claims, _each(chatgpt.read_one)),
    Format(claude_ai.claims, _each(claude_ai.read_one)),
    Format(claude_ai.is_manifest, _refuse(claude_ai.MANIFEST_ADVICE)),
    Format(slack.is_message, _refuse(slack.LONE_DAY_ADVICE)),
    Format(messages.claims_wrapped, _each(messages.read_wrapped)),
    Format(messages.claims, messages.read, fallback=True),
    Format(plain.claims, plain.read, fallback=True),
]

SESSION_LOGS = (claude_code.read, codex.read, gemini_cli.read)
"""These readers take a file for one session's log, so a file of several is divided for them."""


def read_document(document: Document) -> Iterator[Conversation | Skipped]:
    """Yield the conversations that have messages, and at least one result."""
    empty = True
    try:
        for result in _results(document):
            if isinstance(result, Skipped) or result.messages:
                empty = False
                yield result
    except SourceError as error:
        yield Skipped(str(error), failed=True)
    else:
        if empty:
            yield Skipped("a chat without messages")


def _results(document: Document) -> Iterator[Conversation | Skipped]:
    read = reader(document)
    is_log = read in SESSION_LOGS and document.layout is Layout.LINES
    sessions = sessions_of_logs(document) if is_log else []
    if len(sessions) < 2:
        yield from read(document)
        return
    for text in gathered(document.raw_lines(), sessions):
        session = document.holding(text.encode())
        yield from reader(session)(session)


def reader(document: Document) -> Reader:
    if claude_code.is_tool_output(document.path):
        return _refuse("a tool's output, not a chat")
    if not document.head:
        return _refuse("empty")
    if document.head.startswith(b"PK\x03\x04"):
        return _refuse("an archive inside an archive; unpack the outer one first")
    if document.layout is Layout.TEXT:
        return transcript.read
    fallback = None
    for record in islice(document.records(), _SAMPLE_RECORDS):
        for candidate in FORMATS:
            if candidate.claims(record, document.layout):
                if not candidate.fallback:
                    return candidate.read
                fallback = fallback or candidate.read
    if fallback:
        return fallback
    for fault in (Fault.TOO_DEEP, Fault.TOO_LARGE):
        if document.ignored[fault]:
            raise SourceError(fault)
    if not document.head.lstrip().startswith((b"{", b"[")):
        return transcript.read
    return _refuse("JSON, but not a chat")
