"""Queries on the ledger: live keys, ranges of events, arrivals and operations."""

import sqlite3
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any, NamedTuple

import msgspec

from palacelog.errors import LedgerError
from palacelog.ledger.events import Event, Header, Payload, decode_payload, hash_payload

HEADER_COLUMNS = ", ".join(Header._fields)

_EVENTS = (
    f"SELECT number, salt, body, {HEADER_COLUMNS} FROM events LEFT JOIN payloads USING (number)"
)
_LIVE_FIRST = "ORDER BY clock DESC, origin DESC, sequence DESC"

# Judged: how many events on either side of a time are read to tell a wrong clock from a right one,
# and by how many times the events that are dated before a whole ledger must outnumber it.
_NEIGHBOURS = 5000
_OVERWHELMING = 10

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
    # A mine mostly asks for keys that are new, and this query has nothing to sort.
    if not connection.execute("SELECT 1 FROM keys WHERE key = ? LIMIT 1", (key,)).fetchone():
        return None
    return next((event.payload for event in versions(connection, key, 1)), None)


def versions(connection: sqlite3.Connection, key: str, limit: int = -1) -> list[Event]:
    """The events of a key, the live one first."""
    query = f"{_EVENTS} WHERE number IN (SELECT number FROM keys WHERE key = ?) {_LIVE_FIRST}"
    return [_event(row) for row in connection.execute(f"{query} LIMIT ?", (key, limit))]


def of_operation(connection: sqlite3.Connection, operation: str, after: int = 0) -> list[Event]:
    query = f"{_EVENTS} WHERE operation = ? AND number > ? ORDER BY number"
    return [_event(row) for row in connection.execute(query, (operation, after))]


def actions_after(connection: sqlite3.Connection, number: int) -> set[str]:
    query = "SELECT DISTINCT action FROM events WHERE number > ?"
    return {action for (action,) in connection.execute(query, (number,))}


def live_at(connection: sqlite3.Connection, key: str, number: int) -> Payload | None:
    """The value that a key had after this event."""
    held = "SELECT number FROM keys WHERE key = ? AND number <= ?"
    query = f"{_EVENTS} WHERE number IN ({held}) {_LIVE_FIRST} LIMIT 1"
    return next((_event(row).payload for row in connection.execute(query, (key, number))), None)


def keys_under(connection: sqlite3.Connection, prefix: str, after: int = 0) -> list[str]:
    query = "SELECT DISTINCT key FROM keys WHERE key >= ? AND key < ? AND number > ?"
    return [key for (key,) in connection.execute(query, (prefix, prefix + "\U0010ffff", after))]


def live_under(connection: sqlite3.Connection, prefix: str) -> list[Event]:
    """The live event of each key under a prefix, in the order of the keys."""
    held = f"SELECT number FROM keys JOIN events USING (number) WHERE key = name {_LIVE_FIRST}"
    names = "SELECT DISTINCT key AS name FROM keys WHERE key >= ? AND key < ?"
    query = f"{_EVENTS} JOIN ({names}) ON number = ({held} LIMIT 1) ORDER BY name"
    return [_event(row) for row in connection.execute(query, (prefix, prefix + "\U0010ffff"))]


def keys_mentioning(connection: sqlite3.Connection, prefix: str, text: str) -> list[str]:
    """Those of the keys under a prefix that have had a value with this text in its JSON."""
    query = (
        "SELECT DISTINCT key FROM keys JOIN payloads USING (number) "
        "WHERE key >= ? AND key < ? AND instr(body, ?)"
    )
    return [key for (key,) in connection.execute(query, (prefix, prefix + "\U0010ffff", text))]


def between(connection: sqlite3.Connection, after: int, through: int) -> list[Event]:
    query = f"{_EVENTS} WHERE number > ? AND number <= ? ORDER BY number"
    return [_event(row) for row in connection.execute(query, (after, through))]


def numbered(connection: sqlite3.Connection, numbers: Sequence[int]) -> dict[int, Event]:
    query = f"{_EVENTS} WHERE number IN (SELECT value FROM json_each(?))"
    return {row[0]: _event(row) for row in connection.execute(query, (str(list(numbers)),))}


def _event(row: Sequence[Any]) -> Event:
    number, salt, body = row[:3]
    header = Header._make(row[3:])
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
    """The last event that had been recorded here, or had arrived, by `moment`.

    An event that a wrong clock dated counts as told with the next one that is believed, or now.
    """
    at, now = as_recorded(moment), as_recorded(datetime.now(UTC))
    # Only the neighbourhood of the answer is read: from some way before the last of the events
    # that are dated early enough, to some way after it.
    early = connection.execute(
        f"SELECT min(number), max(number) FROM (SELECT number FROM events WHERE recorded_at <= ? "
        f"AND closes AND {IS_OWN} ORDER BY number DESC LIMIT {_NEIGHBOURS})",
        (at,),
    ).fetchone()
    steps = connection.execute(
        "SELECT number, recorded_at, operation FROM events WHERE number BETWEEN ? AND ? "
        f"AND closes AND {IS_OWN} "
        "UNION ALL SELECT through, arrived_at, id FROM arrivals ORDER BY 1, 2",
        ((early[0] or 0) - _NEIGHBOURS, (early[1] or 0) + _NEIGHBOURS),
    )
    dated = [_Step(*step) for step in steps if step[1] <= max(at, now)]
    believed = takewhile(lambda step: step.time <= at, dated if at >= now else _believed(dated))
    return max((step.number for step in believed), default=0)


class _Step(NamedTuple):
    number: int
    time: str
    operation: str | int


def _believed(steps: Sequence[_Step]) -> list[_Step]:
    """The steps whose times are in order, without those of a wrong clock.

    Where time runs backward, either the steps before were dated too late or the steps after too
    early. The side with fewer operations is taken to be wrong, and the later one in a tie. Steps
    that are dated before the whole ledger need a far greater majority, since that is what a clock
    looks like that lost its battery.
    """
    kept: list[_Step] = []
    position = 0
    while position < len(steps):
        step = steps[position]
        if kept and step.time < kept[-1].time:
            latest = kept[-1].time
            rest = (steps[index] for index in range(position, len(steps)))
            behind = list(takewhile(lambda other: other.time < latest, rest))  # noqa: B023
            fitting = bisect_right(kept, step.time, key=lambda other: other.time)
            majority = 1 if fitting else _OVERWHELMING
            if _votes(behind) <= majority * _votes(kept[fitting:]):
                position += len(behind)
                continue
            del kept[fitting:]
        kept.append(step)
        position += 1
    return kept


def _votes(steps: Sequence[_Step]) -> int:
    """An operation counts once for each minute in which it wrote."""
    return len({(step.operation, step.time[:16]) for step in steps})


def as_recorded(moment: datetime) -> str:
    """A time that is off the calendar in UTC becomes the calendar's end."""
    first, last = (edge.replace(tzinfo=UTC) for edge in (datetime.min, datetime.max))  # noqa: DTZ901
    return max(first, min(moment, last)).astimezone(UTC).isoformat(timespec="microseconds")


def operations(
    connection: sqlite3.Connection,
    only: str | None = None,
    since: datetime | None = None,
    before: datetime | None = None,
    before_event: int | None = None,
) -> Iterator[OperationSpan]:
    """Every operation, the one that ended last first. `only` is how their actions begin.

    Those that go on to `before_event` or later are left out, so that no two pages share one.
    """
    seen = set()
    start, end = (moment and as_recorded(moment) for moment in (since, before))
    bound = 2**63 - 1 if before_event is None else before_event
    newest_first = (
        "SELECT operation, recorded_at FROM events WHERE instr(action, ?) = 1 "
        "AND recorded_at >= ? AND recorded_at < ? AND number < ? ORDER BY number DESC"
    )
    for id, recorded_at in connection.execute(
        newest_first, (only or "", start or "", end or "~", bound)
    ):
        if id not in seen:
            seen.add(id)
            if (span := operation(connection, id)).last < bound:
                yield span._replace(recorded_at=recorded_at)


def operation(connection: sqlite3.Connection, id: str) -> OperationSpan:
    groups = connection.execute(
        "SELECT type, count(*), min(number), max(number) FROM events "
        "WHERE operation = ? GROUP BY type",
        (id,),
    ).fetchall()
    first, last = min(group[2] for group in groups), max(group[3] for group in groups)
    query = "SELECT action, origin, recorded_at FROM events WHERE number = ?"
    action, origin, recorded_at = connection.execute(query, (last,)).fetchone()
    types = {group[0]: group[1] for group in groups}
    return OperationSpan(id, action, origin, recorded_at, first, last, types)


def numbers_of(connection: sqlite3.Connection, operation: str) -> list[int]:
    query = "SELECT number FROM events WHERE operation = ?"
    return [number for (number,) in connection.execute(query, (operation,))]


def events_by_day(connection: sqlite3.Connection, after: int) -> dict[str, int]:
    """How many events after this one were recorded on each local day."""
    query = (
        "SELECT date(minute, 'localtime'), sum(size) FROM (SELECT substr(recorded_at, 1, 16) "
        "AS minute, count(*) AS size FROM events WHERE number > ? GROUP BY 1) GROUP BY 1"
    )
    return dict(connection.execute(query, (after,)))
