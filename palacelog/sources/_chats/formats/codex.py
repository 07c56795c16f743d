"""Codex rollouts, which store every turn twice: as the user saw it and as the model did."""

import re
from collections.abc import Iterator
from datetime import datetime

from palacelog.sources._chats.document import Document, Layout
from palacelog.sources._chats.finishing import finished
from palacelog.sources._chats.formats.codex_forks import Lineage, Thread
from palacelog.sources._chats.formats.codex_prompts import request_in
from palacelog.sources._chats.model import Conversation, Message, ToolCall
from palacelog.sources._chats.spans import leading_wrappers
from palacelog.sources._chats.tools import Calls, embedded_record, joined, texts, tool_output
from palacelog.sources._chats.values import Record, as_name, as_record, as_text, as_time

FORMAT = "codex"

_BOOKKEEPING = ("turn_context", "compacted", "world_state", "state")
_LEGACY_EVENTS = ("user_message", "agent_message")
_PAGINATED_ITEMS = ("UserMessage", "AgentMessage")
_INJECTED_TAGS = {
    *("environment_context", "user_instructions", "turn_aborted", "subagent_notification"),
    *("skill", "user_shell_command", "hook_prompt"),
}
_INJECTED_START = "# AGENTS.md instructions for"
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)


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
        thread.shown.append(_message(text, time, prompt=kind == "user_message"))
        thread.has_events = True
    elif kind == "item_completed" and item.get("type") in _PAGINATED_ITEMS:
        message = _message(joined(item.get("content")), time, prompt=item["type"] == "UserMessage")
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
            thread.sent.append(_message(joined(parts), time, prompt=role == "user"))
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


def _message(text: str, time: datetime | None, *, prompt: bool) -> Message:
    text = request_in(text) if prompt else text
    return Message(role="user" if prompt else "assistant", text=text, time=time)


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
