"""Gemini CLI sessions: one JSON object, or JSON Lines that are a log of changes to it.

Rewinds and removals are not applied. They also mirror what the model's working history lost to
compression, and those turns were still said.
"""

from collections.abc import Iterator

from palacelog.errors import SourceError
from palacelog.sources.chats.content import finished, joined, texts, tool_input, tool_output
from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    ToolCall,
    as_name,
    as_record,
    as_records,
    as_text,
    as_time,
)
from palacelog.text.decoding import decode
from palacelog.text.host_text import without_spans

FORMAT = "gemini-cli"

_NOTICES = ("info", "error", "warning")
_INJECTED = ("session_context", "hook_context", "state_snapshot")
_FILE_EXPANSION = "--- Content from referenced files ---"
# The CLI writes these in the model's name, after text that it injected.
_ACKNOWLEDGEMENTS = (
    "Got it. Thanks for the context!",
    "Got it. Thanks for the additional context!",
)


def claims(record: Record, layout: Layout) -> bool:
    header = "sessionId" in record and ("projectHash" in record or "startTime" in record)
    replies = any(entry.get("type") == "gemini" for entry in as_records(record.get("messages")))
    return header or replies or (record.get("type") == "gemini" and "content" in record)


def read(document: Document) -> Iterator[Conversation]:
    header: Record = {}
    entries: dict[str, Record] = {}
    for record in document.records():
        if "$patch" in record:
            patch = as_record(record["$patch"])
            for update in [patch, *as_records(patch.get("updates"))]:
                if as_name(update.get("id")) in entries:
                    _merge(entries, update)
        elif "$set" in record or ("sessionId" in record and "type" not in record):
            header.update(as_record(record.get("$set", record)))
            for entry in as_records(header.pop("messages", None)):
                _merge(entries, entry)
        elif "type" in record:
            _merge(entries, record)
        elif "$rewindTo" not in record:
            document.ignored["a line of an unknown type"] += 1

    session = as_name(header.get("sessionId"))
    subagent = header.get("kind") == "subagent"
    conversation = Conversation(
        format=FORMAT,
        messages=list(_messages(list(entries.values()), document, subagent=subagent)),
        session=session,
        agent=(session or "subagent") if subagent else None,
        title=None if subagent else as_name(header.get("summary")),
        cwd=_project_root(document),
        ignored=document.ignored,
    )
    yield finished(conversation, as_time(header.get("startTime")))


def _merge(entries: dict[str, Record], update: Record) -> None:
    """The last version wins, in the first one's position. A patch gives only part of a call."""
    entry = entries.setdefault(as_name(update.get("id")) or f"#{len(entries)}", {})
    calls = entry.get("toolCalls", {})
    for index, call in enumerate(as_records(update.get("toolCalls"))):
        calls.setdefault(as_name(call.get("id")) or index, {}).update(call)
    entry.update(update, toolCalls=calls)


def _messages(entries: list[Record], document: Document, *, subagent: bool) -> Iterator[Message]:
    responses = {
        as_name(response.get("id")): response
        for entry in entries
        for response in _responses(entry.get("content"))
    }
    responses.pop(None, None)
    for entry in entries:
        message = Message(
            role="assistant",
            text="",
            id=as_name(entry.get("id")),
            time=as_time(entry.get("timestamp")),
        )
        if entry.get("type") == "user":
            message.role, message.text = "agent" if subagent else "user", _prompt(entry)
        elif entry.get("type") == "gemini":
            # Parts of a reply are pieces of one stream.
            text = "".join(_pieces(entry.get("content")))
            message.text = "" if text in _ACKNOWLEDGEMENTS else text
            message.speaker = "subagent" if subagent else None
            message.tools = [_tool(call, responses) for call in entry["toolCalls"].values()]
        elif entry.get("type") not in _NOTICES:
            document.ignored["a message of an unknown type"] += 1
        yield message


def _pieces(content: object) -> Iterator[str]:
    for part in content if isinstance(content, list) else [content]:
        if not as_record(part).get("thought"):
            yield as_text(part.get("text") if isinstance(part, dict) else part)


def _prompt(entry: Record) -> str:
    parts = texts(entry.get("displayContent")) or texts(entry.get("content"))
    for tag in _INJECTED:
        parts = [without_spans(part, tag) for part in parts]
    text, expansion, _ = joined(parts).partition(_FILE_EXPANSION)
    return text.rstrip() if expansion else text


def _responses(content: object) -> list[Record]:
    parts = as_records(content if isinstance(content, list) else [content])
    return [as_record(part["functionResponse"]) for part in parts if "functionResponse" in part]


def _tool(call: Record, responses: dict[str | None, Record]) -> ToolCall:
    tool = ToolCall(
        name=as_text(call.get("name")) or "unknown",
        id=as_name(call.get("id")),
        input=tool_input(call.get("args")),
        output=joined(call.get("result")) or None,
        failed=call.get("status") in ("error", "cancelled"),
    )
    own = _responses(call.get("result"))
    if response := own[0] if own else responses.get(tool.id):
        result = as_record(response.get("response"))
        output = tool_output(result.get("output", result.get("error", result)))
        tool.output = without_spans(joined([output, tool.output]), "hook_context")
        tool.failed |= bool(result.get("error"))
    return tool


def _project_root(document: Document) -> str | None:
    """The marker lies beside `chats`, which holds the session or its parent's folder."""
    for folder in document.path.parents[:3]:
        try:
            return as_name(decode(document.neighbour(folder / ".project_root").head))
        except SourceError:
            continue
    return None
