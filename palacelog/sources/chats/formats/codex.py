"""Codex rollouts, which store every turn twice: as the user saw it and as the model did.

A fork's file begins with its own header and those of its ancestors, then replays their turns.
Nothing marks the end of the replay, but a turn that began before a thread was created cannot
belong to that thread.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from urllib.parse import unquote

from palacelog.errors import SourceError
from palacelog.sources.chats.content import (
    Calls,
    embedded_record,
    finished,
    joined,
    texts,
    tool_output,
)
from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.formats.codex_prompts import (
    QUESTION_TOOL,
    SCRIPT_TOOL,
    answer_messages,
    prompt_messages,
)
from palacelog.sources.chats.history import History
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    ToolCall,
    as_list,
    as_name,
    as_record,
    as_text,
    as_time,
)
from palacelog.text.authorship import opens_turn
from palacelog.text.host_text import is_notice, leading_wrappers

_UUID7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")
_REPLAY_PAUSE = timedelta(milliseconds=250)

FORMAT = "codex"
HISTORY = [
    History(
        "Codex",
        "~/.codex",
        ("sessions/**/rollout-*.jsonl*", "archived_sessions/rollout-*.jsonl*"),
        "CODEX_HOME",
    )
]

_BOOKKEEPING = (
    *("world_state", "state", "token_usage_record", "dynamic_tools_updated", "realtime_item"),
    *("security_risk_score", "inter_agent_communication", "inter_agent_communication_metadata"),
)
_LEGACY_EVENTS = ("user_message", "agent_message")
_PAGINATED_ITEMS = ("UserMessage", "AgentMessage")
_TURN_STARTS = ("task_started", "turn_started")
_TURN_ENDS = ("task_complete", "turn_complete", "turn_aborted")
_BEFORE_A_SUMMARY = re.compile(r"\AAnother language model started to solve this problem.*?:\s*")
_SHELL_FLAGS = ("-lc", "-c", "-Command", "/c")
# Where messages have no ids, these decide the positions and texts that identify them, and with that
# the ids of stored drawers. They must never change.
_UNNUMBERED_TAGS = (
    *("environment_context", "user_instructions", "turn_aborted", "subagent_notification"),
    *("skill", "user_shell_command", "hook_prompt"),
)
_UNNUMBERED_START = "# AGENTS.md instructions for"
_IDENTIFYING_TEXT = re.compile(r"(?ms)^## My request for Codex:(.*)")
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
    branch: str | None = None
    """The branch, once a later header has named another than the first."""
    title: str | None = None
    prompts: int | None = None
    """How many the turn under way has had. None between turns."""
    is_replayed: bool = False

    @property
    def id(self) -> str | None:
        return as_name(self.meta.get("id"))

    @property
    def is_subagent(self) -> bool:
        return "subagent" in as_record(self.meta.get("source"))

    def add(self, *entries: Message | ToolCall) -> None:
        """Add what both views of the dialogue lack."""
        self.shown += entries
        self.sent += entries

    def dated(self, message: Message, time: datetime | None) -> Message:
        message.time, message.cwd, message.branch = time, self.cwd, self.branch
        return message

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
            own, branch = self._open[0], _branch(meta)
            if branch and (own.branch or branch != _branch(own.meta)):
                own.branch = branch
        elif thread.id not in self._threads:
            self._threads[thread.id] = thread
            if self._open and not self._is_ancestor(thread):
                self._open.clear()
            thread.is_replayed = bool(self._open)
            self._open.append(thread)

    def place(self, payload: Record, time: datetime | None) -> tuple[Thread, datetime | None]:
        """Return the thread of a line, and when it was said."""
        if not self._open:
            self.meet({}, time)
        if payload.get("type") in _TURN_STARTS:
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


def _branch(meta: Record) -> str | None:
    return as_name(as_record(meta.get("git")).get("branch"))


def _retract(entries: list[Message | ToolCall], turns: int) -> int:
    retracted = 0
    while entries and retracted < turns:
        entry = entries.pop()
        retracted += isinstance(entry, Message) and opens_turn(entry)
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
        elif kind == "compacted":
            summary = _BEFORE_A_SUMMARY.sub("", as_text(payload.get("message")))
            if summary.strip():  # The server's own summaries are encrypted, and leave it empty.
                message = Message(role="assistant", text=summary, origin="compaction")
                thread.add(thread.dated(message, time))
        elif kind not in _BOOKKEEPING:
            document.ignored["a line of an unknown type"] += 1
    names = _thread_names(document)
    for thread in lineage.threads:
        thread.title = names.get(thread.id) or thread.title
    conversations = [found for found in map(_conversation, lineage.threads) if found.messages]
    if conversations:
        conversations[-1].ignored.update(document.ignored)
    yield from conversations


def _thread_names(document: Document) -> dict[str | None, str | None]:
    """Newer versions keep them in an index beside the folders of rollouts. The last line counts."""
    for folder in document.path.parents[:4]:
        if folder.name in ("sessions", "archived_sessions"):
            try:
                lines = list(document.neighbour(folder.with_name("session_index.jsonl")).records())
            except SourceError:  # There is none until a thread has been named.
                break
            return {as_name(line.get("id")): as_name(line.get("thread_name")) for line in lines}
    return {}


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
        _show(thread, as_text(event.get("message")), time, None, prompt=kind == "user_message")
    elif kind == "item_completed" and item.get("type") in _PAGINATED_ITEMS:
        text, id = joined(item.get("content")), as_name(item.get("id"))
        _show(thread, text, time, id, prompt=item["type"] == "UserMessage")
    elif kind == "item_completed" and item.get("type") == "Plan":
        id = as_name(item.get("id")) or f"plan after {len(thread.shown)}"
        plan = Message(role="assistant", text=as_text(item.get("text")), id=id, is_numbered=False)
        thread.shown.append(thread.dated(plan, time))
    elif kind == "thread_rolled_back" and isinstance(turns := event.get("num_turns"), int):
        thread.roll_back(turns)
    elif kind == "thread_name_updated":
        thread.title = as_name(event.get("thread_name"))
    elif kind in _TURN_STARTS or kind in _TURN_ENDS:
        thread.prompts = 0 if kind in _TURN_STARTS else None
    elif kind == "item_completed":
        _add_outcome(thread, item, item.get("id"), calls)
    else:
        _add_outcome(thread, event, event.get("call_id"), calls)


def _show(
    thread: Thread, text: str, time: datetime | None, id: str | None, *, prompt: bool
) -> None:
    messages = _messages(thread, text, time, prompt=prompt)
    first = messages[0]
    first.id = id
    if prompt and thread.prompts is not None and first.origin != "notice":
        if thread.prompts and not (first.origin or thread.is_subagent):
            first.origin = "queued"
        thread.prompts += 1
    thread.shown += messages
    thread.has_events = True


def _add_outcome(thread: Thread, report: Record, id: object, calls: Calls) -> None:
    """A call that a script made has no line of the model's, and is known by this report alone."""
    output = None
    if as_name(id) and not calls.find(id) and (reported := _reported_call(report)):
        name, arguments, output = reported
        thread.add(calls.start(name, id, arguments))
    calls.finish(id, output, failed=_reports_failure(report))


def _reported_call(report: Record) -> tuple[str, object, str] | None:
    """Its name, arguments and output, in either dialect."""
    streams = joined([report.get("stdout"), report.get("stderr")])
    match report.get("type"):
        case "CommandExecution" | "exec_command_end" if report.get("source") != "user_shell":
            command = report.get("command")
            if (words := as_list(command))[1:] and words[-2] in _SHELL_FLAGS:
                command = words[-1]
            arguments = {"cmd": command, "workdir": _path(as_text(report.get("cwd")))}
            return "exec_command", arguments, as_text(report.get("aggregated_output")) or streams
        case "FileChange" | "patch_apply_end":
            paths = [
                _path(path)
                for name, change in as_record(report.get("changes")).items()
                for path in (name, as_text(as_record(change).get("move_path")))
                if path
            ]
            return "apply_patch", {"paths": paths}, streams
        case "McpToolCall" | "mcp_tool_call_end":
            call, result = as_record(report.get("invocation")) or report, report.get("result")
            name = f"mcp__{as_text(call.get('server'))}__{as_text(call.get('tool'))}"
            content = as_record(as_record(result).get("Ok", result)).get("content")
            error = as_record(report.get("error")).get("message") or as_record(result).get("Err")
            return name, call.get("arguments"), joined(content) or as_text(error)
    return None


def _path(location: str) -> str:
    """A path, which may be given as a `file:` URL of this or any other system."""
    if not location.startswith("file://"):
        return location
    path = unquote(location.removeprefix("file://"))
    if re.match(r"/[A-Za-z]:", path):
        return path[1:]
    return path if path.startswith("/") else f"//{path}"


def _add_response(thread: Thread, item: Record, time: datetime | None, calls: Calls) -> None:
    kind, role = as_text(item.get("type")), item.get("role")
    if kind == "message" and role in ("user", "assistant"):
        parts = texts(item.get("content"))
        if role == "user":
            parts = [part for part in parts if not _is_unnumbered(part)]
        if parts:
            thread.sent += _messages(thread, joined(parts), time, prompt=role == "user")
    elif kind.endswith("_call"):
        name = as_text(item.get("name")) or kind.removesuffix("_call")
        if namespace := as_text(item.get("namespace")):
            name = f"{namespace.rstrip('_')}__{name}"
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        call = calls.start(name, item.get("call_id") or item.get("id"), arguments)
        is_script = kind == "custom_tool_call" and item.get("name") == SCRIPT_TOOL
        if not (is_script or "cell_id" in call.input):  # With that, it waits for a script.
            thread.add(call)
    elif kind.endswith("_output"):
        output = tool_output(item.get("output"))
        calls.finish(item.get("call_id"), output, failed=_shows_failure(output))
        if (asked := calls.find(item.get("call_id"))) and asked.name.endswith(QUESTION_TOOL):
            for message in answer_messages(asked.input, output):
                message.id = asked.id
                thread.add(thread.dated(message, time))
            asked.output = ""  # The answers are messages, unless they are secret.


def _messages(thread: Thread, text: str, time: datetime | None, *, prompt: bool) -> list[Message]:
    if not prompt:
        return [thread.dated(Message(role="assistant", text=text), time)]
    messages = prompt_messages(text)
    # A review's prompt is all that its subagent is asked, and is no person's in any case.
    if thread.is_subagent and text.startswith("Review ") and is_notice(FORMAT, text):
        messages = [Message(role="user", text=text)]
    request = _IDENTIFYING_TEXT.search(text)
    known = request[1].strip() if request else text
    if not known.strip():
        messages[0].text = ""
    elif known != messages[0].text:
        messages[0].known_as = known
    return [thread.dated(message, time) for message in messages]


def _is_unnumbered(part: str) -> bool:
    is_wrapped = not leading_wrappers(part, _UNNUMBERED_TAGS)[1]
    return is_wrapped or part.lstrip().startswith(_UNNUMBERED_START)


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
    subagent = thread.is_subagent
    conversation = Conversation(
        format=FORMAT,
        messages=_with_tools(thread.shown if thread.has_events else thread.sent),
        session=thread.id,
        agent=(thread.id or "subagent") if subagent else None,
        title=thread.title,
        is_title_by_model=True,
        is_copy=thread.is_replayed,
        is_abridged=thread.is_replayed and not thread.has_events,
        cwd=as_name(thread.meta.get("cwd")),
        branch=_branch(thread.meta),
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
    early: list[ToolCall] = []  # A subagent whose task is encrypted calls before anything is said.
    calls = early
    for entry in entries:
        if isinstance(entry, ToolCall):
            calls.append(entry)
        elif entry.text.strip():
            if entry.origin != "compaction":
                entry.tools, early = early, []
                calls = entry.tools
            messages.append(entry)
    return messages
