"""Lists of `{role, content}` as the chat APIs take them, bare or under a `messages` key."""

from collections.abc import Iterator

from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.formats import plain
from palacelog.sources.chats.model import (
    Conversation,
    Record,
    Skipped,
    as_name,
    as_records,
    as_time,
)

FORMAT = "messages"


def claims(record: Record, layout: Layout) -> bool:
    return layout is Layout.ARRAY and {"role", "content"} <= {key.lower() for key in record}


def claims_wrapped(record: Record, layout: Layout) -> bool:
    return any(plain.claims(item, Layout.ARRAY) for item in as_records(record.get("messages")))


def read(document: Document) -> Iterator[Conversation | Skipped]:
    return plain.read(document, FORMAT)


def read_wrapped(record: Record) -> Conversation | Skipped:
    if not isinstance(record.get("messages"), list):
        return Skipped("a conversation without its messages", failed=True)
    header = plain.fields(record)
    session = as_name(header.get("session", header.get("id")))
    builder = plain.Builder(FORMAT, session, as_name(header.get("title")))
    for number, item in enumerate(as_records(record["messages"]), 1):
        builder.add(plain.fields(item), f"message {number}")
    return builder.result(as_time(header.get("time")))
