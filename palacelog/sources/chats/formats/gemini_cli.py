"""Gemini CLI sessions: one JSON object, or JSON Lines that are a log of changes to it.

Rewinds and removals are not applied. They also mirror what the model's working history lost to
compression, and those turns were still said. What a compression keeps is written again under new
ids, and those copies are left out.
"""

from collections.abc import Collection, Iterator
from pathlib import PureWindowsPath

from palacelog.errors import SourceError
from palacelog.sources.chats.content import finished, joined, texts, tool_input, tool_output
from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.formats.gemini_prompts import (
    AFTER_A_SUMMARY,
    answer_messages,
    prompt_message,
    tool_result,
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
    as_records,
    as_text,
    as_time,
)
from palacelog.text.decoding import decode
from palacelog.text.host_text import leading_wrappers

FORMAT = "gemini-cli"
HISTORY = [
    History(
        "Gemini CLI",
        "~",
        (".gemini/tmp/*/chats/**/*.json", ".gemini/tmp/*/chats/**/*.jsonl"),
        "GEMINI_CLI_HOME",
    )
]

_NOTICES = ("info", "error", "warning")
# The CLI writes these in the model's name.
_FILLERS = (
    "Got it. Thanks for the context!",
    AFTER_A_SUMMARY,
    "[The previous response was interrupted before it completed.]",
)
_APPROVED = "The approved implementation plan is stored at: "


class Log:
    """A session's entries, each in its last version and its first position."""

    def __init__(self) -> None:
        self._entries: dict[str, Record] = {}
        self._working: dict[str, None] = {}
        """The ids in the model's working history, in order."""
        self._copies: set[str] = set()
        self._acknowledgement: str | None = None
        """The id that follows the summary of a compression that has removed nothing yet."""

    def entries(self) -> list[Record]:
        self._drop_leading_copies()
        return [entry for id, entry in self._entries.items() if id not in self._copies]

    def add(self, update: Record) -> None:
        id = as_name(update.get("id")) or f"#{len(self._entries)}"
        if id not in self._entries and _is_acknowledgement(update):
            self._drop_leading_copies()
            self._acknowledgement = id
        entry = self._entries.setdefault(id, {})
        self._working[id] = None
        calls = entry.get("toolCalls", {})
        for index, given in enumerate(as_records(update.get("toolCalls"))):
            call = calls.setdefault(as_name(given.get("id")) or index, {})
            # A patch gives only part of a call, and masks old results to save room.
            call.update(given, result=call.get("result") or given.get("result"))
        if _responses(entry.get("content")):
            update = update | {"content": entry["content"]}
        entry.update(update, toolCalls=calls)

    def patch(self, patch: Record) -> None:
        updates = [patch, *as_records(patch.get("updates"))]
        updates = [update for update in updates if as_name(update.get("id")) in self._entries]
        # A subagent is compressed in place: its first ids are given other contents.
        is_in_place = any(_text(update) == AFTER_A_SUMMARY for update in updates)
        for update in [] if is_in_place else updates:
            self.add(update)
        self._remove({as_name(id) for id in as_list(patch.get("removeIds"))})

    def replace(self, entries: list[Record]) -> None:
        removed = self._working.keys() - {as_name(entry.get("id")) for entry in entries}
        for entry in entries:
            self.add(entry)
        self._remove(removed)

    def _remove(self, removed: Collection[str | None]) -> None:
        """Find the copies among the entries that were written since the last removed one.

        The CLI replaces its history by appending the new one and then removing the old. After a
        compression, all that follows the acknowledgement is a copy, however it was reworded. Other
        rewrites, such as one that cuts long outputs, have no such mark, and show by saying nothing
        that the removed entries did not.
        """
        working = list(self._working)
        places = [place for place, id in enumerate(working) if id in removed]
        if not places:
            return
        later = working[places[-1] + 1 :]
        if self._acknowledgement in later:
            self._copies.update(later[later.index(self._acknowledgement) + 1 :])
            self._acknowledgement = None
        else:
            said = {self._said(working[place]) for place in places} | {None}
            # A copy has its calls among its parts, so an entry with `toolCalls` is an original.
            if all(self._said(id) in said and not self._entries[id]["toolCalls"] for id in later):
                self._copies.update(id for id in later if self._said(id))
        for place in places:
            del self._working[working[place]]

    def _drop_leading_copies(self) -> None:
        """Of a compression whose removals are not in the file, as while it is being written."""
        if self._acknowledgement:
            ids = list(self._entries)
            after = ids.index(self._acknowledgement) + 1
            said = {self._said(id) for id in ids[:after]}
            for id in ids[after:]:
                if (words := self._said(id)) and words not in said:
                    break
                if words:
                    self._copies.add(id)
        self._acknowledgement = None

    def _said(self, id: str) -> tuple[str, str] | None:
        entry = self._entries[id]
        kind, text = as_text(entry.get("type")), _text(entry)
        if kind == "user":
            text = message.text if (message := _prompt(entry.get("content"))) else ""
        return (kind, text.strip()) if text.strip() else None


def claims(record: Record, layout: Layout) -> bool:
    header = "sessionId" in record and ("projectHash" in record or "startTime" in record)
    replies = any(entry.get("type") == "gemini" for entry in as_records(record.get("messages")))
    return header or replies or (record.get("type") == "gemini" and "content" in record)


def read(document: Document) -> Iterator[Conversation]:
    header: Record = {}
    log = Log()
    for record in document.records():
        if "$patch" in record:
            log.patch(as_record(record["$patch"]))
        elif "$set" in record or ("sessionId" in record and "type" not in record):
            header.update(as_record(record.get("$set", record)))
            if entries := as_records(header.pop("messages", None)):
                log.replace(entries)
        elif "type" in record:
            log.add(record)
        elif "$rewindTo" not in record:
            document.ignored["a line of an unknown type"] += 1

    session = as_name(header.get("sessionId"))
    subagent = header.get("kind") == "subagent"
    messages = list(_messages(log.entries(), document))
    for message in messages if subagent else []:
        if message.role == "user":
            message.role = "agent"
        else:
            message.speaker = "subagent"
    _join_steered_replies(messages)
    conversation = Conversation(
        format=FORMAT,
        messages=messages,
        session=session,
        agent=(session or "subagent") if subagent else None,
        title=None if subagent else as_name(header.get("summary")),
        is_title_by_model=True,
        cwd=_project_root(document),
        ignored=document.ignored,
    )
    yield finished(conversation, as_time(header.get("startTime")))


def _messages(entries: list[Record], document: Document) -> Iterator[Message]:
    responses = {
        as_name(response.get("id")): response
        for entry in reversed(entries)
        for response in _responses(entry.get("content"))
    }
    responses.pop(None, None)
    files: dict[str, str] = {}
    for entry, following in zip(entries, [*entries[1:], {}], strict=False):
        said: list[Message] = []
        if entry.get("type") == "user":
            said = _user_messages(entry, is_summary=_is_acknowledgement(following))
        elif entry.get("type") == "gemini":
            said = _model_messages(entry, responses, files)
        elif entry.get("type") not in _NOTICES:
            document.ignored["a message of an unknown type"] += 1
        for message in said:
            message.id, message.time = as_name(entry.get("id")), as_time(entry.get("timestamp"))
            yield message


def _user_messages(entry: Record, *, is_summary: bool) -> list[Message]:
    content = entry.get("content")
    snapshot = leading_wrappers(joined(content), ["state_snapshot"])[0].get("state_snapshot")
    if snapshot or is_summary:
        return [Message(role="assistant", text=snapshot or joined(content), origin="compaction")]
    sent = _prompt(content)
    if _responses(content):  # Other texts beside tools' results are more of those results.
        steering = (message for part in texts(content) if (message := prompt_message(part)))
        return [message for message in steering if message.origin == "queued"]
    # A continuation carries the `displayContent` of the prompt that it continues.
    if sent and (typed := _prompt(entry.get("displayContent"))) and typed.text != sent.text:
        # A hook hears only what is sent: a command's expansion, or the paths that `@` resolved to.
        typed.known_as = sent.text
        return [typed]
    return [sent] if sent else []


def _model_messages(
    entry: Record, responses: dict[str | None, Record], files: dict[str, str]
) -> list[Message]:
    """A reply, and what a person said inside its calls. `files` follows the plans being written."""
    text = _text(entry)
    reply = Message(role="assistant", text="" if text in _FILLERS else text)
    messages = [reply]
    for given in entry["toolCalls"].values():
        call = _tool(given, responses)
        if call.name == "complete_task":  # A subagent's only way to answer.
            result: object = call.input
            while isinstance(result, dict) and len(result) == 1:
                [result] = result.values()
            reply.text = joined([reply.text, tool_output(result or "")])
            continue
        reply.tools.append(call)
        if answers := list(answer_messages(call.name, call.input, call.output or "")):
            messages += answers
            call.output = ""
        elif plan := _approved_plan(call, files):
            messages.append(Message(role="user", text=plan, origin="approved"))
    return messages


def _approved_plan(call: ToolCall, files: dict[str, str]) -> str | None:
    """An approval names only the plan's file, so the calls that write Markdown are followed."""
    name = PureWindowsPath(as_text(call.input.get("file_path"))).name
    if call.failed:
        return None
    if call.name == "write_file" and name.endswith(".md"):
        files[name] = as_text(call.input.get("content"))
    elif (
        call.name == "replace" and name in files and (old := as_text(call.input.get("old_string")))
    ):
        files[name] = files[name].replace(old, as_text(call.input.get("new_string")))
    elif call.name == "exit_plan_mode":
        path = (call.output or "").partition(_APPROVED)[2].partition("\n")[0]
        return files.get(PureWindowsPath(path).name)
    return None


def _join_steered_replies(messages: list[Message]) -> None:
    """A hook hears a prompt's replies as one text, even when steering has begun another turn."""
    replies: list[Message] = []
    is_steered = False
    for message in [*messages, Message(role="user", text="")]:
        if message.role == "user" and message.origin is None:
            if is_steered and replies[1:]:
                replies[-1].known_as = "\n".join(reply.text for reply in replies)
            replies, is_steered = [], False
        elif message.origin == "queued":
            is_steered = True
        elif message.origin is None and message.text.strip():
            replies.append(message)


def _text(entry: Record) -> str:
    """The parts of a reply are pieces of one stream."""
    content = entry.get("content")
    return "".join(
        as_text(part.get("text") if isinstance(part, dict) else part)
        for part in (content if isinstance(content, list) else [content])
        if not as_record(part).get("thought")
    )


def _is_acknowledgement(entry: Record) -> bool:
    return entry.get("type") == "gemini" and _text(entry) == AFTER_A_SUMMARY


def _prompt(content: object) -> Message | None:
    return prompt_message(joined(content))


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
    own = _responses(call.get("result"))  # A patch gives it the results of all parallel calls.
    own = [response for response in own if as_name(response.get("id")) == tool.id] or own
    if response := own[0] if own else responses.get(tool.id):
        result = as_record(response.get("response"))
        output = tool_output(result.get("output", result.get("error", result)))
        tool.output, failed = tool_result(tool.name, joined([output, tool.output]))
        tool.failed |= failed or bool(result.get("error"))
    return tool


def _project_root(document: Document) -> str | None:
    """The marker lies beside `chats`, which holds the session or its parent's folder."""
    for folder in document.path.parents[:3]:
        try:
            return as_name(decode(document.neighbour(folder / ".project_root").head))
        except SourceError:
            continue
    return None
