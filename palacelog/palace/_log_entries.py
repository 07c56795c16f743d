"""An operation in words."""

from collections.abc import Mapping

from palacelog._results.basic import LogEntry
from palacelog._text.counting import counted
from palacelog._text.titles import clipped
from palacelog.ledger._events import (
    EditMade,
    ForgetSet,
    MoveMade,
    NoteSaved,
    Payload,
    PinSet,
    TripleStated,
)
from palacelog.ledger._header import Event
from palacelog.ledger._operations import OperationSpan

_NOUNS = {
    "file.mined": "file",
    "conversation.mined": "conversation",
    "message.mined": "message",
    "hook.heard": "live message",
    "tool.used": "tool call",
    "memory.imported": "imported drawer",
    "summary.written": "summary",
    "edit.made": "drawer",
    "archive.set": "wing",
    "note.saved": "note",
    "diary.written": "entry",
    "triple.stated": "fact",
    "identity.set": "identity",
    "wing.renamed": "wing",
    "move.made": "drawer",
    "pin.set": "drawer",
    "forget.set": "drawer",
    "purge.done": "erasure",
    "watch.set": "folder",
    "tunnel.made": "tunnel",
    "key.retracted": "removal",
    "embedder.chosen": "choice of embedding model",
}
_LONGEST = 60


def log_entry(span: OperationSpan, ends: Mapping[int, Event]) -> LogEntry:
    """`ends` holds its first and last event, unless what it was about is not to be told."""
    parts = [
        counted(count, noun) for type, noun in _NOUNS.items() if (count := span.types.get(type))
    ]
    subjects = (_subject(ends[n].payload) for n in (span.last, span.first) if n in ends)
    return LogEntry(
        operation=span.id,
        action=span.action,
        time=span.recorded_at,
        origin=span.origin,
        summary=", ".join(parts or span.types),
        about=next((clipped(one, _LONGEST) for one in subjects if one), None),
        events=sum(span.types.values()),
        first_event=span.first,
        last_event=span.last,
    )


def _subject(payload: Payload | None) -> str | None:
    match payload:
        case TripleStated():
            return f"{payload.subject} {payload.predicate} {payload.object}"
        case NoteSaved():
            return f"{payload.id[:8]} in {payload.wing}"
        case EditMade() | ForgetSet() | MoveMade() | PinSet():
            return payload.id[:8]
    return getattr(payload, "wing", None)
