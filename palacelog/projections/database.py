"""Connections to the SQLite files under derived/."""

import os
import sqlite3
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import cast

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from palacelog.disk import as_unwritable
from palacelog.errors import PalaceError
from palacelog.layout import private_file
from palacelog.ledger.database import address_of, connect_read_only, explained
from palacelog.ledger.store import scrub

# How long to wait for another process's write. Generous, since a write may be a whole batch.
_BUSY_SECONDS = 60.0
_WRITER_CACHE_KB = 4000  # A judgement: a batch changes more pages than the usual cache holds.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)


class Damaged(PalaceError):
    """A derived file is missing or broken, and has to be built again."""


class Busy(PalaceError):
    """Another process is writing."""


_shared: ContextVar[dict["DerivedFile", Connection] | None] = ContextVar("shared", default=None)
_connector: ContextVar[Callable[[], sqlite3.Connection]] = ContextVar("connector")
# All files share one engine, since an engine caches the statements that it has compiled.
# `_connector` tells it which file to open next.
_engine = create_engine(
    "sqlite://",
    creator=lambda: _connector.get()(),
    poolclass=NullPool,
    query_cache_size=1000,
)


@contextmanager
def shared_connections() -> Iterator[None]:
    """Let the reads of one request share connections: opening one costs more than most queries."""
    idle: dict[DerivedFile, Connection] = {}
    token = _shared.set(idle)
    try:
        yield
    finally:
        _shared.reset(token)
        for connection in idle.values():
            connection.close()


class DerivedFile:
    """A SQLite file under derived/.

    No connection outlives its request, so the file can be deleted at any other time.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def create(self) -> None:
        self.delete()
        private_file(self.path)
        self._use_log()

    def delete(self) -> None:
        idle = _shared.get() or {}
        for file in [file for file in idle if file.path == self.path]:
            idle.pop(file).close()
        for suffix in ("", "-wal", "-shm", "-journal"):
            # Windows refuses while a reader has it open. The next rebuild tries again.
            with suppress(PermissionError):
                Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def scrub(self) -> None:
        with closing(self.connect()) as connection, explained(self.path):
            scrub(connection)

    def copy_to(self, path: Path) -> None:
        with self.reading() as source, closing(sqlite3.connect(private_file(path))) as copy:
            cast(sqlite3.Connection, source.connection.driver_connection).backup(copy)

    def fill_from(self, file: "DerivedFile") -> None:
        """Become a copy that has the rows alone, and none of the bytes that were deleted."""
        self.delete()
        with file.reading() as source:
            source.exec_driver_sql("ROLLBACK")  # VACUUM takes a snapshot of its own.
            source.exec_driver_sql("VACUUM INTO ?", (str(private_file(self.path)),))
        self._use_log()

    def _use_log(self) -> None:
        with self._translate_errors(), self._open() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent snapshot, which holds up no writer."""
        idle = _shared.get()
        with self._translate_errors(), ExitStack() as closer:
            connection = (idle or {}).pop(self, None) or self._open()
            closer.callback(connection.close)
            connection.exec_driver_sql("BEGIN")
            yield connection
            if idle is not None and self not in idle:
                connection.rollback()
                idle[self] = connection
                closer.pop_all()

    @contextmanager
    def writing(self, busy_timeout: float = _BUSY_SECONDS) -> Iterator[Connection]:
        with self._translate_errors(), self._open() as connection, connection.begin():
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {int(busy_timeout * 1000)}")
            connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
            connection.exec_driver_sql(f"PRAGMA cache_size = -{_WRITER_CACHE_KB}")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def filling(self) -> Iterator[Connection]:
        """One long write to a file that nobody reads yet, and that is deleted if this fails.

        Without a journal each page is written once. The file is synced at the end instead.
        """
        with self._translate_errors(), self._open() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = OFF")
            connection.exec_driver_sql("PRAGMA synchronous = FULL")
            connection.exec_driver_sql(f"PRAGMA cache_size = -{_WRITER_CACHE_KB}")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()
        self._use_log()

    def _open(self) -> Connection:
        _connector.set(self.connect)
        return _engine.connect()

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            address_of(self.path, "mode=rw"), uri=True, timeout=_BUSY_SECONDS, isolation_level=None
        )
        try:
            connection.execute("PRAGMA schema_version")  # This opens the -wal and -shm files.
        except sqlite3.Error as error:
            connection.close()
            if not as_unwritable(error, self.path):
                raise
            return connect_read_only(self.path, _BUSY_SECONDS)
        return connection

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        # "from None": SQLAlchemy's message quotes the parameters, and those are memories.
        try:
            yield
        except DBAPIError as error:
            code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
            cause = str(error.orig)
            if "decode to UTF-8" in cause:
                raise Damaged(f"{self.path}: it holds broken text") from None
            is_missing = code == sqlite3.SQLITE_CANTOPEN and not self.path.exists()
            if not is_missing and (unwritable := as_unwritable(error.orig, self.path)):
                raise unwritable from None
            if code in _DAMAGE or cause.startswith(("no such", "vtable", "invalid fts5")):
                raise Damaged(f"{self.path}: {cause}") from None
            kind = Busy if code == sqlite3.SQLITE_BUSY else PalaceError
            raise kind(f"{self.path}: {cause}") from None


class MemoryFile(DerivedFile):
    """Stands in for a file that cannot be written, for as long as this object lives."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._address = f"file:/{os.urandom(8).hex()}?vfs=memdb"
        # SQLite frees the memory with its last connection.
        keeper = sqlite3.connect(self._address, uri=True, check_same_thread=False)
        weakref.finalize(self, keeper.close)

    def fill_from(self, file: DerivedFile) -> None:
        with file.reading() as source:
            source.exec_driver_sql("ROLLBACK")  # VACUUM takes a snapshot of its own.
            source.exec_driver_sql("VACUUM INTO ?", (self._address,))

    @contextmanager
    def filling(self) -> Iterator[Connection]:
        with self.writing() as connection:  # It outlives a failure, so it needs its journal.
            yield connection

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._address, uri=True, timeout=_BUSY_SECONDS, isolation_level=None
        )
        connection.execute("PRAGMA temp_store = MEMORY")
        return connection
