"""The Copilot CLI's `events.jsonl`: an event a line, those of subagents among the session's own."""

import re
from collections.abc import Iterator

from palacelog.sources.chats.content import (
    Calls,
    answered,
    as_subagent,
    finished,
    keep_calls_apart,
    prompt,
)
from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.history import History
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    Skipped,
    as_name,
    as_record,
    as_records,
    as_text,
    as_time,
)

FORMAT = "copilot-cli"
HISTORY = [
    History(
        "Copilot CLI",
        "~/.copilot",
        ("session-state/*/events.jsonl", "session-state/*.jsonl"),
        "COPILOT_HOME",
    )
]

# Its tools' own names are too common to mean the same in other hosts.
_NAMES = {"view": "read", "create": "write", "str_replace": "edit", "insert": "edit"}
_EXIT = re.compile(r"\s*<(?:exited|shellId: [^<>]* completed) with exit code (-?\d+)>\s*\Z")
_ANSWER = re.compile(r"(?s)User (?:selected|responded):\s*(.*)")


def claims(record: Record, layout: Layout) -> bool:
    data = as_record(record.get("data"))
    if record.get("type") == "session.start":
        return "sessionId" in data
    return record.get("type") in ("user.message", "assistant.message") and "content" in data


def read(document: Document) -> Iterator[Conversation | Skipped]:
    sessions: list[_Session] = []
    for event in document.records():
        data = as_record(event.get("data"))
        if event.get("type") == "session.start" or not sessions:
            if "vscodeVersion" in data and _has_original(document):
                yield Skipped("Copilot Chat's partial copy of a chat in chatSessions")
                return
            is_in_folder = document.path.name == "events.jsonl"
            id = as_name(data.get("sessionId"))
            sessions.append(_Session(id or (document.path.parent.name if is_in_folder else None)))
        sessions[-1].add(event, data)
    for session in sessions:
        if session is sessions[-1]:
            session.chat.ignored.update(document.ignored)
        keep_calls_apart(session.chat.messages, set())
        yield finished(session.chat)


def _has_original(document: Document) -> bool:
    folder = document.path.parent.parent.parent / "chatSessions"
    names = (document.path.stem + suffix for suffix in (".json", ".jsonl"))
    return any(document.has_neighbour(folder / name) for name in names)


class _Session:
    def __init__(self, id: str | None) -> None:
        self.chat = Conversation(format=FORMAT, messages=[], session=id, is_title_by_model=True)
        self._calls = Calls()
        self._context: Record = {}

    def add(self, event: Record, data: Record) -> None:
        kind = as_text(event.get("type"))
        if kind.startswith("session."):
            self._note(kind, data)
        said = self._messages(kind, data)
        if thread := as_name(event.get("agentId") or data.get("parentToolCallId")):
            as_subagent(said)
        for message in said:
            message.id = as_name(event.get("id") or data.get("messageId"))
            message.time, message.thread = as_time(event.get("timestamp")), thread
            message.cwd = as_name(self._context.get("cwd"))
            message.branch = as_name(self._context.get("branch"))
            if thread and message.origin == "notice":
                message.role, message.origin = "agent", None
        self.chat.messages += said

    def _note(self, kind: str, data: Record) -> None:
        chat = self.chat
        context = data if kind == "session.context_changed" else as_record(data.get("context"))
        self._context = context or self._context
        if not chat.cwd:
            chat.cwd, chat.branch = as_name(context.get("cwd")), as_name(context.get("branch"))
        if kind == "session.title_changed":
            chat.title = as_name(data.get("title"))

    def _messages(self, kind: str, data: Record) -> list[Message]:
        text = as_text(data.get("content"))
        match kind:
            case "user.message":
                source = as_text(data.get("source"))
                if source.startswith("skill"):  # It follows the prompt that asked for it.
                    return []
                is_typed = source in ("", "user") and not data.get("isAutopilotContinuation")
                message = prompt(FORMAT, text, is_typed=is_typed)
                if data.get("delivery") in ("steering", "queued"):
                    message.origin = message.origin or "queued"
                return [message]
            case "assistant.message":
                reply = Message(role="assistant", text=text)
                for request in as_records(data.get("toolRequests")):
                    self._start(reply, request.get("name"), request)
                return [reply]
            case "tool.execution_start" if not self._calls.find(data.get("toolCallId")):
                reply = Message(role="assistant", text="")
                self._start(reply, data.get("toolName"), data)
                return [reply]
            case "tool.execution_complete":
                return self._finish(data)
            case "session.task_complete":
                return [Message(role="assistant", text=as_text(data.get("summary")))]
            case "session.compaction_complete":
                summary = as_text(data.get("summaryContent"))
                return [Message(role="assistant", text=summary, origin="compaction")]
        return []

    def _start(self, reply: Message, name: object, request: Record) -> None:
        call = self._calls.start(name, request.get("toolCallId"), request.get("arguments"))
        if call.name == "str_replace_editor":
            call.name = as_text(call.input.pop("command", None)) or call.name
        call.name = _NAMES.get(call.name, call.name)
        if call.name not in ("report_intent", "task_complete"):
            reply.tools.append(call)

    def _finish(self, data: Record) -> list[Message]:
        if not (call := self._calls.find(data.get("toolCallId"))):
            return []
        error = as_record(data.get("error")).get("message", data.get("error"))
        call.output = as_text(as_record(data.get("result")).get("content") or error)
        code = as_record(data.get("shellExecution")).get("exitCode")
        if ending := _EXIT.search(call.output, max(len(call.output) - 200, 0)):
            call.output, code = call.output[: ending.start()], int(ending[1])
        call.failed = data.get("success") is False or bool(code)
        if call.name == "ask_user" and (answer := _ANSWER.match(call.output)):
            call.output = ""
            question = call.input.get("question") or call.input.get("message")
            return answered(as_text(question), answer[1])
        return []
