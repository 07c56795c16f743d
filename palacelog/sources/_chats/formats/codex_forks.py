"""Whose turn a line of a Codex rollout is.

A fork's file begins with its own header and those of its ancestors, then replays their turns.
Nothing marks the end of the replay, but a turn that began before a thread did is not that thread's.
"""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from palacelog.sources._chats.model import Message, ToolCall
from palacelog.sources._chats.values import Record, as_name, as_text, as_time

_UUID7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")
_REPLAY_PAUSE = timedelta(milliseconds=250)


@dataclass
class Thread:
    meta: Record = field(default_factory=dict)
    started: datetime | None = None
    shown: list[Message | ToolCall] = field(default_factory=list)
    """The dialogue as the user saw it."""
    sent: list[Message | ToolCall] = field(default_factory=list)
    """The dialogue as the model saw it, for files that have no other."""
    has_events: bool = False
    rolled_back: int = 0

    @property
    def id(self) -> str | None:
        return as_name(self.meta.get("id"))

    def roll_back(self, turns: int) -> None:
        self.rolled_back += max(_retract(self.shown, turns), _retract(self.sent, turns))


class Lineage:
    def __init__(self) -> None:
        self._threads: dict[str | None, Thread] = {}
        self._open: list[Thread] = []
        """The file's own thread, then the ancestors that are still being replayed."""
        self._turn_start: datetime | None = None
        self._last_line: datetime | None = None

    @property
    def threads(self) -> list[Thread]:
        """Ancestors first."""
        return list(reversed(self._threads.values()))

    def meet(self, meta: Record, time: datetime | None) -> None:
        thread = Thread(meta, as_time(meta.get("timestamp")) or time)
        self._last_line = time or self._last_line
        if self._open and thread.id == self._open[0].id:
            del self._open[1:]
        elif thread.id not in self._threads:
            self._threads[thread.id] = thread
            if self._open and not self._is_ancestor(thread):
                self._open.clear()
            self._open.append(thread)

    def place(self, payload: Record, time: datetime | None) -> tuple[Thread, datetime | None]:
        """Return the thread of a line, and when it was said."""
        if not self._open:
            self.meet({}, time)
        if payload.get("type") in ("task_started", "turn_started"):
            self._start_turn(payload)
        if self._turn_start is None and self._follows_a_pause(time):
            del self._open[1:]
        self._last_line = time or self._last_line
        if len(self._open) > 1:
            # A replayed line is stamped with the time of the fork.
            time = self._turn_start or time
        return self._open[-1], time

    def _is_ancestor(self, thread: Thread) -> bool:
        child = self._open[-1]
        if child.meta.get("forked_from_id") == thread.id:
            return True
        return child.id is not None and not child.shown

    def _start_turn(self, payload: Record) -> None:
        uuid = _UUID7.match(as_text(payload.get("turn_id")))
        start = as_time(int(uuid[1] + uuid[2], 16) if uuid else payload.get("started_at"))
        self._turn_start = start
        if start is None:
            return

        def predates(thread: Thread) -> bool:
            if thread.started is None:
                return False
            return start < (thread.started if uuid else thread.started.replace(microsecond=0))

        newest = self._open[-1]
        parent = as_name(newest.meta.get("forked_from_id"))
        if parent and predates(newest) and not newest.shown:
            self.meet({"id": parent, "cwd": newest.meta.get("cwd")}, None)
        while len(self._open) > 1 and not predates(self._open[-2]):
            self._open.pop()

    def _follows_a_pause(self, time: datetime | None) -> bool:
        """Old files do not date their turns, but a replay is written in one burst."""
        forked = self._open[0].started
        if not (time and self._last_line and forked):
            return False
        return time - max(self._last_line, forked) > _REPLAY_PAUSE


def _retract(entries: list[Message | ToolCall], turns: int) -> int:
    retracted = 0
    while entries and retracted < turns:
        entry = entries.pop()
        retracted += isinstance(entry, Message) and entry.role == "user"
    return retracted
