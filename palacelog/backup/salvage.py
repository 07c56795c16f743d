"""Copying into a new ledger every event of a damaged one that can still be read and verified.

Rows are read straight from the file's pages, since SQLite itself may refuse it. Each leaf page is
read by itself, so the file's header, its schema and the interior pages need not be whole. No row is
trusted until it matches a hash. The sizes and type codes below are those of
https://www.sqlite.org/fileformat2.html.
"""

import errno
import io
import math
import os
import sqlite3
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec

from palacelog.layout import private_file
from palacelog.ledger.copies import NewChain, last_event
from palacelog.ledger.events import NO_PREVIOUS, Header, PurgeDone, hash_payload
from palacelog.ledger.queries import HEADER_COLUMNS
from palacelog.ledger.receive import Record, store
from palacelog.ledger.store import erase
from palacelog.ledger.verify import InvalidEvent, check_header, checked_payload, purged_events
from palacelog.results import Loss

_DEFAULT_PAGE_BYTES = 4096
_FILE_HEADER_BYTES = 100
_LOG_HEADER_BYTES = 32
_FRAME_HEADER_BYTES = 24
_TABLE_LEAF = b"\x0d"
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_FLOAT = 7
_CONSTANTS = {0: None, 8: 0, 9: 1}
# Far above any real ledger's, so that garbage which parses as a row is cut short or dropped.
_MAX_COLUMNS = 64
_MAX_EVENTS = 2**40


def rows(path: Path) -> Iterator[tuple[int, list[Any]]]:
    """The row id and values of each readable row of any table. The files are only read."""
    with ExitStack() as stack:
        database, log = (
            stack.enter_context(file.open("rb")) if file.is_file() else io.BytesIO()
            for file in (path, Path(f"{path}-wal"))
        )
        pages = _Pages(database, log)
        for number in pages.numbers:
            yield from _rows_of(pages, number)


class _Pages:
    def __init__(self, database: BinaryIO, log: BinaryIO) -> None:
        self._database, self._log = database, log
        header = _read(database, 0, _FILE_HEADER_BYTES)
        stated = int.from_bytes(header[16:18]) if header.startswith(b"SQLite format 3") else 0
        stated = 65536 if stated == 1 else stated
        self.size = stated if stated >= 512 and stated.bit_count() == 1 else _DEFAULT_PAGE_BYTES
        self._frames = self._committed_frames()
        count = math.ceil(database.seek(0, io.SEEK_END) / self.size)
        self.numbers = sorted({*range(1, count + 1), *self._frames})

    def __getitem__(self, number: int) -> bytes:
        if number in self._frames:
            return _read(self._log, self._frames[number], self.size)
        return _read(self._database, (number - 1) * self.size, self.size) if number else b""

    def _committed_frames(self) -> dict[int, int]:
        """Where the write-ahead log has the newest version of each page."""
        # The first frame is always of the current round, and outlives a broken log header.
        salts = _read(self._log, _LOG_HEADER_BYTES + 8, 8), _read(self._log, 16, 8)
        committed: dict[int, int] = {}
        pending: dict[int, int] = {}
        end = self._log.seek(0, io.SEEK_END)
        for offset in range(_LOG_HEADER_BYTES, end, _FRAME_HEADER_BYTES + self.size):
            frame = _read(self._log, offset, _FRAME_HEADER_BYTES)
            if frame[8:16] in salts:
                pending[int.from_bytes(frame[:4])] = offset + _FRAME_HEADER_BYTES
                if int.from_bytes(frame[4:8]):
                    committed.update(pending)
                    pending.clear()
        return committed


def _read(file: BinaryIO, offset: int, count: int) -> bytes:
    try:
        file.seek(offset)
        return file.read(count)
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        return b""  # A bad sector. Its events are reported as lost.


def _rows_of(pages: _Pages, number: int) -> Iterator[tuple[int, list[Any]]]:
    page = pages[number]
    start = _FILE_HEADER_BYTES if number == 1 else 0
    if page[start : start + 1] != _TABLE_LEAF:
        return
    cells = min(int.from_bytes(page[start + 3 : start + 5]), pages.size // 2)
    for pointer in range(start + 8, start + 8 + 2 * cells, 2):
        try:
            yield _cell(pages, page, int.from_bytes(page[pointer : pointer + 2]))
        except (IndexError, ValueError, struct.error):
            continue  # A broken row. Its event is reported as lost.


def _cell(pages: _Pages, page: bytes, offset: int) -> tuple[int, list[Any]]:
    size, offset = _varint(page, offset)
    row_id, offset = _varint(page, offset)
    most, least = pages.size - 35, (pages.size - 12) * 32 // 255 - 23
    local = size if size <= most else least + (size - least) % (pages.size - 4)
    local = local if local <= most else least
    record = bytearray(page[offset : offset + local])
    following = page[offset + local : offset + local + 4]
    seen = set()
    while len(record) < size:
        overflow = pages[int.from_bytes(following)]
        if following in seen or len(overflow) <= 4:
            raise ValueError("the row's pages end early")
        seen.add(following)
        following = overflow[:4]
        record += overflow[4:]
    return row_id, _values(bytes(record[:size]))


def _values(record: bytes) -> list[Any]:
    end, offset = _varint(record, 0)
    start = end
    values: list[Any] = []
    while offset < end and len(values) < _MAX_COLUMNS:
        kind, offset = _varint(record, offset)
        size = _value_size(kind)
        data, start = record[start : start + size], start + size
        if kind in _CONSTANTS:
            values.append(_CONSTANTS[kind])
        elif kind in _INTEGER_BYTES:
            values.append(int.from_bytes(data, signed=True))
        elif kind >= 12:
            values.append(data.decode() if kind % 2 else data)
        else:
            values.append(struct.unpack(">d", data)[0])
    return values


def _value_size(kind: int) -> int:
    if kind >= 12:  # A blob or a text.
        return (kind - 12) // 2
    return 8 if kind == _FLOAT else _INTEGER_BYTES.get(kind, 0)


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    value = 0
    for position in range(offset, offset + 8):
        value = value << 7 | data[position] & 0x7F
        if data[position] < 0x80:
            return value, position + 1
    return value << 8 | data[offset + 8], offset + 9


class Salvaged(NamedTuple):
    events: int
    reappended: int
    lost: list[Loss]
    end_is_known: bool


def salvage(
    damaged: Path, connection: sqlite3.Connection, scratch: Path, *, at_least: int
) -> Salvaged:
    """`connection` is the new ledger, empty or filled from a backup.

    The damaged one is known to have had `at_least` events.
    """
    with closing(sqlite3.connect(private_file(scratch / "remains.db"))) as staging:
        found_rows = _FoundRows(staging)
        for number, values in rows(damaged):
            found_rows.add(number, values)
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            rebuilder = _LedgerRebuilder(connection, found_rows)
            for unit in _units(found_rows.records()):
                rebuilder.take(unit)
            return rebuilder.finish(at_least)


class _FoundRows:
    """The rows that were found, told apart by their shape."""

    def __init__(self, staging: sqlite3.Connection) -> None:
        self._staging = staging
        staging.executescript(
            f"CREATE TABLE headers (number, {HEADER_COLUMNS}, hash PRIMARY KEY);"
            "CREATE TABLE bodies (payload_hash PRIMARY KEY, salt, body);"
        )
        self.heads: dict[str, int] = {}
        self.seen: dict[str, int] = {}
        self.erased: set[int] = set()
        self._withheld: set[int] = set()
        self.last_payload = 0

    def add(self, number: int, values: list[Any]) -> None:
        if not 0 < number < _MAX_EVENTS:
            return
        match values:
            case [None, "purged", None, None]:
                self.erased.add(number)
                self.last_payload = max(self.last_payload, number)
            case [None, "withheld", None, None]:
                self._withheld.add(number)
                self.last_payload = max(self.last_payload, number)
            case [None, _, bytes(salt), str(body)]:
                row = (hash_payload(salt, body), salt, body)
                self._staging.execute("INSERT OR IGNORE INTO bodies VALUES (?, ?, ?)", row)
                self.last_payload = max(self.last_payload, number)
            case [str(origin), int(sequence), int(), bytes(), str() | None]:
                self.heads[origin] = max(self.heads.get(origin, 0), min(sequence, _MAX_EVENTS))
            case [None, *fields, bytes(hash)] if len(fields) == len(Header._fields):
                self._add_header(number, Header(*fields), hash)

    def records(self, condition: str = "1", *parameters: object) -> Iterator[Record]:
        """Each sound header in order. Its state is `present` only with a sound payload."""
        for number, hash, salt, body, *fields in self._staging.execute(
            f"SELECT number, hash, salt, body, {HEADER_COLUMNS} FROM headers "
            f"LEFT JOIN bodies USING (payload_hash) WHERE {condition} ORDER BY number",
            parameters,
        ):
            header = Header(*fields)
            try:
                checked_payload(header, salt, body)
            except InvalidEvent:
                state = "withheld" if number in self._withheld else "missing"
                yield Record(number, header, hash, state, None, None)
            else:
                yield Record(number, header, hash, "present", salt, body)

    def _add_header(self, number: int, header: Header, hash: bytes) -> None:
        try:
            check_header(header, hash)
        except InvalidEvent:
            return  # It is reported as lost.
        self.seen[header.origin] = max(self.seen.get(header.origin, 0), header.sequence)
        marks = "?, " * (len(header) + 1)
        self._staging.execute(
            f"INSERT OR IGNORE INTO headers VALUES ({marks}?)", (number, *header, hash)
        )


def _units(found: Iterator[Record]) -> Iterator[list[Record]]:
    unit: list[Record] = []
    for record in found:
        if unit and _owner(unit[-1]) != _owner(record):
            yield unit
            unit = []
        unit.append(record)
        if record.header.closes:
            yield unit
            unit = []
    if unit:
        yield unit


def _owner(record: Record) -> tuple[str, str]:
    return record.header.origin, record.header.operation


class _LedgerRebuilder:
    """Writes the recovered events into the new ledger, and lists the gaps between them.

    A unit (the events that one draft appended) that is whole and continues its origin's hash chain
    is stored unchanged. Otherwise its readable events are appended again under new headers.
    """

    def __init__(self, connection: sqlite3.Connection, found_rows: _FoundRows) -> None:
        self._connection = connection
        self._found_rows = found_rows
        self._new_chain = NewChain(connection)
        self._events = self._reappended = 0
        self._purged = purged_events(connection)
        for record in found_rows.records("type = ?", PurgeDone.TYPE):
            if record.state == "present":
                purge = checked_payload(record.header, record.salt, record.body)
                self._purged.update(purge.events if isinstance(purge, PurgeDone) else ())
        self._unexplained: list[Record] = []
        self._lost: list[Loss] = []
        self._lost_types: Counter[str] = Counter()
        self._reached = last_event(connection)[0]
        query = "SELECT recorded_at FROM events WHERE number = ?"
        last = connection.execute(query, (self._reached,)).fetchone()
        self._time: str | None = last[0] if last else None

    def take(self, unit: list[Record]) -> None:
        new = []
        for record in unit:
            if record.event_id in self._purged:
                record = record._replace(state="purged", salt=None, body=None)
            elif record.number in self._found_rows.erased and record.state == "missing":
                self._unexplained.append(record)
            if self._is_held(record):
                continue
            new.append(record)
            if record.state == "missing":
                self._lost_types[record.header.type] += 1
            else:
                self._reach(record.number, record.header.recorded_at)
        if new and self._follows(new):
            for record in new:
                self._store(record)
            self._events += len(new)
        elif present := [record for record in new if record.state == "present"]:
            self._new_chain.append_unit(present)
            self._events += len(present)
            self._reappended += len(present)

    def finish(self, at_least: int) -> Salvaged:
        heads, seen = self._found_rows.heads, self._found_rows.seen
        written = sum(
            max(heads.get(origin, 0), seen.get(origin, 0)) for origin in heads.keys() | seen
        )
        self._reach(max(written, at_least, self._found_rows.last_payload) + 1, None)
        if self._unexplained and any(map(_may_hold_purge, self._lost)):
            self._purge_again()
        return Salvaged(self._events, self._reappended, self._lost, end_is_known=bool(heads))

    def _is_held(self, record: Record) -> bool:
        query = "SELECT hash FROM events WHERE origin = ? AND sequence = ?"
        return bool(self._connection.execute(query, record.event_id).fetchone() == (record.hash,))

    def _follows(self, unit: Sequence[Record]) -> bool:
        """Whether the unit is whole and continues its origin's chain."""
        query = "SELECT sequence, hash FROM heads WHERE origin = ?"
        head = self._connection.execute(query, (unit[0].header.origin,)).fetchone()
        sequence, hash = head or (0, NO_PREVIOUS)
        for record in unit:
            link = (record.header.sequence, record.header.previous_hash)
            if link != (sequence + 1, hash) or record.state == "missing":
                return False
            sequence, hash = record.header.sequence, record.hash
        return bool(unit[-1].header.closes)

    def _store(self, record: Record) -> None:
        is_present = record.state == "present"
        payload = checked_payload(record.header, record.salt, record.body) if is_present else None
        store(self._connection, record, payload)
        if isinstance(payload, PurgeDone):
            erase(self._connection, payload.events)

    def _reach(self, number: int, time: str | None) -> None:
        """Whatever lies between the last recovered event and this one is lost."""
        if number > self._reached + 1:
            first, types = self._reached + 1, dict(self._lost_types)
            self._lost.append(
                Loss(first=first, last=number - 1, after=self._time, before=time, types=types)
            )
        self._lost_types.clear()
        self._reached, self._time = max(self._reached, number), time

    def _purge_again(self) -> None:
        """The event of a purge is lost. What it erased must not come back from the backup."""
        places = tuple(record.event_id for record in self._unexplained)
        body = msgspec.json.encode(PurgeDone(id=os.urandom(10).hex(), events=places)).decode()
        last = self._unexplained[-1]
        header = last.header._replace(
            type=PurgeDone.TYPE,
            version=PurgeDone.VERSION,
            operation=os.urandom(8).hex(),
            action="purge",
        )
        self._new_chain.append_unit([last._replace(header=header, state="present", body=body)])


def _may_hold_purge(loss: Loss) -> bool:
    return PurgeDone.TYPE in loss.types or sum(loss.types.values()) <= loss.last - loss.first
