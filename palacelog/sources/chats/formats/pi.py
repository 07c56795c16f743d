"""pi's sessions: a header, then entries that form a tree.

Entries are taken in the file's order, so a branch that was left is kept: it was still said.
"""

import re
from collections.abc import Iterator
from datetime import datetime

from palacelog.sources.chats.content import Calls, finished, joined, tool_output
from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.history import History
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    as_name,
    as_record,
    as_records,
    as_text,
    as_time,
)
from palacelog.text.host_text import own_words

FORMAT = "pi"
HISTORY = [History("pi", "~/.pi/agent", ("sessions/*/*.jsonl",), "PI_CODING_AGENT_DIR")]

_ENTRY_ID = re.compile(r"[0-9a-f]{8}")
_SUMMARIES = ("compaction", "branch_summary")
_BOOKKEEPING = (
    *("model_change", "thinking_level_change", "label", "custom", "usage", "context_edit"),
    "active_tools_change",
)
# The person's own `!` commands, the system prompt, and what extensions tell the model.
_NOT_TURNS = ("bashExecution", "system", "custom", "hookMessage")


def claims(record: Record, layout: Layout) -> bool:
    return record.get("type") == "session" and {"id", "cwd", "timestamp"} <= record.keys()


def read(document: Document) -> Iterator[Conversation]:
    sessions: list[tuple[Conversation, datetime | None]] = []
    calls = Calls()
    for record in document.records():
        if record.get("type") == "session" or not sessions:
            header = record if record.get("type") == "session" else {}
            session, cwd = as_name(header.get("id")), as_name(header.get("cwd"))
            chat = Conversation(format=FORMAT, messages=[], session=session, cwd=cwd)
            sessions.append((chat, as_time(header.get("timestamp"))))
        if not _add(sessions[-1][0], record, calls):
            document.ignored["a line of an unknown type"] += 1
    sessions[-1][0].ignored = document.ignored
    yield from (finished(chat, started) for chat, started in sessions)


def _add(chat: Conversation, entry: Record, calls: Calls) -> bool:
    """Return whether the entry is of a known kind."""
    kind, body = entry.get("type"), as_record(entry.get("message"))
    role, content = body.get("role"), body.get("content")
    if kind in _SUMMARIES:
        message = Message(role="assistant", text=as_text(entry.get("summary")), origin="compaction")
    elif role == "assistant":
        tools = [
            calls.start(block.get("name"), block.get("id"), block.get("arguments"))
            for block in as_records(content)
            if block.get("type") == "toolCall"
        ]
        message = Message(role="assistant", text=joined(content), tools=tools)
    elif role == "user":
        words = own_words(FORMAT, joined(content))
        message = Message(role="user", text=words, origin=None if words else "notice")
    elif role == "toolResult":
        calls.finish(body.get("toolCallId"), tool_output(content), failed=bool(body.get("isError")))
        return True
    elif kind == "session_info":
        chat.title = as_name(entry.get("name"))
        return True
    else:
        return role in _NOT_TURNS or kind in ("session", "custom_message", *_BOOKKEEPING)
    message.id = as_name(entry.get("id"))
    message.time = as_time(entry.get("timestamp")) or as_time(body.get("timestamp"))
    if message.id and message.time and _ENTRY_ID.fullmatch(message.id):
        # A fork copies entries with their ids. Those have only 32 bits, so the time completes them.
        message.id += f"-{message.time.timestamp():.3f}"
        chat.global_ids = True
    chat.messages.append(message)
    return True
