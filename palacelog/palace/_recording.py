"""Saving notes, and reading the log. Neither needs a projection."""

from itertools import islice

from palacelog._errors import UsageError
from palacelog._results import LogEntry, Saved
from palacelog._text.names import GENERAL, checked_hall, checked_name
from palacelog.ledger._append import Operation
from palacelog.ledger._drafts import NoteDraft, Statement
from palacelog.ledger._events import EmbedderChosen, NoteSaved
from palacelog.ledger._ledger import Ledger
from palacelog.ledger._operations import OperationSpan, operations
from palacelog.ledger._origin import machine_id
from palacelog.models._choice import ModelChoice

MAX_NOTE_LENGTH = 1_000_000

_NOUNS = {
    "file.mined": "file",
    "conversation.mined": "conversation",
    "message.mined": "message",
    "note.saved": "note",
    "embedder.chosen": "choice of embedding model",
}


def note_draft(text: str, wing: str | None, room: str | None, hall: str | None) -> NoteDraft:
    if not text.strip():
        raise UsageError("the note is empty")
    if len(text) > MAX_NOTE_LENGTH:
        raise UsageError(
            f"the note is longer than {MAX_NOTE_LENGTH:,} characters; mine it as a file instead"
        )
    return NoteDraft(
        text=text,
        wing=GENERAL if wing is None else checked_name(wing, "wing"),
        room=None if room is None else checked_name(room, "room"),
        hall=None if hall is None else checked_hall(hall),
    )


def save(ledger: Ledger, draft: NoteDraft) -> Saved:
    (receipt,) = ledger.append(Operation.begin("save"), [draft])
    for note, outcome in receipt.outcomes:
        if isinstance(note, NoteSaved):
            return Saved(
                id=note.id,
                wing=note.wing,
                room=note.room,
                new=outcome == "new",
                removed=dict(receipt.removed),
            )
    return Saved(id=None, wing=draft.wing, room=draft.room, new=False, removed=dict(receipt.removed))


def record_embedder(ledger: Ledger, model: ModelChoice) -> None:
    """Append the choice of model when it has changed. A palace that only moved adds nothing."""
    machine = machine_id()
    chosen = {one.id: one.identity for one in ledger.all_live(EmbedderChosen)}
    known = [chosen[machine]] if machine in chosen else chosen.values()
    if model.identity not in known:
        choice = EmbedderChosen(id=machine, name=model.name, identity=model.identity)
        ledger.append(Operation.begin("choose-embedder"), [Statement(payload=choice)])


def log(ledger: Ledger, limit: int | None) -> list[LogEntry]:
    with ledger.connection() as connection:
        return [_entry(span) for span in islice(operations(connection), limit)]


def _entry(span: OperationSpan) -> LogEntry:
    counted = [
        f"{count:,} {noun}{'s' * (count != 1)}"
        for type, noun in _NOUNS.items()
        if (count := span.types.get(type))
    ]
    return LogEntry(
        operation=span.id,
        action=span.action,
        time=span.recorded_at,
        origin=span.origin,
        summary=", ".join(counted or span.types),
        events=sum(span.types.values()),
        first_event=span.first,
        last_event=span.last,
    )
