"""Queries on the ledger: live keys, ranges of events, arrivals and operations."""

import sqlite3
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

from palacelog.errors import LedgerError
from palacelog.ledger.events import Event, Header, Payload, decode_payload, hash_payload

HEADER_COLUMNS = ", ".join(Header._fields)

_EVENTS = (
    f"SELECT number, salt, body, {HEADER_COLUMNS} FROM events LEFT JOIN payloads USING (number)"
)
_LIVE_FIRST = "ORDER BY clock DESC, origin DESC, sequence DESC"

IS_OWN = (
    "number <= coalesce((SELECT after FROM arrivals WHERE through >= number AND through > after "
    "ORDER BY through LIMIT 1), number)"
)
"""The SQL condition for an event that did not come from a remote."""


class OperationSpan(NamedTuple):
    """One operation: its first and last event, and how many it has of each type."""

    id: str
    action: str
    origin: str
    recorded_at: str
    first: int
    last: int
    types: dict[str, int]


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


def record_arrival(
    connection: sqlite3.Connection, after: int, through: int, delivered: int
) -> None:
    """Record when events came from a remote. Their headers say only when they were written."""
    row = (after, through, as_recorded(datetime.now(UTC)), delivered)
    connection.execute("INSERT INTO arrivals VALUES (NULL, ?, ?, ?, ?)", row)


def last_delivery(connection: sqlite3.Connection) -> int:
    """Grows whenever withheld payloads are filled in. What was derived before lacks them."""
    query = "SELECT max(id) FROM arrivals WHERE delivered > 0"
    return connection.execute(query).fetchone()[0] or 0


def number_at(connection: sqlite3.Connection, moment: datetime) -> int:
    """The last event that had been recorded here, or had arrived, by `moment`."""
    query = (
        "SELECT max(coalesce((SELECT max(through) FROM arrivals WHERE arrived_at <= ?1), 0), "
        f"coalesce((SELECT number FROM events WHERE recorded_at <= ?1 AND {IS_OWN} "
        "ORDER BY number DESC LIMIT 1), 0))"
    )
    return int(connection.execute(query, (as_recorded(moment),)).fetchone()[0])


def as_recorded(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


def operations(
    connection: sqlite3.Connection,
    only: str | None = None,
    since: datetime | None = None,
    before: datetime | None = None,
) -> Iterator[OperationSpan]:
    """Every operation, the one that ended last first. `only` is how their actions begin."""
    seen = set()
    start, end = (moment and as_recorded(moment) for moment in (since, before))
    newest_first = (
        "SELECT operation, action, origin, recorded_at FROM events "
        "WHERE instr(action, ?) = 1 AND recorded_at >= ? AND recorded_at < ? ORDER BY number DESC"
    )
    for id, action, origin, recorded_at in connection.execute(
        newest_first, (only or "", start or "", end or "~")
    ):
        if id in seen:
            continue
        seen.add(id)
        groups = connection.execute(
            "SELECT type, count(*), min(number), max(number) FROM events "
            "WHERE operation = ? GROUP BY type",
            (id,),
        ).fetchall()
        yield OperationSpan(
            id,
            action,
            origin,
            recorded_at,
            first=min(group[2] for group in groups),
            last=max(group[3] for group in groups),
            types={group[0]: group[1] for group in groups},
        )


def events_by_day(connection: sqlite3.Connection, after: int) -> dict[str, int]:
    """How many events after this one were recorded on each local day."""
    query = (
        "SELECT date(minute, 'localtime'), sum(size) FROM (SELECT substr(recorded_at, 1, 16) "
        "AS minute, count(*) AS size FROM events WHERE number > ? GROUP BY 1) GROUP BY 1"
    )
    return dict(connection.execute(query, (after,)))
