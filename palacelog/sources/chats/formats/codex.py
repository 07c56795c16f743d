"""Codex rollouts, which store every turn twice: as the user saw it and as the model did.

A fork's file begins with its own header and those of its ancestors, then replays their turns.
Nothing marks the end of the replay, but a turn that began before a thread was created cannot
belong to that thread.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from palacelog.sources.chats.content import (
    Calls,
    embedded_record,
    finished,
    joined,
    texts,
    tool_output,
)
from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.formats.codex_prompts import request_in
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    ToolCall,
    as_name,
    as_record,
    as_text,
    as_time,
)
from palacelog.text.host_text import leading_wrappers

_UUID7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")
_REPLAY_PAUSE = timedelta(milliseconds=250)

FORMAT = "codex"

_BOOKKEEPING = ("compacted", "world_state", "state")
_LEGACY_EVENTS = ("user_message", "agent_message")
_PAGINATED_ITEMS = ("UserMessage", "AgentMessage")
_INJECTED_TAGS = {
    *("environment_context", "user_instructions", "turn_aborted", "subagent_notification"),
    *("skill", "user_shell_command", "hook_prompt"),
}
_INJECTED_START = "# AGENTS.md instructions for"
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)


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
    cwd: str | None = None
    """The folder of the turn under way."""

    @property
    def id(self) -> str | None:
        return as_name(self.meta.get("id"))

    def enter(self, cwd: str | None) -> None:
        """A turn's context is written before its prompt or just after it."""
        self.cwd = cwd or self.cwd
        for entries in (self.shown, self.sent):
            if entries and isinstance(last := entries[-1], Message) and last.role == "user":
                last.cwd = self.cwd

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


def claims(record: Record, layout: Layout) -> bool:
    enveloped = record.get("type") in ("session_meta", "response_item", "event_msg")
    return (enveloped and "payload" in record) or _is_bare_header(record)


def read(document: Document) -> Iterator[Conversation]:
    lineage, calls = Lineage(), Calls()
    for record in document.records():
        kind, payload = opened(record)
        time = as_time(record.get("timestamp"))
        if kind == "session_meta":
            lineage.meet(payload, time)
            continue
        thread, time = lineage.place(payload, time)
        if kind == "event_msg":
            _add_event(thread, payload, time, calls)
        elif kind == "response_item":
            _add_response(thread, payload, time, calls)
        elif kind == "turn_context":
            thread.enter(as_name(payload.get("cwd")))
        elif kind not in _BOOKKEEPING:
            document.ignored["a line of an unknown type"] += 1
    conversations = [found for found in map(_conversation, lineage.threads) if found.messages]
    if conversations:
        conversations[-1].ignored.update(document.ignored)
    yield from conversations


def _is_bare_header(record: Record) -> bool:
    return {"id", "timestamp", "instructions"} <= record.keys()


def opened(record: Record) -> tuple[str, Record]:
    """Return a line's type and payload. The oldest files have no envelope."""
    if "payload" in record:
        return as_text(record.get("type")), as_record(record["payload"])
    if _is_bare_header(record):
        return "session_meta", record
    return "response_item" if "type" in record else as_text(record.get("record_type")), record


def _add_event(thread: Thread, event: Record, time: datetime | None, calls: Calls) -> None:
    kind, item = event.get("type"), as_record(event.get("item"))
    if kind in _LEGACY_EVENTS:
        text = as_text(event.get("message"))
        thread.shown.append(_message(thread, text, time, prompt=kind == "user_message"))
        thread.has_events = True
    elif kind == "item_completed" and item.get("type") in _PAGINATED_ITEMS:
        message = _message(
            thread, joined(item.get("content")), time, prompt=item["type"] == "UserMessage"
        )
        message.id = as_name(item.get("id"))
        thread.shown.append(message)
        thread.has_events = True
    elif kind == "thread_rolled_back" and isinstance(turns := event.get("num_turns"), int):
        thread.roll_back(turns)
    elif kind == "item_completed":
        calls.finish(item.get("id"), None, failed=_reports_failure(item))
    else:
        calls.finish(event.get("call_id"), None, failed=_reports_failure(event))


def _add_response(thread: Thread, item: Record, time: datetime | None, calls: Calls) -> None:
    kind, role = as_text(item.get("type")), item.get("role")
    if kind == "message" and role in ("user", "assistant"):
        parts = texts(item.get("content"))
        if role == "user":
            parts = [part for part in parts if not _is_injected(part)]
        if parts:
            thread.sent.append(_message(thread, joined(parts), time, prompt=role == "user"))
    elif kind.endswith("_call"):
        name = as_text(item.get("name")) or kind.removesuffix("_call")
        if namespace := as_text(item.get("namespace")):
            name = f"{namespace.rstrip('_')}__{name}"
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        call = calls.start(name, item.get("call_id") or item.get("id"), arguments)
        thread.shown.append(call)
        thread.sent.append(call)
    elif kind.endswith("_output"):
        output = tool_output(item.get("output"))
        calls.finish(item.get("call_id"), output, failed=_shows_failure(output))


def _message(thread: Thread, text: str, time: datetime | None, *, prompt: bool) -> Message:
    text = request_in(text) if prompt else text
    return Message(role="user" if prompt else "assistant", text=text, time=time, cwd=thread.cwd)


def _is_injected(text: str) -> bool:
    return (
        text.lstrip().startswith(_INJECTED_START) or not leading_wrappers(text, _INJECTED_TAGS)[1]
    )


def _reports_failure(report: Record) -> bool:
    result = as_record(report.get("result"))
    return bool(
        report.get("exit_code")
        or report.get("success") is False
        or report.get("status") in ("failed", "declined")
        or "Err" in result
        or as_record(result.get("Ok")).get("isError")
    )


def _shows_failure(output: str) -> bool:
    # What follows the header is the command's own output, which can say anything.
    if code := _EXIT_CODE.search(output.partition("\nOutput:")[0]):
        return code[1] != "0"
    return _reports_failure(as_record(embedded_record(output).get("metadata")))


def _conversation(thread: Thread) -> Conversation:
    git = as_record(thread.meta.get("git"))
    subagent = "subagent" in as_record(thread.meta.get("source"))
    conversation = Conversation(
        format=FORMAT,
        messages=_with_tools(thread.shown if thread.has_events else thread.sent),
        session=thread.id,
        agent=(thread.id or "subagent") if subagent else None,
        cwd=as_name(thread.meta.get("cwd")),
        branch=as_name(git.get("branch")),
        remote=as_name(git.get("repository_url")),
    )
    if thread.rolled_back:
        conversation.ignored["a turn that was rolled back"] = thread.rolled_back
    for message in conversation.messages if subagent else []:
        if message.role == "user":
            message.role = "agent"
        else:
            message.speaker = "subagent"
    return finished(conversation, thread.started)


def _with_tools(entries: list[Message | ToolCall]) -> list[Message]:
    """Hang each call on the message before it, even a prompt.

    A fork's replay has no calls, so a message made for them would shift the positions that
    identify the others.
    """
    messages: list[Message] = []
    for entry in entries:
        if isinstance(entry, Message):
            if entry.text.strip():
                messages.append(entry)
        elif messages:
            messages[-1].tools.append(entry)
    return messages
