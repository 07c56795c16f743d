"""Opening ledger.db on a plain sqlite3 connection, which is all that appending loads."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from palacelog._errors import LedgerError
from palacelog._layout import Layout

REVISIONS = ("0001",)
"""Every Alembic revision that this release knows, oldest first."""

BUSY_SECONDS = 30.0


def is_ready(layout: Layout, patience: float = BUSY_SECONDS) -> bool:
    """Whether opening the ledger needs neither creating nor migrating it."""
    with explained(layout.ledger):
        if not layout.ledger.exists():
            return False
        with closing(connect(layout.ledger, patience)) as connection:
            return revision_of(connection, layout.ledger) == REVISIONS[-1]


def open_ledger(layout: Layout, patience: float = BUSY_SECONDS) -> sqlite3.Connection:
    """Connect to the ledger, creating or migrating it first when need be."""
    with explained(layout.ledger):
        if layout.ledger.exists():
            connection = connect(layout.ledger, patience)
            try:
                if revision_of(connection, layout.ledger) == REVISIONS[-1]:
                    return connection
            except BaseException:
                connection.close()
                raise
            connection.close()
        from palacelog.ledger._upgrade import upgrade  # Loads Alembic.

        upgrade(layout)
        return connect(layout.ledger, patience)


def connect(path: Path, patience: float = BUSY_SECONDS) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=patience, isolation_level=None, check_same_thread=False
    )
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA fullfsync = ON")  # On macOS a plain fsync is not durable.
    connection.execute("PRAGMA secure_delete = ON")
    return connection


def revision_of(connection: sqlite3.Connection, path: Path) -> str:
    versioned = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'")
    row = versioned.fetchone() and connection.execute("SELECT * FROM alembic_version").fetchone()
    if not row:
        raise LedgerError(f"{path} is damaged or is not a palacelog ledger; it was left untouched")
    if row[0] not in REVISIONS:
        raise LedgerError(
            f"{path} was written by a newer palacelog (format {row[0]}; this one knows up to "
            f"{REVISIONS[-1]}); upgrade palacelog to open it"
        )
    return str(row[0])


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn the errors of SQLite and the file system into one line that names the ledger."""
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise LedgerError(f"{path} is damaged ({error}); it was left untouched") from error
        if code == sqlite3.SQLITE_BUSY:
            raise LedgerError(f"{path} is locked by another process; try again") from error
        raise LedgerError(f"{path}: {error}") from error
    except OSError as error:
        cause = "not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise LedgerError(f"{error.filename or path}: {cause}") from error
