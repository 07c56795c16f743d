"""Opening ledger.db on a plain sqlite3 connection, which is all that appending loads."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from palacelog.disk import as_unwritable
from palacelog.errors import LedgerBusy, LedgerError
from palacelog.layout import Layout, private_file

REVISIONS = ("0001", "0002")
"""Every Alembic revision that this release knows, oldest first."""

BUSY_SECONDS = 30.0
"""How long to wait for another process. A judgement: transactions are short, but VACUUM is not."""

READER_SECONDS = 0.25
"""How long a read waits to append on the side. A judgement: it outlasts a usual transaction."""

RECOVER = "`palacelog recover FOLDER` builds a new palace from the backups and what can be read"

_FOUND_DAMAGED = "an earlier check found that"


def is_ready(layout: Layout, timeout: float = BUSY_SECONDS) -> bool:
    """Whether opening the ledger needs neither creating nor migrating it."""
    with explained(layout.ledger):
        if not layout.ledger.exists():
            return False
        with closing(connect(layout.ledger, timeout)) as connection:
            return revision_of(connection, layout.ledger) == REVISIONS[-1]


def refuse_if_lost(layout: Layout) -> None:
    """Raise when ledger.db is missing from a folder that once had it."""
    if layout.ledger.exists():
        return
    log = layout.ledger.with_name("ledger.db-wal")
    if log.exists() and log.stat().st_size:
        sign = "its -wal file is there"
    elif any(layout.derived.glob("views-*.db")):
        sign = "derived/ was built from one"
    elif any(layout.backups.glob("[!.]*")):
        sign = "backups/ holds copies of it"
    else:
        return
    if not layout.ledger.exists():  # Another process may just have created all this.
        raise LedgerError(f"{layout.ledger} is missing but {sign}; put it back, or {RECOVER}")


def record_damage(path: Path, *, is_damaged: bool) -> None:
    """Stop, or allow again, every process's appends to a palace's ledger."""
    layout = Layout(path.parent)
    if path != layout.ledger:
        return
    # Where the flag cannot be written, the caller's report of the damage matters more.
    with suppress(OSError):
        if is_damaged:
            private_file(_damage_flag(layout))
        else:
            _damage_flag(layout).unlink(missing_ok=True)


def was_found_damaged(layout: Layout) -> bool:
    return _damage_flag(layout).exists()


def _damage_flag(layout: Layout) -> Path:
    return layout.state / "ledger.damaged"


def refuse_appends_if_damaged(connection: sqlite3.Connection, layout: Layout) -> None:
    """Make the connection refuse events once any process has found the ledger damaged."""
    exists = partial(os.access, str(_damage_flag(layout)), os.F_OK)  # It runs for every event.
    connection.create_function("is_damaged", 0, exists)
    connection.execute(
        "CREATE TEMP TRIGGER damage_stops_appends BEFORE INSERT ON main.events WHEN is_damaged() "
        f"BEGIN SELECT RAISE(ABORT, '{_FOUND_DAMAGED}'); END"
    )


class ReadOnlyConnection(sqlite3.Connection):
    """A connection to a file on a full or read-only disk. It may not see later changes."""

    path: Path
    stamp: object

    def is_stale(self) -> bool:
        return self.stamp != _stamp(self.path)


def _stamp(path: Path) -> object:
    files = (file.stat() for file in (path, Path(f"{path}-wal")) if file.exists())
    return [(status.st_size, status.st_mtime_ns) for status in files]


def address_of(path: Path, options: str) -> str:
    address = f"{path.absolute().as_uri()}?{options}"
    if path.drive.startswith("\\\\"):  # SQLite wants a network share's host in the path.
        return address.replace("file://", "file:////", 1)
    return address


def connect_read_only(path: Path, timeout: float) -> ReadOnlyConnection:
    """Open a file in WAL mode where SQLite cannot create or grow its -wal and -shm files.

    When both are there, SQLite builds the log's index in memory, and locks as usual. Without a
    -shm file nobody has the database open, so locks can be done without: with no log the file is
    read as it is, and a log is read in exclusive mode, which also keeps its index in memory.
    """
    if not Path(f"{path}-wal").exists():
        options = "immutable=1"
    elif Path(f"{path}-shm").exists():
        options = "readonly_shm=1"
    else:
        options = "vfs=win32-none" if sys.platform == "win32" else "vfs=unix-none"
    connection = sqlite3.connect(
        address_of(path, f"mode=ro&{options}"),
        uri=True,
        timeout=timeout,
        isolation_level=None,
        check_same_thread=False,
        factory=ReadOnlyConnection,
    )
    connection.path, connection.stamp = path, _stamp(path)
    if options.startswith("vfs"):
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    return connection


def connect(path: Path, timeout: float = BUSY_SECONDS) -> sqlite3.Connection:
    """On a full or read-only disk the connection can only read."""
    connection = sqlite3.connect(
        path, timeout=timeout, isolation_level=None, check_same_thread=False
    )
    try:
        connection.execute("PRAGMA synchronous = FULL")  # The first statement reads the schema.
    except UnicodeDecodeError:
        connection.close()
        raise sqlite3.DatabaseError("Could not decode its schema") from None
    except sqlite3.OperationalError as error:
        connection.close()
        if not as_unwritable(error, path):
            raise
        return connect_read_only(path, timeout)
    connection.execute("PRAGMA fullfsync = ON")  # On macOS a plain fsync is not durable.
    connection.execute("PRAGMA secure_delete = ON")
    return connection


def revision_of(connection: sqlite3.Connection, path: Path) -> str:
    versioned = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'")
    row = versioned.fetchone() and connection.execute("SELECT * FROM alembic_version").fetchone()
    if not row:
        raise LedgerError(
            f"{path} is damaged or is not a palacelog ledger; it was left untouched, and {RECOVER}"
        )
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
        if shows_damage(error):
            record_damage(path, is_damaged=True)
            raise LedgerError(
                f"{path} is damaged ({cause_of(error)}); it was left untouched, and {RECOVER}"
            ) from None
        if _code(error) == sqlite3.SQLITE_BUSY:
            raise LedgerBusy(f"{path} is locked by another process; try again") from error
        raise as_unwritable(error, path) or LedgerError(f"{path}: {error}") from error
    except OSError as error:
        cause = "not a folder" if isinstance(error, FileExistsError) else error.strerror
        failure = LedgerError(f"{error.filename or path}: {cause}")
        raise as_unwritable(error, path) or failure from error


def shows_damage(error: sqlite3.Error) -> bool:
    """False for a temporary error, such as a lock or a full disk."""
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or str(error).startswith(
        (_FOUND_DAMAGED, "Could not decode", "no such table: main.")
    )


def cause_of(error: sqlite3.Error) -> str:
    """SQLite's message, without the stored text that it quotes when it cannot decode a row."""
    return str(error).partition(" with text ")[0]


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
