"""Copying a ledger, whole or up to an event, and stating events again under a new origin."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path

from palacelog.errors import LedgerError, SourceError
from palacelog.layout import private_file
from palacelog.ledger.database import RECOVER, REVISIONS, cause_of, connect
from palacelog.ledger.events import NO_PREVIOUS, SALT_BYTES, MarkSet, PurgeDone, hash_payload
from palacelog.ledger.queries import IS_OWN, as_recorded
from palacelog.ledger.receive import Record, records, store
from palacelog.ledger.store import erase
from palacelog.ledger.verify import checked_payload, verify_ledger


def snapshot(database: Path, copy: Path) -> None:
    """Copy one moment of a SQLite file, without its free pages. It does not block writers."""
    with closing(connect(database)) as connection:
        connection.execute("VACUUM INTO ?", (str(private_file(copy)),))


def check_foreign(path: Path, *, triggers: bool) -> None:
    """Refuse a database from outside in which reading a table could run the maker's code."""
    try:
        with closing(connect(path)) as connection:
            for kind, sql in connection.execute("SELECT type, sql FROM sqlite_master"):
                words = str(sql).upper().replace("(", " (").split()
                is_plain = kind == "index" or (words[1:2] == ["TABLE"] and "AS" not in words)
                if not is_plain and not (triggers and kind == "trigger"):
                    raise SourceError(f"it holds a {kind} that palacelog does not make")
    except sqlite3.DatabaseError as error:
        raise SourceError(f"SQLite cannot read it: {cause_of(error)}") from None
    except UnicodeDecodeError:  # SQLite's message quotes the damaged bytes.
        raise SourceError("SQLite cannot read it: its schema is damaged") from None


def check_copy(path: Path) -> None:
    """Verify a ledger that came out of a backup, after migrating it if its format is older."""
    check_foreign(path, triggers=True)
    with closing(connect(path)) as connection:
        try:
            (revision,) = connection.execute("SELECT version_num FROM alembic_version").fetchone()
        except (sqlite3.DatabaseError, TypeError):
            raise SourceError("it holds no ledger") from None
    if revision not in REVISIONS:
        raise SourceError("it was written by a newer palacelog; upgrade palacelog to read it")
    if revision != REVISIONS[-1]:
        from palacelog.ledger.upgrade import migrate  # Loads Alembic.

        migrate(path)
    if problems := verify_ledger(path):
        raise SourceError(f"its ledger is damaged: {problems[0]}")


def last_event(connection: sqlite3.Connection) -> tuple[int, str]:
    """Its number and hash, which tell one state of a ledger from every other."""
    query = "SELECT number, lower(hex(hash)) FROM events ORDER BY number DESC LIMIT 1"
    number, hash = connection.execute(query).fetchone() or (0, "")
    return number, hash


def cut_at(connection: sqlite3.Connection, until: int | datetime | None) -> int:
    """The end of the last whole unit up to an event, or before anything later was recorded."""
    if isinstance(until, datetime):
        later = (
            f"SELECT min(last) FROM (SELECT min(number) - 1 AS last FROM events WHERE {IS_OWN} "
            "AND recorded_at > ?1 UNION SELECT after FROM arrivals WHERE arrived_at > ?1)"
        )
        until = connection.execute(later, (as_recorded(until),)).fetchone()[0]
    if until is None:
        return last_event(connection)[0]
    query = "SELECT coalesce(max(number), 0) FROM events WHERE number <= ? AND closes"
    return int(connection.execute(query, (until,)).fetchone()[0])


def copy_through(source: Path, connection: sqlite3.Connection, through: int) -> None:
    """Fill an empty ledger with the first events of a verified one, and with its later purges.

    Only rows are copied, and no instance id, so the copy has our own schema and takes a new origin.
    """
    connection.execute("ATTACH ? AS source", (str(source),))
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        for table in ("events", "payloads", "keys"):
            names = connection.execute(f"PRAGMA main.table_info({table})").fetchall()
            columns = ", ".join(name for _, name, *_ in names)
            connection.execute(
                f"INSERT INTO main.{table} SELECT {columns} FROM source.{table} WHERE number <= ?",
                (through,),
            )
        connection.execute(
            "INSERT INTO main.heads "
            "SELECT origin, max(sequence), clock, hash, NULL FROM main.events GROUP BY origin"
        )
        connection.execute(
            "INSERT INTO main.arrivals SELECT id, after, min(through, ?1), arrived_at, delivered "
            "FROM source.arrivals WHERE after < ?1",
            (through,),
        )
    connection.execute("DETACH source")
    later = "number > ? AND state = 'present' AND type IN (?, ?)"
    with closing(connect(source)) as original:
        purges = list(records(original, later, through, PurgeDone.TYPE, MarkSet.TYPE))
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        NewChain(connection).append_unit(purges)


def require_sound(path: Path) -> None:
    if problems := verify_ledger(path):
        raise LedgerError(f"{path} is damaged ({problems[0]}); {RECOVER}")


class NewChain:
    """Appends events that cannot join their own origin's chain, under a new origin.

    They keep their clocks, so each still wins or loses against the same others.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._origin = os.urandom(8).hex()
        self._sequence = 0
        self._previous = NO_PREVIOUS

    def append_unit(self, unit: Sequence[Record]) -> None:
        """The records' payloads must be present and verified."""
        for position, record in enumerate(unit, 1):
            self._sequence += 1
            salt = os.urandom(SALT_BYTES)
            header = record.header._replace(
                origin=self._origin,
                sequence=self._sequence,
                closes=int(position == len(unit)),
                payload_hash=hash_payload(salt, record.body or ""),
                previous_hash=self._previous,
            )
            self._previous = header.hash()
            payload = checked_payload(header, salt, record.body)
            restated = record._replace(header=header, hash=self._previous, salt=salt)
            store(self._connection, restated, payload)
            if isinstance(payload, PurgeDone):
                erase(self._connection, payload.events)
