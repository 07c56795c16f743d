"""Reading the last turns of a session's log without the lines before them.

The hosts' readers know nothing of this. They are given an excerpt of the file: its first lines,
which name the session, its latest titles, and everything from an offset on. A bookmark is set only
where such an excerpt has just been seen to give the same last messages as the longer read did.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from palacelog.sources.chats.document import Document, Span, Spans, on_its_drive
from palacelog.sources.chats.json_lines import line_values
from palacelog.sources.chats.json_stream import mended
from palacelog.sources.chats.model import Conversation, Record, Skipped, as_name, as_record, as_text
from palacelog.sources.chats.reader import read_chats, read_document
from palacelog.text.names import make_id

# Where the hosts' lines have the ids of messages and calls. Arguments and results are not entered.
_ID_KEYS = ("uuid", "messageUuid", "id", "call_id", "tool_use_id")
_ENVELOPES = (
    *("message", "content", "forkedFrom", "payload", "item"),
    *("$set", "$patch", "messages", "updates", "toolCalls", "functionResponse"),
)
# These change earlier messages without naming them.
_REWRITING_TYPES = ("thread_rolled_back", "session_meta")
_CLOSES_PRIVATE = re.compile(rb"(?i)(?:<|\\u003c)(?:[ \\]|\\t)*+/(?: |\\t)*+private")
# Judged: a log that has not named its session, folder and branch by then is read whole.
_MAX_HEAD_LINES = 256


class Bookmark(Struct, frozen=True, kw_only=True):
    """Where reading takes up again. It is made of offsets, lengths, ids and times."""

    head: int
    """Where the file's first lines end."""
    titles: tuple[Span, ...]
    offset: int
    end: int
    """Where the last whole line ended."""
    outline: str
    """A hash of the lengths, ids and times of those lines, which tells a rewritten file."""
    skipped: int
    """How many of the excerpt's messages come before the bookmarked one."""
    first: str
    """A hash of the bookmarked message's id and time."""


class _Line(NamedTuple):
    span: Span
    ids: list[str]
    time: str
    title: str | None
    """The kind of title that it gives. A later one of its kind replaces it."""
    rewrites: bool


class Log:
    """A file up to a size, whatever its host appends meanwhile. Reading may raise OSError."""

    def __init__(self, path: Path, size: int) -> None:
        self._path = path.absolute()
        self._size = size
        self._bookmark: Bookmark | None = None
        self._lines: list[_Line] = []

    def whole(self) -> list[Conversation | Skipped]:
        self._bookmark = None
        return self._read([(0, self._size)]) if self._is_lines() else list(read_chats(self._path))

    def tail(self, bookmark: Bookmark, is_settled: Callable[[str], bool]) -> Conversation | None:
        """The conversation with only the messages from the bookmark on, or None if in doubt.

        `is_settled` tells the ids that came before the bookmark. A line that names one, such as a
        late result or a repeated message, needs the whole file.
        """
        spans = _merged([(0, bookmark.head), *bookmark.titles, (bookmark.offset, self._size)])
        lines = list(self._scan(spans))
        known = [line for line in lines if line.span[1] <= bookmark.end]
        if _outline(known) != bookmark.outline:
            return None
        if any(line.rewrites or any(map(is_settled, line.ids)) for line in lines[len(known) :]):
            return None
        chat = only(self._read(spans))
        if not chat or _identity(chat, bookmark.skipped) != bookmark.first:
            return None
        self._bookmark, self._lines = bookmark, lines
        return replace(chat, messages=chat.messages[bookmark.skipped :])

    def bookmark(self, chat: Conversation, index: int) -> tuple[Bookmark, set[str]] | None:
        """A bookmark at one message of what was read last, and the ids that it leaves behind."""
        earlier = self._bookmark
        if not (earlier or self._is_lines()):
            return None
        lines = self._lines if earlier else list(self._scan([(0, self._size)]))
        if lines and not self._ends_its_line(lines[-1]):
            lines = lines[:-1]
        titles = tuple({line.title: line.span for line in lines if line.title}.values())
        starts = [line.span[0] for line in lines if not earlier or line.span[0] >= earlier.offset]
        wanted = chat.messages[index:]

        def excerpt(head: int, offset: int) -> Conversation | None:
            found = only(self._read(_merged([(0, head), *titles, (offset, self._size)])))
            return found if found and _about(found) == _about(chat) else None

        def ends_alike(head: int, offset: int) -> bool:
            found = excerpt(head, offset)
            return bool(found and found.messages[-len(wanted) :] == wanted)

        ends = [earlier.head] if earlier else [line.span[1] for line in lines[:_MAX_HEAD_LINES]]
        head = _first(ends, lambda end: excerpt(end, self._size) is not None)
        offset = head and _first(starts[::-1], lambda start: ends_alike(head, start))
        if not (head and offset and (found := excerpt(head, offset))):
            return None
        kept = [
            line
            for line in lines
            if line.span[1] <= head or line.span in titles or line.span[0] >= offset
        ]
        skipped = len(found.messages) - len(wanted)
        bookmark = Bookmark(
            head=head,
            titles=titles,
            offset=offset,
            end=lines[-1].span[1],
            outline=_outline(kept),
            skipped=skipped,
            first=_identity(found, skipped),
        )
        ids = {id for line in lines if line.span[0] < offset for id in line.ids}
        for message in chat.messages[:index]:
            ids.update(filter(None, [message.id, *(call.id for call in message.tools)]))
        return bookmark, ids

    def _read(self, spans: Sequence[Span]) -> list[Conversation | Skipped]:
        drive, name = on_its_drive(self._path)
        return list(read_document(Document(Spans(drive, name, self._path, spans), name)))

    def _scan(self, spans: Iterable[Span]) -> Iterator[_Line]:
        with self._path.open("rb") as file:
            for start, end in spans:
                file.seek(start)
                while start < end and (text := file.readline(end - start)):
                    yield _line(text, start)
                    start += len(text)

    def _is_lines(self) -> bool:
        """Offsets mean nothing in a file that is compressed, or is one indented object."""
        return self._bytes_at(0, 2) == b'{"'

    def _ends_its_line(self, line: _Line) -> bool:
        return self._bytes_at(line.span[1] - 1, 1) == b"\n"

    def _bytes_at(self, offset: int, count: int) -> bytes:
        with self._path.open("rb") as file:
            file.seek(offset)
            return file.read(count)


def only(results: Sequence[Conversation | Skipped]) -> Conversation | None:
    """The file's conversation, unless it has several, or an encoding that had to be guessed."""
    match results:
        case [Conversation(legacy_encoding=None) as chat]:
            return chat
    return None


def _line(text: bytes, start: int) -> _Line:
    ids: list[str] = []
    time, title, rewrites = "", None, bool(_CLOSES_PRIVATE.search(text))
    for _, value in line_values(mended([text])):
        record = as_record(value)
        kind = as_text(record.get("type"))
        ids += _ids(record)
        time = as_text(record.get("timestamp"))
        if kind == "summary":
            title = as_text(record.get("leafUuid")) or kind
            ids.append(title)
        elif kind.endswith("-title") or "summary" in as_record(record.get("$set")):
            title = kind or "summary"
        inner = as_record(record.get("payload")).get("type")
        rewrites |= kind in _REWRITING_TYPES or inner in _REWRITING_TYPES or "$rewindTo" in record
        # This hands over whatever was typed while the assistant was busy, however long ago.
        rewrites |= kind == "queue-operation" and record.get("operation") == "remove"
    return _Line((start, start + len(text)), ids, time, title, rewrites)


def _ids(record: Record) -> Iterator[str]:
    yield from filter(None, (as_name(record[key]) for key in _ID_KEYS if key in record))
    for inner in (record[key] for key in _ENVELOPES if key in record):
        for part in inner if isinstance(inner, list) else [inner]:
            if isinstance(part, dict):
                yield from _ids(part)


def _outline(lines: Iterable[_Line]) -> str:
    return make_id(*(part for line in lines for part in (*line.span, line.time, *line.ids)))


def _identity(chat: Conversation, index: int) -> str:
    found = chat.messages[index : index + 1]
    return make_id(chat.session, chat.agent, *(f"{m.id} {m.role} {m.time}" for m in found))


def _about(chat: Conversation) -> Conversation:
    return replace(chat, messages=[], ignored=type(chat.ignored)())


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _first(offsets: Sequence[int], will_do: Callable[[int], bool]) -> int | None:
    """The first offset that will do. Later ones cost more to try, so the step doubles."""
    low, high = 0, 1
    while low < len(offsets):
        high = min(high, len(offsets))
        if will_do(offsets[high - 1]):
            return offsets[bisect_left(offsets, True, low, high - 1, key=will_do)]
        low, high = high, 2 * high
    return None
