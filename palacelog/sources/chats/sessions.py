"""Which session each line belongs to, in JSON Lines files that were joined into one."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.formats import claude_code, codex, gemini_cli, plain
from palacelog.sources.chats.json_lines import unglued
from palacelog.sources.chats.model import Record, as_name, as_record

Place = tuple[int, int]
"""A record's line, and its position among the records of that line. Both count from 0."""
Sessions = list[list[Place]]

_NEXT = object()
"""The owner of a line that belongs to the next line that has one."""


def sessions_of_logs(document: Document) -> Sessions:
    """For the logs of Claude Code, Codex and Gemini CLI, in any mixture."""
    return _grouped(document, _Logs().owner)


@contextmanager
def noting_sessions(document: Document) -> Iterator[Callable[[], Sessions]]:
    """Gives `sessions_of_logs` for the price of one pass over the records, which is made inside."""
    grouping = _Grouping(_Logs().owner)
    document.observer = grouping.add
    try:
        yield grouping.sessions
    finally:
        document.observer = None


def sessions_of_messages(document: Document) -> Sessions:
    """For the plain format."""
    return _grouped(document, _plain_owner)


def sessions_of_records(document: Document) -> Sessions:
    """For formats in which every line is a whole conversation."""
    return _grouped(document, lambda _: object())


def gathered(lines: Sequence[str], sessions: Sessions) -> Iterator[str]:
    """Yield each session's text. Blank lines go with the record before them."""
    places = sorted(place for session in sessions for place in session)
    texts: dict[Place, str] = {}
    glued = {number: unglued(lines[number]) for number, part in places if part == 1}
    for (number, part), (following, _) in pairwise([*places, (len(lines), 0)]):
        parts = glued.get(number, [lines[number]])
        own = parts[part : part + 1] if following == number else parts[part:]
        before = [] if texts else lines[:number]
        texts[number, part] = "".join([*before, *own, *lines[number + 1 : following]])
    for session in sessions:
        yield "".join(texts[place] for place in session)


def _grouped(document: Document, owner: Callable[[Record], Hashable]) -> Sessions:
    grouping = _Grouping(owner)
    for number, value in document.lines():
        grouping.add(number, value)
    return grouping.sessions()


class _Grouping:
    """A line without an owner, such as a damaged one, stays with the line before it."""

    def __init__(self, owner: Callable[[Record], Hashable]) -> None:
        self._owner = owner
        self._sessions: dict[Hashable, list[Place]] = {}
        self._waiting: list[Place] = []
        self._current: list[Place] | None = None
        self._last = (-1, 0)

    def add(self, number: int, value: object) -> None:
        line, position = self._last
        self._last = (number - 1, position + 1 if line == number - 1 else 0)
        key = self._owner(value) if isinstance(value, dict) else None
        is_waiting = key is _NEXT or (key is None and (self._waiting or self._current is None))
        self._waiting.append(self._last)
        if not is_waiting:
            if key is not None or self._current is None:
                self._current = self._sessions.setdefault(key, [])
            self._current += self._waiting
            self._waiting.clear()

    def sessions(self) -> Sessions:
        if self._current is not None:
            self._current += self._waiting
            self._waiting.clear()
        return list(self._sessions.values())


def _plain_owner(record: Record) -> Hashable:
    return plain.FORMAT, as_name(plain.fields(record).get("session"))


class _Logs:
    def __init__(self) -> None:
        self._current: tuple[str, str | None] | None = None
        self._uuids: set[str | None] = set()
        self._threads: set[str | None] = set()
        self._parent: str | None = None
        self._has_turns = False

    def owner(self, record: Record) -> Hashable:
        kind, payload = codex.opened(record)
        session = as_name(record.get("sessionId"))
        if kind == "session_meta":
            self._meet_thread(payload)
        elif session and "type" in record:
            self._enter((claude_code.FORMAT, session))
            self._uuids.add(as_name(record.get("uuid")))
        elif session and gemini_cli.claims(record, Layout.LINES):
            self._enter((gemini_cli.FORMAT, session))
        elif record.get("type") in ("summary", "file-history-snapshot"):
            # These name no session, and are often a file's first lines.
            about = as_name(record.get("leafUuid") or record.get("messageId"))
            return self._current if about and about in self._uuids else _NEXT
        elif "type" not in record and "text" in record:
            return _plain_owner(record)
        else:
            self._has_turns |= bool(as_record(record.get("payload")))
        return self._current

    def _enter(self, session: tuple[str, str | None]) -> None:
        if session != self._current:
            self._current = session
            self._uuids, self._threads, self._parent = set(), set(), None

    def _meet_thread(self, meta: Record) -> None:
        """A fork's log holds the headers of its ancestors, before the turns that it replays."""
        thread = as_name(meta.get("id"))
        is_parent = thread == self._parent and thread not in self._threads
        if not (self._threads and (is_parent or not self._has_turns)):
            self._enter((codex.FORMAT, thread))
        self._threads.add(thread)
        self._parent, self._has_turns = as_name(meta.get("forked_from_id")), False
