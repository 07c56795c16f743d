"""Plain messages: one a line, or a list of `{role, content}` as the chat APIs take them."""

from collections.abc import Iterator
from datetime import datetime

from palacelog.errors import UsageError
from palacelog.sources.chats.content import Calls, finished, joined, tool_output
from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.model import (
    NOT_TURNS,
    ROLES,
    Conversation,
    Message,
    Record,
    Skipped,
    as_name,
    as_record,
    as_records,
    as_time,
)
from palacelog.text.dates import parse_instant

FORMAT = "plain"
LIST_FORMAT = "messages"
"""A JSON list of `{role, content}`, bare or under a `messages` key."""

_SYNONYMS = {
    "content": "text",
    **dict.fromkeys(("session_id", "sessionid", "conversation_id"), "session"),
    **dict.fromkeys(("name", "author", "sender"), "speaker"),
    **dict.fromkeys(("timestamp", "created_at", "date", "ts"), "time"),
}
# Shorter numbers are dates, such as 20260302.
_EPOCH_DIGITS = 9


def claims(record: Record, layout: Layout) -> bool:
    """Outside JSON Lines, much that is no chat has a `text`, so someone must have said it."""
    keys = {key.strip().lower() for key in record}
    said = layout is Layout.LINES or not keys.isdisjoint(("role", "speaker", "session"))
    return said and isinstance(fields(record).get("text"), str | list)


def read(document: Document, format: str = FORMAT) -> Iterator[Conversation | Skipped]:
    sessions: dict[str | None, Builder] = {}
    for record in map(fields, document.records()):
        session = as_name(record.get("session"))
        if session not in sessions:
            sessions[session] = Builder(format, session)
        sessions[session].add(record, document.place)
    results = [builder.result() for builder in sessions.values()]
    filed = [found for found in results if isinstance(found, Conversation) and found.messages]
    if filed:
        for found in results:
            if isinstance(found, Conversation) and not found.messages:
                document.ignored.update(found.ignored)
        filed[-1].ignored.update(document.ignored)
    yield from results


def fields(record: Record) -> Record:
    """Return the record under the format's own keys."""
    given = {key.strip().lower(): value for key, value in record.items() if value is not None}
    return {_SYNONYMS[key]: value for key, value in given.items() if key in _SYNONYMS} | given


class Builder:
    """Puts one conversation together from records that went through `fields`."""

    def __init__(self, format: str, session: str | None, title: str | None = None) -> None:
        self._conversation = Conversation(format=format, messages=[], session=session, title=title)
        self._calls = Calls()
        self._error: str | None = None

    def add(self, record: Record, place: str) -> None:
        conversation = self._conversation
        conversation.title = conversation.title or as_name(record.get("title"))
        label = as_name(record.get("role"))
        role = (label or "user").lower()
        content = record.get("text")
        if role in NOT_TURNS:
            self._calls.finish(record.get("tool_call_id"), tool_output(content))
            return
        message = Message(
            role=ROLES.get(role, "user"),
            text=joined(content)
            if not isinstance(content, int | float)
            else as_name(content) or "",
            id=as_name(record.get("id")),
            speaker=as_name(record.get("speaker")) or (None if role in ROLES else label),
            thread=as_name(record.get("thread")),
        )
        self._add_tools(message, record)
        if content is None and not message.tools:
            conversation.ignored["a message without text"] += 1
            return
        try:
            message.time = _time(record.get("time"))
        except UsageError as error:
            self._error = self._error or f"{place}: {error}"
        conversation.messages.append(message)

    def result(self, started: datetime | None = None) -> Conversation | Skipped:
        if self._error:
            return Skipped(self._error, failed=True)
        return finished(self._conversation, started)

    def _add_tools(self, message: Message, record: Record) -> None:
        """Take calls as OpenAI's and Anthropic's APIs write them."""
        start = self._calls.start
        for call in as_records(record.get("tool_calls")):
            body = as_record(call.get("function"))
            message.tools.append(start(body.get("name"), call.get("id"), body.get("arguments")))
        for block in as_records(record.get("text")):
            if block.get("type") == "tool_use":
                message.tools.append(start(block.get("name"), block.get("id"), block.get("input")))
            elif block.get("type") == "tool_result":
                output, failed = tool_output(block.get("content")), bool(block.get("is_error"))
                self._calls.finish(block.get("tool_use_id"), output, failed=failed)


def _time(value: object) -> datetime | None:
    text = as_name(value)
    if text is None or text == "0":
        return None
    whole = text.partition(".")[0]
    if whole.isdigit() and len(whole) >= _EPOCH_DIGITS and (time := as_time(text)):
        return time
    return as_time(parse_instant(text).isoformat())


def claims_list(record: Record, layout: Layout) -> bool:
    return layout is Layout.ARRAY and {"role", "content"} <= {key.lower() for key in record}


def claims_wrapped(record: Record, layout: Layout) -> bool:
    return any(claims(item, Layout.ARRAY) for item in as_records(record.get("messages")))


def read_list(document: Document) -> Iterator[Conversation | Skipped]:
    return read(document, LIST_FORMAT)


def read_wrapped(record: Record) -> Conversation | Skipped:
    if not isinstance(record.get("messages"), list):
        return Skipped("a conversation without its messages", failed=True)
    header = fields(record)
    session = as_name(header.get("session", header.get("id")))
    builder = Builder(LIST_FORMAT, session, as_name(header.get("title")))
    for number, item in enumerate(as_records(record["messages"]), 1):
        builder.add(fields(item), f"message {number}")
    return builder.result(as_time(header.get("time")))
