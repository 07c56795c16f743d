"""The one path by which anything enters the ledger."""

import os
import sqlite3
import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from palacelog.ledger import _read
from palacelog.ledger._drafts.basic import Draft, Entry
from palacelog.ledger._erasing import erase
from palacelog.ledger._events import FileMined, Payload, PurgeDone
from palacelog.ledger._header import NO_PREVIOUS, Header, hash_payload
from palacelog.ledger._privacy.filter import PrivacyFilter

Outcome = Literal["new", "changed", "unchanged"]
_D = TypeVar("_D", bound=Draft)
_INSERT_HEADER = (
    f"INSERT INTO events ({_read.HEADER_COLUMNS}, hash) VALUES ({'?, ' * len(Header._fields)}?)"
)


class Operation(NamedTuple):
    """One thing that a user did. Its events are listed together."""

    action: str
    id: str

    @classmethod
    def begin(cls, action: str) -> "Operation":
        return cls(action, os.urandom(8).hex())


class Receipt(NamedTuple):
    """What became of one draft."""

    outcomes: list[tuple[Payload, Outcome]]
    removed: Counter[str]
    """What the privacy filter took out, by kind."""
    replaced: list[Payload | None]
    """The version of a file that was live before."""

    @property
    def events(self) -> int:
        return sum(outcome != "unchanged" for _, outcome in self.outcomes)


class _Head(NamedTuple):
    origin: str
    sequence: int
    clock: int
    hash: bytes


def append(
    connection: sqlite3.Connection,
    privacy: PrivacyFilter,
    seat: str,
    operation: Operation,
    drafts: Sequence[Draft],
) -> list[Receipt]:
    """Filter the drafts and append what is new in them: all of it, durably, or nothing."""
    receipts = [Receipt([], Counter(), []) for _ in drafts]
    ready: list[Draft] = [
        cleaned(draft, privacy, receipt.removed)
        for draft, receipt in zip(drafts, receipts, strict=True)
    ]
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        start = head = _head(connection, seat)
        for draft, receipt in zip(ready, receipts, strict=True):
            unit = []
            for entry in draft.entries(partial(_read.live, connection)):
                outcome = _outcome(connection, entry)
                receipt.outcomes.append((entry.payload, outcome))
                if outcome == "changed" and isinstance(entry.payload, FileMined):
                    receipt.replaced.append(_read.live(connection, entry.payload.key))
                if outcome != "unchanged":
                    unit.append(entry)
            for position, entry in enumerate(unit, 1):
                head = _write(connection, head, operation, entry, closes=position == len(unit))
                if isinstance(entry.payload, PurgeDone):
                    erase(connection, entry.payload.events)
        if head != start:
            connection.execute("REPLACE INTO heads VALUES (?, ?, ?, ?, ?)", (*head, seat))
    return receipts


def would_append(
    connection: sqlite3.Connection, privacy: PrivacyFilter, draft: Draft
) -> list[Payload]:
    """What appending a draft now would add. It holds up no writer."""
    entries = cleaned(draft, privacy).entries(partial(_read.live, connection))
    return [entry.payload for entry in entries if _outcome(connection, entry) != "unchanged"]


def cleaned(draft: _D, privacy: PrivacyFilter, removed: Counter[str] | None = None) -> _D:
    """A draft as it may be written to a disk."""
    filtered: _D = _filtered(draft, privacy, Counter() if removed is None else removed)
    return filtered.prepared()


def _filtered(value: Any, privacy: PrivacyFilter, removed: Counter[str]) -> Any:
    """Return `value` with every string in it filtered, however deep."""
    if isinstance(value, str):
        return privacy.clean(value, removed)
    if isinstance(value, list | tuple):
        return tuple(_filtered(item, privacy, removed) for item in value)
    if isinstance(value, dict):
        return dict(_filtered(list(value.items()), privacy, removed))
    if not isinstance(value, Struct):
        return value
    document = value.DOCUMENT if isinstance(value, Draft) else None
    return type(value)(
        **{
            name: privacy.clean(field, removed, document=True)
            if name == document
            else _filtered(field, privacy, removed)
            for name, field in msgspec.structs.asdict(value).items()
        }
    )


def _head(connection: sqlite3.Connection, seat: str) -> _Head:
    """This seat's head, with the greatest clock of any origin, so that what is said now wins."""
    (clock,) = connection.execute("SELECT coalesce(max(clock), 0) FROM heads").fetchone()
    own = connection.execute("SELECT origin, sequence, hash FROM heads WHERE seat = ?", (seat,))
    origin, sequence, hash = own.fetchone() or (os.urandom(8).hex(), 0, NO_PREVIOUS)
    return _Head(origin, sequence, clock, hash)


def _outcome(connection: sqlite3.Connection, entry: Entry) -> Outcome:
    payload = entry.payload
    held = _read.fingerprints(connection, payload.key)
    if not held:
        return "new"
    if entry.is_forced:
        return "unchanged" if _read.live(connection, payload.key) == payload else "changed"
    fingerprint = payload.fingerprint()
    if fingerprint == held[0]:
        return "unchanged"
    _, header, live = _read.versions(connection, payload.key, 1)[0]
    if live is None:
        return "changed"
    # A stored fingerprint is of the version that was written; the live payload is upcast.
    repeated = live.fingerprint() == fingerprint
    stale = fingerprint in held and header.action != "undo" and payload.is_stale_beside(live)
    return "unchanged" if repeated or stale else "changed"


def _write(
    connection: sqlite3.Connection, head: _Head, operation: Operation, entry: Entry, *, closes: bool
) -> _Head:
    payload, now = entry.payload, datetime.now(UTC)
    salt, body = os.urandom(16), msgspec.json.encode(payload).decode()
    header = Header(
        type=payload.TYPE,
        version=payload.VERSION,
        origin=head.origin,
        sequence=head.sequence + 1,
        clock=max(head.clock + 1, time.time_ns() // 1000),
        happened_at=(entry.happened_at or now.astimezone()).isoformat(),
        recorded_at=now.isoformat(timespec="microseconds"),
        operation=operation.id,
        action=operation.action,
        closes=int(closes),
        payload_hash=hash_payload(salt, body),
        previous_hash=head.hash,
    )
    hash = header.hash()
    number = insert_event(connection, header, hash, "present", salt, body)
    insert_key(connection, number, payload.key, payload.fingerprint())
    return _Head(header.origin, header.sequence, header.clock, hash)


def insert_event(
    connection: sqlite3.Connection,
    header: Header,
    hash: bytes,
    state: str,
    salt: bytes | None,
    body: str | None,
) -> int | None:
    """Returns its number."""
    number = connection.execute(_INSERT_HEADER, (*header, hash)).lastrowid
    connection.execute("INSERT INTO payloads VALUES (?, ?, ?, ?)", (number, state, salt, body))
    return number


def insert_key(
    connection: sqlite3.Connection, number: object, key: str, fingerprint: bytes
) -> None:
    connection.execute("INSERT INTO keys VALUES (?, ?, ?)", (key, number, fingerprint))
