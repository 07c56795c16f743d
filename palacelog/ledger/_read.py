"""Queries on the ledger that appending and replaying need."""

import sqlite3
from collections.abc import Sequence
from typing import Any

import msgspec

from palacelog._errors import LedgerError
from palacelog.ledger._events import Payload, decode_payload
from palacelog.ledger._header import Event, Header, hash_payload

HEADER_COLUMNS = ", ".join(Header._fields)

_EVENTS = (
    f"SELECT number, salt, body, {HEADER_COLUMNS} FROM events LEFT JOIN payloads USING (number)"
)
_LIVE_FIRST = "ORDER BY clock DESC, origin DESC, sequence DESC"


def fingerprints(connection: sqlite3.Connection, key: str) -> list[bytes]:
    """Every value that a key has held, the live one first."""
    query = f"SELECT fingerprint FROM keys JOIN events USING (number) WHERE key = ? {_LIVE_FIRST}"
    return [fingerprint for (fingerprint,) in connection.execute(query, (key,))]


def live(connection: sqlite3.Connection, key: str) -> Payload | None:
    return next((event.payload for event in versions(connection, key, 1)), None)


def versions(connection: sqlite3.Connection, key: str, limit: int = -1) -> list[Event]:
    """The events of a key, the live one first."""
    query = f"{_EVENTS} WHERE number IN (SELECT number FROM keys WHERE key = ?) {_LIVE_FIRST}"
    return [_event(row) for row in connection.execute(f"{query} LIMIT ?", (key, limit))]


def of_operation(connection: sqlite3.Connection, operation: str) -> list[Event]:
    query = f"{_EVENTS} WHERE operation = ? ORDER BY number"
    return [_event(row) for row in connection.execute(query, (operation,))]


def keys_under(connection: sqlite3.Connection, prefix: str) -> list[str]:
    query = "SELECT DISTINCT key FROM keys WHERE key >= ? AND key < ?"
    return [key for (key,) in connection.execute(query, (prefix, prefix + "\U0010ffff"))]


def between(connection: sqlite3.Connection, after: int, through: int) -> list[Event]:
    query = f"{_EVENTS} WHERE number > ? AND number <= ? ORDER BY number"
    return [_event(row) for row in connection.execute(query, (after, through))]


def numbered(connection: sqlite3.Connection, numbers: Sequence[int]) -> dict[int, Event]:
    query = f"{_EVENTS} WHERE number IN (SELECT value FROM json_each(?))"
    return {row[0]: _event(row) for row in connection.execute(query, (str(list(numbers)),))}


def _event(row: Sequence[Any]) -> Event:
    number, salt, body, *fields = row
    header = Header(*fields)
    if body is None:
        return Event(number, header, None)
    try:
        if hash_payload(salt, body) == header.payload_hash:
            return Event(number, header, decode_payload(header.type, header.version, body))
    except (msgspec.DecodeError, KeyError, TypeError, AttributeError) as error:
        raise LedgerError(f"event {number} is damaged; run `palacelog verify`") from error
    raise LedgerError(f"event {number} does not match its hash; run `palacelog verify`")
