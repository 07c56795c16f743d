"""The ledger seen as what users did: one entry for each operation."""

import sqlite3
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from palacelog.ledger._arrivals import as_recorded


class OperationSpan(NamedTuple):
    id: str
    action: str
    origin: str
    recorded_at: str
    first: int
    last: int
    types: dict[str, int]


def operations(
    connection: sqlite3.Connection,
    only: str | None = None,
    since: datetime | None = None,
    before: datetime | None = None,
) -> Iterator[OperationSpan]:
    """Every operation, the one that ended last first. `only` is how their actions begin."""
    seen = set()
    start, end = (one and as_recorded(one) for one in (since, before))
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
