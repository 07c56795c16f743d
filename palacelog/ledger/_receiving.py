"""Taking in events that another copy of the palace wrote, with their headers as they are."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import msgspec

from palacelog._errors import SourceError
from palacelog.ledger._erasing import erase
from palacelog.ledger._events import Payload, PurgeDone
from palacelog.ledger._header import NO_PREVIOUS, Header
from palacelog.ledger._read import HEADER_COLUMNS
from palacelog.ledger._verify import (
    Unsound,
    check_header,
    checked_payload,
    purged_events,
    stand_in_fingerprint,
)

_BATCH_EVENTS = 2000
_INSERT = f"INSERT INTO events ({HEADER_COLUMNS}, hash) VALUES ({'?, ' * len(Header._fields)}?)"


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
    def place(self) -> tuple[str, int]:
        return self.header.origin, self.header.sequence


class Received(NamedTuple):
    new: int
    known: int
    erased: int
    """Payloads that were here, and that an arriving purge erased."""
    unknown_types: Counter[str]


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
    return _take(connection, source(), is_writing=True) if rehearsed.new else rehearsed


def rehearse(connection: sqlite3.Connection, arriving: Iterable[Record]) -> Received:
    """Verify events against the ledger, and count them. Nothing is appended or erased."""
    return _take(connection, arriving, is_writing=False)


def store(connection: sqlite3.Connection, record: Record, payload: Payload | None) -> None:
    """Write a verified event that follows its origin's head."""
    header = record.header
    number = connection.execute(_INSERT, (*header, record.hash)).lastrowid
    connection.execute(
        "INSERT INTO payloads VALUES (?, ?, ?, ?)", (number, record.state, record.salt, record.body)
    )
    if key := payload.key if payload else _key_of_unknown(record):
        fingerprint = payload.fingerprint() if payload else stand_in_fingerprint(header)
        connection.execute("INSERT INTO keys VALUES (?, ?, ?)", (key, number, fingerprint))
    # Without a seat: an origin that has gone on elsewhere is never written under here again.
    head = (header.origin, header.sequence, header.clock, record.hash)
    connection.execute("REPLACE INTO heads VALUES (?, ?, ?, ?, NULL)", head)


def _take(
    connection: sqlite3.Connection, arriving: Iterable[Record], *, is_writing: bool
) -> Received:
    intake = _Intake(connection, is_writing=is_writing)
    with connection:
        intake.begin()
        for record in arriving:
            try:
                intake.take(record)
            except Unsound as problem:
                raise SourceError(f"event {record.number}: {problem}") from None
        intake.finish()
    return Received(intake.new, intake.known, intake.erased, intake.unknown_types)


class _Intake:
    def __init__(self, connection: sqlite3.Connection, *, is_writing: bool) -> None:
        self._connection = connection
        self._is_writing = is_writing
        self.new = self.known = self.erased = self._committed = 0
        self.unknown_types: Counter[str] = Counter()
        self._tips: dict[str, tuple[int, bytes]] = {}
        self._purged: set[tuple[str, int]] = set()
        self._purges: set[tuple[str, int]] = set()
        self._awaiting_purge: dict[tuple[str, int], int] = {}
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
            return
        if (header.sequence, header.previous_hash) != (sequence + 1, hash):
            raise Unsound("it does not follow the previous event of its origin")
        if self._open_unit and self._open_unit.header.origin != header.origin:
            raise Unsound(f"it interrupts the unit of event {self._open_unit.number}")
        self._tips[header.origin] = (header.sequence, record.hash)
        self._open_unit = None if header.closes else record
        self._add(record, payload)
        # A transaction never ends between a purged payload and the event that accounts for it.
        is_at_rest = header.closes and not self._awaiting_purge
        if self._is_writing and is_at_rest and self.new - self._committed >= _BATCH_EVENTS:
            self._connection.commit()
            self._committed = self.new
            self.begin()

    def finish(self) -> None:
        if self._open_unit:
            raise SourceError(f"event {self._open_unit.number}: the rest of its unit is missing")
        if self._awaiting_purge:
            number = min(self._awaiting_purge.values())
            raise SourceError(f"event {number}: its payload is erased, but no purge lists it")

    def _add(self, record: Record, payload: Payload | None) -> None:
        if record.header.type == PurgeDone.TYPE:
            if record.place in self._purged or record.state != "present":
                raise Unsound("a purge cannot itself be purged")
            self._purges.add(record.place)
        if record.place in self._purged:
            record, payload = record._replace(state="purged", salt=None, body=None), None
        elif record.state == "purged":
            self._awaiting_purge[record.place] = record.number
        elif payload is None:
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

    def _held(self, column: str, place: tuple[str, int]) -> object:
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
    if (record.state, record.salt, record.body) != ("purged", None, None):
        raise Unsound("its payload is neither present nor purged")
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
