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
    Unsound,
    check_header,
    checked_payload,
    is_purge,
    purged_events,
    stand_in_fingerprint,
)

_BATCH_EVENTS = 2000

Place = tuple[str, int]
"""An event's origin and sequence."""


class Record(NamedTuple):
    """An event as it is stored and as it travels."""

    number: int
    """Its place in the ledger that it comes from, by which errors name it."""
    header: Header
    hash: bytes
    state: str
    salt: bytes | None
    body: str | None

    @property
    def place(self) -> Place:
        return self.header.origin, self.header.sequence


class Received(NamedTuple):
    new: int
    known: int
    erased: int
    """Payloads that were here, and that an arriving purge erased."""
    delivered: int
    """Payloads that had been withheld."""
    unknown_types: Counter[str]

    def plus(self, other: "Received") -> "Received":
        return Received._make(map(add, self, other))


class Refused(SourceError):
    def __init__(self, record: Record, problem: object) -> None:
        super().__init__(f"event {record.number}: {problem}")
        self.place = record.place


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
    rehearsed = rehearse(connection, source())
    return (
        _take(connection, source(), is_writing=True)
        if rehearsed.new or rehearsed.delivered
        else rehearsed
    )


def accept(connection: sqlite3.Connection, arriving: Iterable[Record]) -> Received:
    """Verify and append a few whole units from a remote: all of them, or none.

    A payload whose purge has yet to arrive counts as withheld until it does.
    """
    taken = (one._replace(state="withheld") if one.state == "purged" else one for one in arriving)
    return _take(connection, taken, is_writing=True, is_arrival=True)


def rehearse(connection: sqlite3.Connection, arriving: Iterable[Record]) -> Received:
    """Verify events against the ledger, and count them. Nothing is appended or erased."""
    return _take(connection, arriving, is_writing=False)


def store(connection: sqlite3.Connection, record: Record, payload: Payload | None) -> None:
    """Write a verified event that follows its origin's head."""
    header = record.header
    number = insert_event(connection, header, record.hash, record.state, record.salt, record.body)
    _store_key(connection, number, record, payload)
    # Without a seat: an origin that has gone on elsewhere is never written under here again.
    head = (header.origin, header.sequence, header.clock, record.hash)
    connection.execute("REPLACE INTO heads VALUES (?, ?, ?, ?, NULL)", head)


def _store_key(
    connection: sqlite3.Connection, number: object, record: Record, payload: Payload | None
) -> None:
    if key := payload.key if payload else _key_of_unknown(record):
        fingerprint = payload.fingerprint() if payload else stand_in_fingerprint(record.header)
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
            except Unsound as problem:
                raise Refused(record, problem) from None
        intake.finish()
    return Received(intake.new, intake.known, intake.erased, intake.delivered, intake.unknown_types)


class _Intake:
    def __init__(
        self, connection: sqlite3.Connection, *, is_writing: bool, is_arrival: bool
    ) -> None:
        self._is_arrival = is_arrival
        self._connection = connection
        self._is_writing = is_writing
        self.new = self.known = self.erased = self.delivered = 0
        self._committed = self._noted_deliveries = 0
        self.unknown_types: Counter[str] = Counter()
        self._tips: dict[str, tuple[int, bytes]] = {}
        self._purged: set[Place] = set()
        self._purges: set[Place] = set()
        self._awaiting_purge: dict[Place, int] = {}
        self._open_unit: Record | None = None

    def begin(self) -> None:
        self._connection.execute("BEGIN IMMEDIATE" if self._is_writing else "BEGIN")
        heads = self._connection.execute("SELECT origin, sequence, hash FROM heads")
        self._tips = {origin: (sequence, hash) for origin, sequence, hash in heads}
        self._purged = purged_events(self._connection)

    def take(self, record: Record) -> None:
        header, payload = record.header, _checked(record)
        sequence, hash = self._tips.get(header.origin, (0, NO_PREVIOUS))
        if header.sequence <= sequence:
            if self._held("hash", record.place) != record.hash:
                raise Unsound(
                    f"another event is already number {header.sequence} of origin {header.origin}"
                )
            self.known += 1
            if record.state == "present" and self._held("state", record.place) == "withheld":
                self._deliver(record, payload)
            return
        if (header.sequence, header.previous_hash) != (sequence + 1, hash):
            raise Unsound("it does not follow the previous event of its origin")
        if self._open_unit and self._open_unit.header.origin != header.origin:
            raise Unsound(f"it interrupts the unit of event {self._open_unit.number}")
        self._tips[header.origin] = (header.sequence, record.hash)
        self._open_unit = None if header.closes else record
        self._add(record, payload)
        # A transaction never ends between a purged payload and the event that accounts for it.
        is_at_rest = header.closes and not self._awaiting_purge and not self._is_arrival
        if self._is_writing and is_at_rest and self.new - self._committed >= _BATCH_EVENTS:
            self._note_arrival()
            self._connection.commit()
            self._committed = self.new
            self.begin()

    def finish(self) -> None:
        if self._open_unit:
            raise Refused(self._open_unit, "the rest of its unit is missing")
        if self._awaiting_purge:
            number = min(self._awaiting_purge.values())
            raise SourceError(f"event {number}: its payload is erased, but no purge lists it")
        if self._is_writing:
            self._note_arrival()

    def _note_arrival(self) -> None:
        """Imported events count as told when they were first recorded, as restored ones do."""
        arrived = self.new if self._is_arrival else 0
        delivered, self._noted_deliveries = self.delivered - self._noted_deliveries, self.delivered
        if arrived or delivered:
            (head,) = self._connection.execute("SELECT max(number) FROM events").fetchone()
            record_arrival(self._connection, head - arrived, head, delivered)

    def _deliver(self, record: Record, payload: Payload | None) -> None:
        self.delivered += 1
        if self._is_writing:
            number = self._held("number", record.place)
            self._connection.execute(
                "UPDATE payloads SET state = 'present', salt = ?, body = ? WHERE number = ?",
                (record.salt, record.body, number),
            )
            _store_key(self._connection, number, record, payload)

    def _add(self, record: Record, payload: Payload | None) -> None:
        if is_purge(record.header):
            if record.place in self._purged or record.state != "present":
                raise Unsound("a purge cannot itself be purged")
            self._purges.add(record.place)
        if record.place in self._purged:
            record, payload = record._replace(state="purged", salt=None, body=None), None
        elif record.state == "purged":
            self._awaiting_purge[record.place] = record.number
        elif payload is None and record.state == "present":
            self.unknown_types[record.header.type] += 1
        self.new += 1
        if self._is_writing:
            store(self._connection, record, payload)
        if isinstance(payload, PurgeDone):
            self._obey(payload)

    def _obey(self, purge: PurgeDone) -> None:
        for place in purge.events:
            if not 0 < place[1] < 2**62:
                raise Unsound("it lists an impossible event")
            if place in self._purges or self._held("type", place) == PurgeDone.TYPE:
                raise Unsound("a purge cannot itself be purged")
            self._awaiting_purge.pop(place, None)
            self.erased += self._held("state", place) == "present"
        self._purged.update(purge.events)
        if self._is_writing:
            erase(self._connection, purge.events)

    def _held(self, column: str, place: Place) -> object:
        row = self._connection.execute(
            f"SELECT {column} FROM events JOIN payloads USING (number) "
            "WHERE origin = ? AND sequence = ?",
            place,
        ).fetchone()
        return row[0] if row else None


def _checked(record: Record) -> Payload | None:
    check_header(record.header, record.hash)
    if record.state == "present":
        return checked_payload(record.header, record.salt, record.body)
    if record.state not in ("purged", "withheld") or (record.salt, record.body) != (None, None):
        raise Unsound("its payload is neither present, purged nor withheld")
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
