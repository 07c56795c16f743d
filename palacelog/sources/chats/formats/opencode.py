"""OpenCode's `opencode.db`: tables of sessions, messages and parts, whose data is JSON.

As in the plugin, a subagent's session belongs to the one that the user is in.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping

from palacelog.sources.chats.content import (
    answered,
    as_subagent,
    finished,
    joined,
    keep_calls_apart,
    prompt,
    stored_record,
    tool_input,
)
from palacelog.sources.chats.document import Document
from palacelog.sources.chats.history import History
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    ToolCall,
    as_list,
    as_name,
    as_record,
    as_records,
    as_text,
    as_time,
)
from palacelog.sources.database import columns_of, selecting

FORMAT = "opencode"
HISTORY = [History("OpenCode", "{data}/opencode", ("opencode*.db",))]

_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-")
_REFUSED = "The user rejected permission to use this specific tool call"


def claims(connection: sqlite3.Connection) -> bool:
    tables = (columns_of(connection, name) for name in ("part", "session_message"))
    has_parts = any({"session_id", "data"} <= columns for columns in tables)
    return has_parts and "directory" in columns_of(connection, "session")


def read(document: Document, connection: sqlite3.Connection) -> Iterator[Conversation]:
    query = selecting(connection, "session", "id parent_id directory title time_created")
    sessions = {row["id"]: row for row in connection.execute(f"{query} ORDER BY time_created, id")}
    said: set[tuple[float, str]] = set()
    call_ids: dict[object, set[str]] = defaultdict(set)
    for id, session in sessions.items():
        root, title = _root(id, sessions), as_name(session["title"])
        chat = Conversation(
            format=FORMAT,
            messages=[],
            session=as_name(root),
            agent=None if root == id else as_name(id),
            title=None if root != id or _UNTITLED.match(title or "") else title,
            is_title_by_model=True,
            cwd=as_name(session["directory"]),
        )
        started = as_time(session["time_created"])
        for info, parts in list(_entries(connection, id, chat)) or _new_entries(connection, id):
            time = as_time(as_record(info.get("time")).get("created")) or as_time(info["at"])
            # A fork copies its parent's messages under new ids, with their times.
            if time and started:
                mark = (time.timestamp(), as_text(info.get("role")))
                if time < started and mark in said:
                    continue
                said.add(mark)
            for message in _messages(info, parts):
                message.id, message.time = as_name(info["id"]), time
                chat.messages.append(message)
        if chat.agent:
            as_subagent(chat.messages)
        keep_calls_apart(chat.messages, call_ids[root])
        yield finished(chat, started)


def _root(id: object, sessions: Mapping[object, sqlite3.Row]) -> object:
    passed = set()
    while id in sessions and id not in passed and sessions[id]["parent_id"]:
        passed.add(id)
        id = sessions[id]["parent_id"]
    return id


def _rows(connection: sqlite3.Connection, table: str, session: object) -> Iterator[sqlite3.Row]:
    query = selecting(connection, table, "id session_id message_id type seq time_created data")
    order = "id" if table == "part" else "seq, time_created, id"
    return connection.execute(
        f"SELECT * FROM ({query}) WHERE session_id = ? ORDER BY {order}", (session,)
    )


def _entries(
    connection: sqlite3.Connection, session: object, chat: Conversation
) -> Iterator[tuple[Record, list[Record]]]:
    """Each message's data, with its parts."""
    parts = defaultdict(list)
    for row in _rows(connection, "part", session):
        if part := stored_record(row["data"]):
            parts[row["message_id"]].append(part)
        else:
            chat.ignored["a row that is not JSON"] += 1
    for row in _rows(connection, "message", session):
        if info := stored_record(row["data"]):
            yield info | {"id": row["id"], "at": row["time_created"]}, parts[row["id"]]
        else:
            chat.ignored["a row that is not JSON"] += 1


def _new_entries(
    connection: sqlite3.Connection, session: object
) -> Iterator[tuple[Record, list[Record]]]:
    """The same of the table that is replacing those two, in which a row is a whole message."""
    for row in _rows(connection, "session_message", session):
        data = stored_record(row["data"])
        info = {"id": row["id"], "at": row["time_created"], "role": row["type"]}
        if row["type"] == "compaction":
            info |= {"role": "assistant", "summary": True}
        text = {"type": "text", "text": data.get("text") or data.get("summary")}
        yield info, [text, *as_records(data.get("content"))]


def _messages(info: Record, parts: list[Record]) -> Iterator[Message]:
    text = joined([part for part in parts if not (part.get("synthetic") or part.get("ignored"))])
    if info.get("role") == "user":
        is_silent = all(part.get("type") == "compaction" for part in parts)
        if not is_silent:
            yield prompt(FORMAT, text, is_typed=bool(text))
    elif info.get("role") == "assistant":
        reply = Message(role="assistant", text=text)
        if info.get("summary") is True:
            reply.origin = "compaction"
        yield reply
        for part in (part for part in parts if part.get("type") == "tool"):
            reply.tools.append(call := _tool(part))
            yield from _answers(call, as_record(as_record(part.get("state")).get("metadata")))


def _tool(part: Record) -> ToolCall:
    state = as_record(part.get("state"))
    error = as_text(as_record(state.get("error")).get("message", state.get("error")))
    output = error or as_text(state.get("output")) or joined(state.get("content"))
    return ToolCall(
        name=as_text(part.get("tool") or part.get("name")) or "unknown",
        id=as_name(part.get("callID") or part.get("id")),
        input=tool_input(state.get("input")),
        output=output if state.get("status") in ("completed", "error") else None,
        failed=state.get("status") == "error" or bool(as_record(state.get("metadata")).get("exit")),
    )


def _answers(call: ToolCall, metadata: Record) -> Iterator[Message]:
    if call.failed and call.output and call.output.startswith(_REFUSED):
        yield from answered("", call.output.partition("following feedback: ")[2])
        call.output = "refused by the user"
    elif call.name == "question" and (answers := as_list(metadata.get("answers"))):
        for asked, chosen in zip(as_records(call.input.get("questions")), answers, strict=False):
            labels = ", ".join(map(as_text, as_list(chosen)))
            yield from answered(as_text(asked.get("question")), labels)
        call.output = ""
