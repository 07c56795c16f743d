"""Reading another program's SQLite file through a copy, even while that program has it open.

SQLite never opens the original file: even a read-only connection creates or changes side files,
and an immutable one misses the rows that are only in the -wal file.
"""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from palacelog.errors import SourceError
from palacelog.layout import private_file

MAGIC = b"SQLite format 3\0"
_SIDE_FILES = ("-wal", "-journal")
_WAL_HEADER_BYTES = 32
# Judged: a second of retries in all outlasts a write by the other tool, but not constant use.
_ATTEMPTS = 5


@contextmanager
def copy_of(path: Path, *, outside: Path) -> Iterator[sqlite3.Connection]:
    """Open a copy that lies outside the given folder. A failure to read it is a SourceError."""
    with tempfile.TemporaryDirectory(prefix="palacelog-import-", dir=_place(outside)) as folder:
        copy = Path(folder) / "copy"
        try:
            _copy_at_rest(path.resolve(), copy)
        except OSError as error:
            raise SourceError(f"it cannot be copied: {error.strerror or error}") from error
        try:
            with closing(sqlite3.connect(copy, isolation_level=None)) as connection:
                connection.row_factory = sqlite3.Row
                connection.text_factory = lambda data: data.decode(errors="replace")
                connection.execute("PRAGMA trusted_schema = OFF")
                connection.execute("PRAGMA journal_mode = OFF").fetchall()  # Takes in the -wal.
                # SQLite takes the missing end of a last page for zeros.
                if copy.stat().st_size % connection.execute("PRAGMA page_size").fetchone()[0]:
                    raise SourceError("the database cannot be read: it is cut off")
                if os.name == "posix":  # Without a name, it cannot outlive a killed process.
                    copy.unlink()
                yield connection
        except (
            sqlite3.DatabaseError,
            UnicodeDecodeError,
        ) as error:  # The latter of a damaged schema.
            raise SourceError(
                f"the database cannot be read: {' '.join(str(error).split())}"
            ) from error


def columns_of(connection: sqlite3.Connection, table: str) -> set[str]:
    """Empty when there is no such table."""
    return {row["name"] for row in connection.execute(f"PRAGMA table_info({table})")}


def selecting(connection: sqlite3.Connection, table: str, names: str) -> str:
    """A query for the columns in `names`, whichever of them the table has.

    `new|old` is a column that was renamed. A missing column is null, and a missing table is empty.
    """
    held = columns_of(connection, table)
    columns = [
        f"{next((column for column in spellings if column in held), 'NULL')} AS {spellings[0]}"
        for spellings in (name.split("|") for name in names.split())
    ]
    return f"SELECT {', '.join(columns)} {f'FROM {table}' if held else 'WHERE 0'}"


def count_of(connection: sqlite3.Connection, query: str, *parameters: object) -> int:
    return int(connection.execute(f"SELECT count(*) FROM ({query})", parameters).fetchone()[0])


def _place(outside: Path) -> Path:
    usual, outside = Path(tempfile.gettempdir()).resolve(), outside.resolve()
    return outside.parent if usual.is_relative_to(outside) else usual


def _copy_at_rest(path: Path, copy: Path) -> None:
    if not path.is_file() or _head(path, len(MAGIC)) != MAGIC:
        raise SourceError("it is not a SQLite database")
    for attempt in range(_ATTEMPTS):
        time.sleep(0.1 * attempt)
        before = _state(path)
        shutil.copyfile(path, private_file(copy))
        for suffix in _SIDE_FILES:
            side = private_file(Path(f"{copy}{suffix}"))
            try:
                shutil.copyfile(f"{path}{suffix}", side)
            except FileNotFoundError:
                side.unlink()
        if _state(path) == before:
            return
    raise SourceError("it keeps changing; stop the program that writes it, and try again")


def _state(path: Path) -> tuple[int, int, bytes]:
    """What must hold still. A -wal file may grow meanwhile, since any prefix of it is valid.

    While it is not begun afresh, the database may change too: a checkpoint writes only pages that
    are in the -wal file, which is copied last.
    """
    try:
        header = _head(Path(f"{path}-wal"), _WAL_HEADER_BYTES)
    except FileNotFoundError:
        header = b""
    if len(header) == _WAL_HEADER_BYTES:
        return 0, 0, header
    status = path.stat()
    return status.st_mtime_ns, status.st_size, header


def _head(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)
