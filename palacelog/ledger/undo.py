"""Reversing an operation, by giving each key that it set the value that it had before."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from palacelog.errors import NotFoundError, UsageError
from palacelog.ledger import queries
from palacelog.ledger.drafts.base import Entry, Verbatim
from palacelog.ledger.events import (
    ChunkMined,
    ConversationMined,
    EditMade,
    EmbedderChosen,
    Event,
    ForgetSet,
    MarkSet,
    PauseSet,
    Payload,
    Retracted,
    SkipSet,
    TurnPart,
)
from palacelog.ledger.queries import IS_OWN
from palacelog.ledger.store import Ledger

# Automatic actions and settings, which an `undo` that names no operation skips.
_SKIPPED_ACTIONS = (
    "capture",
    "choose-embedder",
    "locate",
    "watch",
    "pause",
    "resume",
    "auto-summarize",
)


class Reversal(NamedTuple):
    action: str
    drafts: list[Verbatim]
    kept: int
    """Values that a later operation has changed again."""


def operation_id(ledger: Ledger, given: str | None) -> str:
    """The operation with this id or unique prefix, or else the last one that was asked for here."""
    with ledger.connection() as connection:
        if given is None:
            asked = f"action NOT IN ({', '.join('?' * len(_SKIPPED_ACTIONS))}) AND {IS_OWN}"
            query = f"SELECT operation FROM events WHERE {asked} ORDER BY number DESC LIMIT 1"
            found = connection.execute(query, _SKIPPED_ACTIONS).fetchall()
        elif len(prefix := given.strip().lower()) < 4:
            raise UsageError("an operation's id has 4 or more digits; `palacelog log` lists them")
        else:
            query = "SELECT DISTINCT operation FROM events WHERE operation BETWEEN ? AND ? LIMIT 2"
            found = connection.execute(query, (prefix, prefix + "~")).fetchall()
    if len(found) > 1:
        raise UsageError(f"several operations begin with {given}")
    if not found:
        raise NotFoundError(
            f"there is no operation {given}" if given else "there is nothing to undo"
        )
    return str(found[0][0])


def reversal(ledger: Ledger, operation: str) -> Reversal:
    with ledger.connection() as connection:
        events = queries.of_operation(connection, operation)
    action = events[0].header.action
    in_use = {
        payload.conversation
        for _, header, payload in ledger.scan(events[0].number)
        if header.operation != operation
        and isinstance(payload, TurnPart)
        and ledger.value(payload.key) == payload
    }
    followers = defaultdict(list)  # What later mines hid along with a forgotten or edited drawer.
    for forget in ledger.all_live(ForgetSet):
        if forget.follows:
            followers[forget.follows].append(Entry(Retracted(id=forget.key)))
    drafts, kept, seen = [], 0, set()
    for unit in reversed(list(_units(events))):
        entries = []
        for payload in unit:
            if payload.key in seen or not _is_reversible(payload, action):
                continue
            seen.add(payload.key)
            versions = ledger.versions(payload.key)
            before = _before(versions, operation) or Entry(Retracted(id=payload.key))
            if versions[0].payload != payload:
                if versions[0].payload != before.payload:
                    kept += 1
            elif not (_would_orphan(payload, before) and payload.id in in_use):
                entries.append(before._replace(is_forced=True))
                if isinstance(before.payload, Retracted) and _hides_alone(payload, ledger):
                    entries += followers[payload.id]
        if entries:
            drafts.append(Verbatim.of(entries[::-1]))
    return Reversal(action, drafts, kept)


def _hides_alone(payload: Payload, ledger: Ledger) -> bool:
    """Whether it is a drawer's forget or its edit, and the drawer does not have both."""
    other = EditMade if isinstance(payload, ForgetSet) else ForgetSet
    return isinstance(payload, ForgetSet | EditMade) and not isinstance(
        ledger.value(other.key_of(payload.id)), other
    )


def _units(events: Sequence[Event]) -> Iterator[list[Payload]]:
    """The payloads of each unit, the last one first."""
    unit: list[Payload] = []
    for _, header, payload in events:
        if payload:
            unit.append(payload)
        if header.closes:
            yield unit[::-1]
            unit = []


def _is_reversible(payload: Payload, action: str) -> bool:
    if action == "purge":  # The text is gone, but its marks can be lifted.
        return isinstance(payload, MarkSet)
    # A chunk counts only while its file lists it, and a past pause must stay on record.
    return not isinstance(payload, ChunkMined | EmbedderChosen | PauseSet | SkipSet)


def _before(versions: Sequence[Event], operation: str) -> Entry | None:
    """The value that a key had before the operation first set it."""
    first = max(n for n, event in enumerate(versions) if event.header.operation == operation)
    if first + 1 == len(versions):
        return None
    _, header, payload = versions[first + 1]
    return Entry(payload, datetime.fromisoformat(header.happened_at)) if payload else None


def _would_orphan(payload: Payload, before: Entry) -> bool:
    return isinstance(payload, ConversationMined) and isinstance(before.payload, Retracted)
