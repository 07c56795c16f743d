"""Erasing payloads. Their headers stay, so the chain still verifies."""

import sqlite3
import time
from collections.abc import Iterable

from palacelog._errors import LedgerError
from palacelog.ledger._events import PurgeDone

_PATIENCE = 30.0


def erase(connection: sqlite3.Connection, events: Iterable[tuple[str, int]]) -> None:
    """Erase events, given by origin and sequence, in the transaction of their PurgeDone."""
    find = "SELECT number FROM events WHERE origin = ? AND sequence = ?"
    numbers = str([row[0] for event in events for row in connection.execute(find, event)])
    listed = "number IN (SELECT value FROM json_each(?))"
    erased = "state = 'purged', salt = NULL, body = NULL"
    connection.execute(f"UPDATE payloads SET {erased} WHERE {listed}", (numbers,))
    connection.execute(f"DELETE FROM keys WHERE {listed}", (numbers,))  # They hash the text.


def last_purge(connection: sqlite3.Connection) -> int:
    """The number of the latest PurgeDone, or 0. What was derived before it may hold erased text."""
    query = "SELECT max(number) FROM keys WHERE key BETWEEN ? AND ?"
    return (
        connection.execute(query, (PurgeDone.key_of(""), PurgeDone.key_of("~"))).fetchone()[0] or 0
    )


def scrub(connection: sqlite3.Connection) -> None:
    """Leave no earlier state of a database in its file or its write-ahead log."""
    connection.execute("VACUUM")
    deadline = time.monotonic() + _PATIENCE
    while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        if time.monotonic() > deadline:
            raise LedgerError(
                "another process keeps reading; run `palacelog maintain` when it is done"
            )
        time.sleep(0.05)
