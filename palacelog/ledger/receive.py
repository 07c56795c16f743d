"""Taking in events that another copy of the palace wrote, with their headers as they are."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from operator import add
from typing import NamedTuple

import msgspec

from palacelog.errors import SourceError
from palacelog.ledger.events import NO_PREVIOUS, Header, Payload, PurgeDone
from palacelog.ledger.queries import HEADER_COLUMNS, record_arrival
from palacelog.ledger.store import erase, insert_event, insert_key
from palacelog.ledger.verify import (
    MAX_COUNTER,
    InvalidEvent,
    check_header,
    checked_payload,
    is_purge,
    placeholder_fingerprint,
    purged_events,
)

# Events in one transaction. A judgement: larger ones commit less often, and block writers longer.
_BATCH_EVENTS = 2000

EventId = tuple[str, int]
"""An event's origin and sequence."""


class Record(NamedTuple):
    """An event as it is stored and as it travels."""

    number: int
    """Its number in the ledger that it comes from, by which errors name it."""
    header: Header
    hash: bytes
    state: str
    salt: bytes | None
    body: str | None

    @property
    def event_id(self) -> EventId:
        return self.header.origin, self.header.sequence


class Received(NamedTuple):
    new: int
    known: int
    erased: int
    """Payloads that were here, and that an arriving purge erased."""
    delivered: int
    """Payloads that had been withheld."""
    unknown_types: Counter[str]

    @classmethod
    def nothing(cls) -> "Received":
        return cls(0, 0, 0, 0, Counter())

    def plus(self, other: "Received") -> "Received":
        return Received._make(map(add, self, other))


class EventRefused(SourceError):
    def __init__(self, record: Record, problem: object) -> None:
        super().__init__(f"event {record.number}: {problem}")
        self.event_id = record.event_id


def records(
    connection: sqlite3.Connection, condition: str = "1", *parameters: object
) -> Iterator[Record]:
    for number, hash, state, salt, body, *fields in connection.execute(
        f"SELECT number, hash, state, salt, body, {HEADER_COLUMNS} "
        f"FROM events JOIN payloads USING (number) WHERE {condition} ORDER BY number",
        parameters,
    ):
        yield Record(number, Header(*fields), hash, state, salt, body)


def receive(connection: sqlite3.Connection, source: Callable[[], Iterable[Record]]) -> Received:
    """Append the events that the ledger lacks, or raise SourceError and append none.

    `source` is read twice: to verify all of it, and then to append it in short transactions of
    whole units. It may start anywhere up to each origin's head. After an erasure the caller
    still has to scrub the ledger and what was derived from it.
    """
    expected = check_events(connection, source())
    if not (expected.new or expected.delivered):
        return expected
    return _take(connection, source(), is_writing=True)


def accept(connection: sqlite3.Connection, arriving: Iterable[Record]) -> Received:
    """Verify and append a few whole units from a remote: all of them, or none.

    A payload whose purge has yet to arrive counts as withheld until it does.
    """
    taken = (
        record._replace(state="withheld") if record.state == "purged" else record
        for record in arriving
    )
    return _take(connection, taken, is_writing=True, is_arrival=True)


def check_events(connection: sqlite3.Connection, arriving: Iterable[Record]) -> Received:
    """Verify events against the ledger, and count them. Nothing is appended or erased."""
    return _take(connection, arriving, is_writing=False)


def store(connection: sqlite3.Connection, record: Record, payload: Payload | None) -> None:
    """Write a verified event that follows its origin's head."""
    header = record.header
    number = insert_event(connection, header, record.hash, record.state, record.salt, record.body)
    _store_key(connection, number, record, payload)
    # No instance id: this copy never appends again under an origin that has continued elsewhere.
    head = (header.origin, header.sequence, header.clock, record.hash)
    connection.execute("REPLACE INTO heads VALUES (?, ?, ?, ?, NULL)", head)


def _store_key(
    connection: sqlite3.Connection, number: object, record: Record, payload: Payload | None
) -> None:
    if key := payload.key if payload else _key_of_unknown(record):
        fingerprint = payload.fingerprint() if payload else placeholder_fingerprint(record.header)
        insert_key(connection, number, key, fingerprint)


def _take(
    connection: sqlite3.Connection,
    arriving: Iterable[Record],
    *,
    is_writing: bool,
    is_arrival: bool = False,
) -> Received:
    intake = _Intake(connection, is_writing=is_writing, is_arrival=is_arrival)
    with connection:
        intake.begin()
        for record in arriving:
            try:
                intake.take(record)
            except InvalidEvent as problem:
                raise EventRefused(record, problem) from None
        intake.finish()
    return Received(intake.new, intake.known, intake.erased, intake.delivered, intake.unknown_types)


class _Intake:
    """Checks arriving events one by one against their origins' chains, and stores the new ones.

    An event that is already here must be identical, and may fill in a withheld payload. A new one
    must follow its origin's head and may not interrupt another origin's unit. A purge erases what
    it lists, whether that came before it or comes after. A payload that arrives already erased
    must be listed by some purge before the transaction may commit.
    """

    def __init__(
        self, connection: sqlite3.Connection, *, is_writing: bool, is_arrival: bool
    ) -> None:
        self._is_arrival = is_arrival
        self._connection = connection
        self._is_writing = is_writing
        self.new = self.known = self.erased = self.delivered = 0
        self._committed = self._recorded_deliveries = 0
        self.unknown_types: Counter[str] = Counter()
        self._heads: dict[str, tuple[int, bytes]] = {}
        self._purged: set[EventId] = set()
        self._purges: set[EventId] = set()
        self._awaiting_purge: dict[EventId, int] = {}
        self._open_unit: Record | None = None

    def begin(self) -> None:
        self._connection.execute("BEGIN IMMEDIATE" if self._is_writing else "BEGIN")
        heads = self._connection.execute("SELECT origin, sequence, hash FROM heads")
        self._heads = {origin: (sequence, hash) for origin, sequence, hash in heads}
        self._purged = purged_events(self._connection)

    def take(self, record: Record) -> None:
        header, payload = record.header, _checked(record)
        sequence, hash = self._heads.get(header.origin, (0, NO_PREVIOUS))
        if header.sequence <= sequence:
            if self._stored("hash", record.event_id) != record.hash:
                raise InvalidEvent(
                    f"another event is already number {header.sequence} of origin {header.origin}"
                )
            self.known += 1
            if record.state == "present" and self._stored("state", record.event_id) == "withheld":
                self._deliver(record, payload)
            return
        if (header.sequence, header.previous_hash) != (sequence + 1, hash):
            raise InvalidEvent("it does not follow the previous event of its origin")
        if self._open_unit and self._open_unit.header.origin != header.origin:
            raise InvalidEvent(f"it interrupts the unit of event {self._open_unit.number}")
        self._heads[header.origin] = (header.sequence, record.hash)
        self._open_unit = None if header.closes else record
        self._add(record, payload)
        # A transaction never ends between a purged payload and the event that accounts for it.
        may_commit = header.closes and not self._awaiting_purge and not self._is_arrival
        if self._is_writing and may_commit and self.new - self._committed >= _BATCH_EVENTS:
            self._record_arrival()
            self._connection.commit()
            self._committed = self.new
            self.begin()

    def finish(self) -> None:
        if self._open_unit:
            raise EventRefused(self._open_unit, "the rest of its unit is missing")
        if self._awaiting_purge:
            number = min(self._awaiting_purge.values())
            raise SourceError(f"event {number}: its payload is erased, but no purge lists it")
        if self._is_writing:
            self._record_arrival()

    def _record_arrival(self) -> None:
        """Imported events count as told when they were first recorded, as restored ones do."""
        arrived = self.new if self._is_arrival else 0
        delivered, self._recorded_deliveries = (
            self.delivered - self._recorded_deliveries,
            self.delivered,
        )
        if arrived or delivered:
            (head,) = self._connection.execute("SELECT max(number) FROM events").fetchone()
            record_arrival(self._connection, head - arrived, head, delivered)

    def _deliver(self, record: Record, payload: Payload | None) -> None:
        self.delivered += 1
        if self._is_writing:
            number = self._stored("number", record.event_id)
            self._connection.execute(
                "UPDATE payloads SET state = 'present', salt = ?, body = ? WHERE number = ?",
                (record.salt, record.body, number),
            )
            _store_key(self._connection, number, record, payload)

    def _add(self, record: Record, payload: Payload | None) -> None:
        if is_purge(record.header):
            if record.event_id in self._purged or record.state != "present":
                raise InvalidEvent("a purge cannot itself be purged")
            self._purges.add(record.event_id)
        if record.event_id in self._purged:
            record, payload = record._replace(state="purged", salt=None, body=None), None
        elif record.state == "purged":
            self._awaiting_purge[record.event_id] = record.number
        elif payload is None and record.state == "present":
            self.unknown_types[record.header.type] += 1
        self.new += 1
        if self._is_writing:
            store(self._connection, record, payload)
        if isinstance(payload, PurgeDone):
            self._apply_purge(payload)

    def _apply_purge(self, purge: PurgeDone) -> None:
        for event_id in purge.events:
            if not 0 < event_id[1] < MAX_COUNTER:
                raise InvalidEvent("it lists an impossible event")
            if event_id in self._purges or self._stored("type", event_id) == PurgeDone.TYPE:
                raise InvalidEvent("a purge cannot itself be purged")
            self._awaiting_purge.pop(event_id, None)
            if self._stored("state", event_id) == "present":
                self.erased += 1
        self._purged.update(purge.events)
        if self._is_writing:
            erase(self._connection, purge.events)

    def _stored(self, column: str, event_id: EventId) -> object:
        row = self._connection.execute(
            f"SELECT {column} FROM events JOIN payloads USING (number) "
            "WHERE origin = ? AND sequence = ?",
            event_id,
        ).fetchone()
        return row[0] if row else None


def _checked(record: Record) -> Payload | None:
    check_header(record.header, record.hash)
    if record.state == "present":
        return checked_payload(record.header, record.salt, record.body)
    if record.state not in ("purged", "withheld") or (record.salt, record.body) != (None, None):
        raise InvalidEvent("its payload is neither present, purged nor withheld")
    return None


class _Identified(msgspec.Struct):
    id: str


def _key_of_unknown(record: Record) -> str | None:
    """The key that the format gives an event of any type, for the release that will know it."""
    if record.body is None:
        return None
    try:
        id = msgspec.json.decode(record.body, type=_Identified).id
    except (msgspec.DecodeError, RecursionError):
        return None  # It states no key.
    return f"{record.header.type.partition('.')[0]}:{id}"
