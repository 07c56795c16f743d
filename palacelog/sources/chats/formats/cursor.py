"""Cursor's `state.vscdb`: a table of keys, with a row for each chat and for each of its bubbles.

A chat's row lists the bubbles that it shows, in order. Other bubbles were edited away, or are
copies. The database also holds the user's credentials, so only the keys named here are read.
"""

import sqlite3
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from palacelog.errors import SourceError
from palacelog.sources.chats.content import (
    as_subagent,
    finished,
    path_of_uri,
    prompt,
    stored_record,
    tool_output,
)
from palacelog.sources.chats.document import Document
from palacelog.sources.chats.formats.cursor_transcript import FORMAT, find_project
from palacelog.sources.chats.history import History
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    Skipped,
    ToolCall,
    as_list,
    as_name,
    as_record,
    as_records,
    as_text,
    as_time,
)
from palacelog.sources.database import columns_of, selecting

HISTORY = [
    History(
        "Cursor",
        "{apps}/Cursor/User",
        ("globalStorage/state.vscdb", "workspaceStorage/*/state.vscdb"),
    )
]

_CHAT = "composerData:"
_OLD_CHATS = "workbench.panel.aichat.view.aichat.chatdata"
"""Until late 2024, each workspace's own database had its chats under this key."""
_USER = (1, "user")


def claims(connection: sqlite3.Connection) -> bool:
    return bool(columns_of(connection, "cursorDiskKV") or _item(connection, _OLD_CHATS))


def read(document: Document, connection: sqlite3.Connection) -> Iterator[Conversation | Skipped]:
    store = _Store(document, connection)
    for tab in as_records(_item(connection, _OLD_CHATS).get("tabs")):
        chat = _conversation(as_name(tab.get("tabId")), tab, as_records(tab.get("bubbles")))
        chat.cwd = store.folder_of(document.path.parent)
        yield finished(chat, as_time(tab.get("lastSendTime")))
    for id in store.chat_ids():
        value = store.value(_CHAT + id)
        if data := stored_record(value):
            yield store.chat(id, data)
        elif value not in (None, "", "null"):
            yield Skipped(f"the chat {id!r} is not JSON", failed=True)


class _Store:
    def __init__(self, document: Document, connection: sqlite3.Connection) -> None:
        self._document = document
        self._connection = connection
        self._rows = selecting(connection, "cursorDiskKV", "key value")
        self._workspaces = document.path.parent.parent / "workspaceStorage"

    def value(self, key: str) -> object:
        query = f"SELECT value FROM ({self._rows}) WHERE key = ?"
        return next((row[0] for row in self._connection.execute(query, (key,))), None)

    def chat_ids(self) -> list[str]:
        """Subagents come last, since the gate has them follow the turns that started them."""
        query = f"SELECT key FROM ({self._rows}) WHERE key > ? AND key < ? ORDER BY key"
        rows = self._connection.execute(query, (_CHAT, _CHAT + "\U0010ffff"))
        ids = [key.removeprefix(_CHAT) for (key,) in rows]
        return sorted(ids, key=lambda id: bool(_parent(self._headers.get(id, {}))))

    def chat(self, id: str, data: Record) -> Conversation:
        data = self._headers.get(id, {}) | data
        bubbles, lost = as_records(data.get("conversation")), 0
        for header in [] if bubbles else as_records(data.get("fullConversationHeadersOnly")):
            bubble = stored_record(self.value(f"bubbleId:{id}:{header.get('bubbleId')}"))
            lost += not bubble
            bubbles.append(as_record(header.get("grouping")) | header | bubble)
        # A reply is known by its text, so a part of one would stay beside the whole.
        if data.get("status") == "generating":
            unfinished = as_list(data.get("generatingBubbleIds"))
            bubbles = [bubble for bubble in bubbles if bubble.get("bubbleId") not in unfinished]
        chat = _conversation(id, data, bubbles)
        if lost:
            chat.ignored["a message that Cursor has deleted"] = lost
        if parent := _parent(data):
            chat.session, chat.agent, chat.title = parent, id, None
            as_subagent(chat.messages)
        if chat.messages:
            self._locate(chat, data, bubbles)
        return finished(chat, as_time(data.get("createdAt")))

    def folder_of(self, workspace: PurePosixPath) -> str | None:
        return path_of_uri(self._document.record_in(workspace / "workspace.json").get("folder"))

    def _locate(self, chat: Conversation, data: Record, bubbles: list[Record]) -> None:
        """Each generation of Cursor has named the project somewhere else."""
        workspace = as_record(data.get("workspaceIdentifier"))
        name = as_text(workspace.get("id") or data.get("workspaceId"))
        uris = [
            workspace.get("uri"),
            self.folder_of(self._workspaces / name) if name.isalnum() else None,
            *(uri for bubble in bubbles for uri in as_list(bubble.get("workspaceUris"))),
            *(tracked.get("repoPath") for tracked in as_records(data.get("trackedGitRepos"))),
        ]
        chat.cwd = next(filter(None, map(path_of_uri, uris)), None)
        chat.cwd = chat.cwd or self._listed.get(chat.session)
        has_roots = any(as_list(bubble.get("workspaceUris"))[1:] for bubble in bubbles)
        chat.is_cwd_guessed = has_roots or "configPath" in workspace
        named = (as_text(bubble.get("workspaceProjectDir")) for bubble in bubbles)
        if not chat.cwd and (folder := next(filter(None, named), None)):
            if slug := folder.replace("\\", "/").partition("/.cursor/projects/")[2]:
                find_project(chat, slug)
            else:
                chat.cwd = folder
        if not chat.cwd:
            chat.doubt = chat.doubt or "Cursor names no project for some chats"

    @cached_property
    def _headers(self) -> dict[str | None, Record]:
        """The index of chats that Cursor 3 keeps, at first under a key and later in a table."""
        listed = as_records(_item(self._connection, "composer.composerHeaders").get("allComposers"))
        headers = {as_name(header.get("composerId")): header for header in listed}
        query = selecting(self._connection, "composerHeaders", "composerId workspaceId value")
        for id, workspace, value in self._connection.execute(query):
            headers[as_name(id)] = {"workspaceId": workspace} | stored_record(value)
        return headers

    @cached_property
    def _listed(self) -> dict[str | None, str]:
        """The project of each chat, by the lists that earlier versions keep in each workspace."""
        found: dict[str | None, str] = {}
        own = self._document.file
        for path in sorted(own.parent.parent.glob("workspaceStorage/*/state.vscdb")) if own else ():
            workspace = self._workspaces / path.parent.name
            if folder := self.folder_of(workspace):
                try:
                    with self._document.neighbour(workspace / path.name).database() as connection:
                        listed = _item(connection, "composer.composerData").get("allComposers")
                except SourceError:  # Its chats are then reported as having no project.
                    continue
                found |= {as_name(one.get("composerId")): folder for one in as_records(listed)}
        return found


def _item(connection: sqlite3.Connection, key: str) -> Record:
    query = f"SELECT value FROM ({selecting(connection, 'ItemTable', 'key value')}) WHERE key = ?"
    return next((stored_record(row[0]) for row in connection.execute(query, (key,))), {})


def _parent(data: Record) -> str | None:
    return as_name(as_record(data.get("subagentInfo")).get("parentComposerId"))


def _conversation(id: str | None, data: Record, bubbles: list[Record]) -> Conversation:
    return Conversation(
        format=FORMAT,
        messages=[_message(bubble) for bubble in bubbles],
        session=id,
        title=as_name(data.get("name") or data.get("chatTitle")),
        is_title_by_model=True,
        is_known_by_text=True,
    )


def _message(bubble: Record) -> Message:
    text = as_text(bubble.get("text") or bubble.get("rawText"))
    if bubble.get("type") in _USER:
        message = prompt(FORMAT, text, is_typed=not bubble.get("isSimulatedMsg"))
    else:
        call = as_record(bubble.get("toolFormerData"))
        message = Message(
            role="assistant",
            text="" if bubble.get("isThought") else text,
            tools=[_tool(call)] if as_text(call.get("name")) else [],
        )
    timing = as_record(bubble.get("timingInfo"))
    times = (bubble.get("createdAt"), bubble.get("timestamp"), timing.get("clientRpcSendTime"))
    message.time = next(filter(None, map(as_time, times)), None)
    message.id = as_name(bubble.get("bubbleId") or bubble.get("id"))
    return message


def _tool(call: Record) -> ToolCall:
    given = stored_record(call.get("params")) | stored_record(call.get("rawArgs"))
    if "*** Begin Patch" in (raw := as_text(call.get("rawArgs"))) and not raw.startswith("{"):
        given["patch"] = raw
    result = stored_record(call.get("result"))
    error = stored_record(call.get("error")).get("clientVisibleErrorMessage") or call.get("error")
    # Empty and zero fields are left out of a command's result.
    printed = result.get("output", "") if "command" in given and result else call.get("result")
    failed = (
        call.get("status") in ("error", "failed", "cancelled")
        or as_record(call.get("additionalData")).get("status") in ("error", "cancelled")
        or call.get("userDecision") == "rejected"
        or any(result.get(key) for key in ("exitCode", "exitCodeV2", "rejected"))
    )
    is_over = failed or call.get("status") == "completed" or printed is not None
    return ToolCall(
        name=call["name"],
        id=as_name(call.get("toolCallId")),
        input=given,
        output=tool_output(printed or error or "") if is_over else None,
        failed=failed,
    )
