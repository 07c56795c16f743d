"""Antigravity's transcripts: a step a line, in a folder that is named after the conversation."""

from collections.abc import Iterator

from palacelog.errors import SourceError
from palacelog.sources.chats.content import finished
from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.formats.antigravity_steps import messages_of
from palacelog.sources.chats.history import History
from palacelog.sources.chats.model import Conversation, Record

FORMAT = "antigravity"
HISTORY = [
    History(
        "Antigravity",
        "~/.gemini",
        ("antigravity*/brain/*/.system_generated/logs/transcript.jsonl",),
    )
]


def claims(record: Record, layout: Layout) -> bool:
    return "step_index" in record and record.get("type") in ("USER_INPUT", "PLANNER_RESPONSE")


def read(document: Document) -> Iterator[Conversation]:
    # transcript.jsonl truncates long texts, so the full one is read where it exists.
    whole = document.neighbour(document.path.with_name("transcript_full.jsonl"))
    if document.path.name == "transcript.jsonl" and _has_content(whole):
        document = whole
    above = document.path.parts[-4:-1]
    conversation = Conversation(
        format=FORMAT,
        messages=messages_of(document.records()),
        session=above[0] if above[1:] == (".system_generated", "logs") else None,
    )
    conversation.ignored.update(document.ignored)
    yield finished(conversation)


def _has_content(document: Document) -> bool:
    try:
        return bool(document.head)
    except SourceError:  # Older versions write none.
        return False
