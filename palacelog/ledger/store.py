"""An open ledger, and the one path by which anything enters it."""

import os
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from palacelog.disk import why_unwritable
from palacelog.errors import LedgerBusy, LedgerError, Unwritable
from palacelog.layout import Layout
from palacelog.ledger import queries
from palacelog.ledger.database import (
    BUSY_SECONDS,
    REVISIONS,
    ReadOnlyConnection,
    connect,
    explained,
    refuse_appends_if_damaged,
    revision_of,
)
from palacelog.ledger.drafts.base import Draft, Entry
from palacelog.ledger.events import (
    NO_PREVIOUS,
    SALT_BYTES,
    Event,
    FileMined,
    FileText,
    Header,
    Payload,
    PurgeDone,
    field_types,
    hash_payload,
)
from palacelog.ledger.kept_out import KeptOut
from palacelog.ledger.origin import instance_id
from palacelog.ledger.privacy.filter import PrivacyFilter
from palacelog.suspension import CHECK_SECONDS, refuse_if_suspended

Outcome = Literal["new", "changed", "unchanged"]

_D = TypeVar("_D", bound=Draft)
_P = TypeVar("_P", bound=Payload)

_INSERT_HEADER = (
    f"INSERT INTO events ({queries.HEADER_COLUMNS}, hash) VALUES ({'?, ' * len(Header._fields)}?)"
)
# A judgement: it balances the number of queries against memory and the time that the lock is held.
_SCAN_BATCH_EVENTS = 2000
_CHECKPOINT_RETRY_SECONDS = 0.05
_NOTHING_TO_FILTER = (None, "", False, (), True)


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
    kept_out: KeptOut,
    instance: str,
    operation: Operation,
    drafts: Sequence[Draft],
) -> list[Receipt]:
    """Filter the drafts and append what is new in them: all of it, durably, or nothing."""
    receipts = [Receipt([], Counter(), []) for _ in drafts]
    filtered: list[Draft] = [
        cleaned(draft, privacy, receipt.removed)
        for draft, receipt in zip(drafts, receipts, strict=True)
    ]
    kept_out.refresh()
    ready = _screened(filtered, kept_out, receipts)  # Its slow hashes hold up no writer.
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        if kept_out.refresh():  # A purge came in between.
            ready = _screened(filtered, kept_out, receipts)
        start = head = _head(connection, instance)
        for draft, receipt in zip(ready, receipts, strict=True):
            unit = []
            for entry in _entries(connection, draft):
                outcome = _outcome(connection, entry)
                receipt.outcomes.append((entry.payload, outcome))
                if outcome == "changed" and isinstance(entry.payload, FileMined):
                    receipt.replaced.append(queries.live(connection, entry.payload.key))
                if outcome != "unchanged":
                    unit.append(entry)
            for position, entry in enumerate(unit, 1):
                head = _write(connection, head, operation, entry, closes=position == len(unit))
                if isinstance(entry.payload, PurgeDone):
                    erase(connection, entry.payload.events)
        if head != start:
            connection.execute("REPLACE INTO heads VALUES (?, ?, ?, ?, ?)", (*head, instance))
    return receipts


def _screened(drafts: Sequence[Draft], kept_out: KeptOut, receipts: list[Receipt]) -> list[Draft]:
    for receipt in receipts:
        del receipt.removed["purged"]
    pairs = zip(drafts, receipts, strict=True)
    return [draft.screened(kept_out, receipt.removed) for draft, receipt in pairs]


def would_append(
    connection: sqlite3.Connection, privacy: PrivacyFilter, kept_out: KeptOut, draft: Draft
) -> list[Payload]:
    """What appending a draft now would add. It does not block writers."""
    kept_out.refresh()
    ready = cleaned(draft, privacy).screened(kept_out, Counter())
    entries = _entries(connection, ready)
    return [entry.payload for entry in entries if _outcome(connection, entry) != "unchanged"]


def _entries(connection: sqlite3.Connection, draft: Draft) -> Iterator[Entry]:
    for entry in draft.entries(partial(queries.live, connection)):
        payload = entry.payload.as_read()
        yield entry if payload is entry.payload else entry._replace(payload=payload)


def cleaned(draft: _D, privacy: PrivacyFilter, removed: Counter[str] | None = None) -> _D:
    """A draft as it may be written to a disk."""
    filtered: _D = _filtered(draft, privacy, Counter() if removed is None else removed, set())
    return filtered.prepared()


def _filtered(value: Any, privacy: PrivacyFilter, removed: Counter[str], clean: set[str]) -> Any:
    """Return `value` with every string in it filtered, however deep and whatever its type.

    Names and paths can hold secrets too, so a field's type only selects the rules for `FileText`.
    They recur in every message, so `clean` collects the strings that the filter left as they were.
    """
    if isinstance(value, str):
        if value not in clean:
            if (kept := privacy.clean(value, removed)) != value:
                return kept
            clean.add(value)
        return value
    if isinstance(value, list | tuple):
        return tuple([_filtered(item, privacy, removed, clean) for item in value])
    if isinstance(value, dict):
        return dict(_filtered(list(value.items()), privacy, removed, clean))
    if not isinstance(value, Struct):
        return value
    changed = {}
    for name, kind in field_types(type(value)).items():
        if (field := getattr(value, name)) in _NOTHING_TO_FILTER:
            continue
        if kind is FileText:
            changed[name] = privacy.clean(field, removed, document=True)
        elif (kept := _filtered(field, privacy, removed, clean)) is not field:
            changed[name] = kept
    return msgspec.structs.replace(value, **changed) if changed else value


def _head(connection: sqlite3.Connection, instance: str) -> _Head:
    """The head of this copy's origin, with the greatest clock of all, so that new events win."""
    (clock,) = connection.execute("SELECT coalesce(max(clock), 0) FROM heads").fetchone()
    own = connection.execute("SELECT origin, sequence, hash FROM heads WHERE seat = ?", (instance,))
    origin, sequence, hash = own.fetchone() or (os.urandom(8).hex(), 0, NO_PREVIOUS)
    return _Head(origin, sequence, clock, hash)


def _outcome(connection: sqlite3.Connection, entry: Entry) -> Outcome:
    """Whether an entry says anything new about its key, which is what makes appends idempotent.

    It is compared with the live value only, so a key may go from A to B and back to A. The
    exception is an earlier value that its type calls stale beside the live one, such as a message
    from an older export: that is not appended again, unless the live value came from an undo.
    """
    payload = entry.payload
    held = queries.fingerprints(connection, payload.key)
    if not held:
        return "new"
    if entry.is_forced:
        return "unchanged" if queries.live(connection, payload.key) == payload else "changed"
    fingerprint = payload.fingerprint()
    if fingerprint == held[0]:
        return "unchanged"
    _, header, live = queries.versions(connection, payload.key, 1)[0]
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
    salt, body = os.urandom(SALT_BYTES), msgspec.json.encode(payload).decode()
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
    """Store an event's header and payload, and return its number."""
    number = connection.execute(_INSERT_HEADER, (*header, hash)).lastrowid
    connection.execute("INSERT INTO payloads VALUES (?, ?, ?, ?)", (number, state, salt, body))
    return number


def insert_key(
    connection: sqlite3.Connection, number: object, key: str, fingerprint: bytes
) -> None:
    connection.execute("INSERT INTO keys VALUES (?, ?, ?)", (key, number, fingerprint))


def erase(connection: sqlite3.Connection, events: Iterable[tuple[str, int]]) -> None:
    """Erase the payloads of events, given by origin and sequence.

    It runs in the transaction of their PurgeDone. The headers stay, so the chain still verifies.
    """
    find = "SELECT number FROM events WHERE origin = ? AND sequence = ?"
    numbers = str([row[0] for event in events for row in connection.execute(find, event)])
    listed = "number IN (SELECT value FROM json_each(?))"
    erased = "state = 'purged', salt = NULL, body = NULL"
    connection.execute(f"UPDATE payloads SET {erased} WHERE {listed}", (numbers,))
    connection.execute(f"DELETE FROM keys WHERE {listed}", (numbers,))  # Keys hash the text.


def last_purge(connection: sqlite3.Connection) -> int:
    """The number of the latest PurgeDone, or 0. What was derived before it may hold erased text."""
    query = "SELECT max(number) FROM keys WHERE key BETWEEN ? AND ?"
    return (
        connection.execute(query, (PurgeDone.key_of(""), PurgeDone.key_of("~"))).fetchone()[0] or 0
    )


def scrub(connection: sqlite3.Connection) -> None:
    """Leave no earlier state of a database in its file or its write-ahead log."""
    connection.execute("VACUUM")
    deadline = time.monotonic() + BUSY_SECONDS
    while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        if time.monotonic() > deadline:
            raise LedgerError(
                "another process keeps reading; run `palacelog maintain` when it is done"
            )
        time.sleep(_CHECKPOINT_RETRY_SECONDS)


class Ledger:
    """An open ledger. Threads may share one, and many processes may each open their own."""

    def __init__(
        self, layout: Layout, allowlist: Iterable[str] = (), timeout: float = BUSY_SECONDS
    ) -> None:
        self.layout = layout
        self.timeout = timeout
        self._privacy = PrivacyFilter(allowlist)
        self._was_unwritable = False
        self._open()
        self._lock = threading.RLock()
        self._users = 0
        self._recording = threading.local()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        with self._lock, explained(self.layout.ledger):
            if isinstance(self._connection, ReadOnlyConnection) and self._connection.is_stale():
                self._reopen()
            self._users += 1
            try:
                yield self._connection
            finally:
                self._users -= 1

    def append(
        self, operation: Operation, drafts: Sequence[Draft], timeout: float = BUSY_SECONDS
    ) -> list[Receipt]:
        """Wait for the write lock as long as `timeout` and the ledger's own allow."""
        timeout = min(timeout, self.timeout)
        deadline = time.monotonic() + timeout
        while True:
            try:
                receipts = self._try_append(operation, drafts, min(timeout, CHECK_SECONDS))
            except LedgerBusy:
                if time.monotonic() >= deadline:
                    raise
                self._wait_for_write_lock(deadline)
            else:
                recorded = getattr(self._recording, "operations", None)
                if recorded is not None and any(receipt.events for receipt in receipts):
                    recorded.append(operation)
                return receipts

    @contextmanager
    def recording(self) -> Iterator[list[Operation]]:
        """A list that gains the operation of each append by which this thread adds events."""
        self._recording.operations = []
        try:
            yield self._recording.operations
        finally:
            del self._recording.operations

    def _try_append(
        self, operation: Operation, drafts: Sequence[Draft], seconds: float
    ) -> list[Receipt]:
        with self._lock:
            if self._was_unwritable and not why_unwritable(self.layout.ledger):
                self._reopen()
            try:
                with (
                    self.connection() as connection,
                    _busy_timeout(connection, seconds, self.timeout),
                ):
                    instance = instance_id(self.layout)
                    return append(
                        connection, self._privacy, self._kept_out, instance, operation, drafts
                    )
            except Unwritable:
                self._was_unwritable = True
                raise

    def _wait_for_write_lock(self, deadline: float) -> None:
        """Wait on another connection, so that the threads which share this one can still read."""
        path = self.layout.ledger
        while True:
            seconds = max(0, min(CHECK_SECONDS, deadline - time.monotonic()))
            try:
                with explained(path), closing(connect(path, seconds)) as connection:
                    connection.execute("BEGIN IMMEDIATE")
            except LedgerBusy:
                if seconds < CHECK_SECONDS:
                    raise
                refuse_if_suspended(self.layout)
            else:
                return

    def _open(self) -> None:
        self._connection = open_ledger(self.layout, self.timeout)
        self._kept_out = KeptOut(self._connection)
        self._was_unwritable = isinstance(self._connection, ReadOnlyConnection)

    def _reopen(self) -> None:
        """A connection that was opened read-only stays so, even when the disk has room again."""
        if not self._users:
            self._connection.close()
            self._open()

    def screened(self, draft: _D) -> _D:
        """A draft without purged words, for the spool. It does not wait for writers."""
        with self.connection():
            self._kept_out.refresh()
            return draft.screened(self._kept_out, Counter())

    def would_append(self, draft: Draft) -> list[Payload]:
        with self.connection() as connection:
            return would_append(connection, self._privacy, self._kept_out, draft)

    def filtered(self, text: str) -> str:
        """A message's text as it would be stored."""
        return self._privacy.clean(text, Counter())

    def head(self) -> int:
        """The number of the last event, or 0."""
        return int(self._scalar("SELECT max(number) FROM events") or 0)

    def hash_at(self, number: int) -> str:
        """Identifies an event, so that a projection can tell whether it follows this ledger."""
        return str(self._scalar("SELECT hex(hash) FROM events WHERE number = ?", number) or "")

    def number_at(self, moment: datetime) -> int:
        """The last event that this palace had been told by `moment`, or 0."""
        with self.connection() as connection:
            return queries.number_at(connection, moment)

    def units(self, after: int, *, about: int) -> list[list[Event]]:
        """The whole units that follow event `after`, until they hold `about` events."""
        query = "SELECT number FROM events WHERE number >= ? AND closes ORDER BY number LIMIT 1"
        head = self.head()
        through = self._scalar(query, min(after + about, head)) or head
        units: list[list[Event]] = [[]]
        for event in self.events(after, through):
            units[-1].append(event)
            if event.header.closes:
                units.append([])
        return [unit for unit in units if unit]

    def events(self, after: int, through: int) -> list[Event]:
        with self.connection() as connection:
            return queries.between(connection, after, through)

    def types_after(self, number: int) -> set[str]:
        with self.connection() as connection:
            query = "SELECT DISTINCT type FROM events WHERE number > ?"
            return {type for (type,) in connection.execute(query, (number,))}

    def numbered(self, numbers: Sequence[int]) -> dict[int, Event]:
        with self.connection() as connection:
            return queries.numbered(connection, numbers)

    def live(self, kind: type[_P], id: str) -> _P | None:
        payload = self.value(kind.key_of(id))
        return payload if isinstance(payload, kind) else None

    def value(self, key: str) -> Payload | None:
        with self.connection() as connection:
            return queries.live(connection, key)

    def versions(self, key: str) -> list[Event]:
        """The events of a key, the live one first."""
        with self.connection() as connection:
            return queries.versions(connection, key)

    def scan(self, after: int = 0) -> Iterator[Event]:
        for start in range(after, self.head(), _SCAN_BATCH_EVENTS):
            yield from self.events(start, start + _SCAN_BATCH_EVENTS)

    def last_purge(self) -> int:
        with self.connection() as connection:
            return last_purge(connection)

    def last_delivery(self) -> int:
        with self.connection() as connection:
            return queries.last_delivery(connection)

    def is_own(self, number: int) -> bool:
        """Whether an event was written here, and did not come from a remote."""
        return bool(
            self._scalar(f"SELECT 1 FROM events WHERE number = ? AND {queries.IS_OWN}", number)
        )

    def event_counts(self) -> dict[str, int]:
        """How many events of each origin it holds."""
        with self.connection() as connection:
            return dict(connection.execute("SELECT origin, sequence FROM heads"))

    def all_live(self, kind: type[_P]) -> list[_P]:
        with self.connection() as connection:
            events = queries.live_under(connection, kind.key_of(""))
        return [payload for _, _, payload in events if isinstance(payload, kind)]

    def live_mentioning(self, kind: type[Payload], text: str) -> list[Event]:
        """The live events of the keys of one kind that have had this text in their JSON."""
        with self.connection() as connection:
            keys = queries.keys_mentioning(connection, kind.key_of(""), text)
            return [event for key in keys for event in queries.versions(connection, key, 1)]

    def _scalar(self, query: str, *parameters: object) -> Any:
        with self.connection() as connection:
            row = connection.execute(query, parameters).fetchone()
        return row[0] if row else None


@contextmanager
def _busy_timeout(connection: sqlite3.Connection, seconds: float, usual: float) -> Iterator[None]:
    connection.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {int(usual * 1000)}")


def open_ledger(layout: Layout, timeout: float = BUSY_SECONDS) -> sqlite3.Connection:
    """Connect to the ledger, creating or migrating it first when need be."""
    with explained(layout.ledger):
        if layout.ledger.exists():
            connection = connect(layout.ledger, timeout)
            try:
                if revision_of(connection, layout.ledger) == REVISIONS[-1]:
                    refuse_appends_if_damaged(connection, layout)
                    return connection
            except BaseException:
                connection.close()
                raise
            connection.close()
        from palacelog.ledger.upgrade import upgrade  # Loads Alembic.

        upgrade(layout)
        connection = connect(layout.ledger, timeout)
        refuse_appends_if_damaged(connection, layout)
        return connection
