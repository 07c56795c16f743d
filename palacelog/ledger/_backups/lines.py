"""Events as JSON Lines: one event a line, with everything that its hashes cover."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

from palacelog._errors import SourceError
from palacelog.ledger._backups.copies import last_event
from palacelog.ledger._header import Header
from palacelog.ledger._receiving import Record, records

_MOST_LINE_BYTES = 2**28
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_BLOBS = ("payload_hash", "previous_hash")


class _Line(Struct):
    number: int
    of: int
    """How many events the export holds, so that a file cut between two lines shows."""
    type: str
    version: int
    origin: str
    sequence: int
    clock: int
    happened_at: str
    recorded_at: str
    operation: str
    action: str
    closes: int
    payload_hash: str
    previous_hash: str
    hash: str
    state: str
    salt: str | None
    body: str | None


def write_lines(connection: sqlite3.Connection, file: BinaryIO) -> int:
    """Write one snapshot of the ledger, and return how many events it has."""
    connection.execute("BEGIN")
    with connection:
        total, _ = last_event(connection)
        for record in records(connection):
            fields = record.header._asdict()
            line = _Line(
                number=record.number,
                of=total,
                **fields | {name: fields[name].hex() for name in _BLOBS},
                hash=record.hash.hex(),
                state=record.state,
                salt=None if record.salt is None else record.salt.hex(),
                body=record.body,
            )
            file.write(msgspec.json.encode(line) + b"\n")
    return total


def read_lines(path: Path) -> Iterator[Record]:
    """The events are not verified here; only that the file holds all of them."""
    if not path.is_file():
        raise SourceError("it is not a file")
    decoder = msgspec.json.Decoder(_Line)
    count = total = 0
    with path.open("rb") as file:
        for position, data in enumerate(iter(lambda: file.readline(_MOST_LINE_BYTES), b""), 1):
            if not (data := data.removeprefix(_BYTE_ORDER_MARK).strip()):
                continue
            try:
                line = decoder.decode(data)
                record = _record(line)
            except (msgspec.DecodeError, ValueError, RecursionError) as error:
                raise SourceError(f"line {position} is not an exported event: {error}") from None
            count, total = count + 1, max(total, line.of)
            yield record
    if count != total:
        raise SourceError(f"it holds {count:,} events, but {total:,} were exported")


def _record(line: _Line) -> Record:
    fields = {name: getattr(line, name) for name in Header._fields}
    fields |= {name: bytes.fromhex(fields[name]) for name in _BLOBS}
    header = Header(**fields)
    salt = None if line.salt is None else bytes.fromhex(line.salt)
    return Record(line.number, header, bytes.fromhex(line.hash), line.state, salt, line.body)
