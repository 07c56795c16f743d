"""When this copy of the ledger got the events that others wrote. Their headers cannot say."""

import sqlite3
from datetime import UTC, datetime

IS_OWN = (
    "number <= coalesce((SELECT after FROM arrivals WHERE through >= number AND through > after "
    "ORDER BY through LIMIT 1), number)"
)
"""The SQL condition for an event that did not come from a remote."""


def record_arrival(
    connection: sqlite3.Connection, after: int, through: int, delivered: int
) -> None:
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
