"""What a reader finds in another tool's store, and reading its SQLite file through a copy.

Nothing here has been through the privacy filter, and any field may be missing or malformed.

SQLite never opens the original file: even a read-only connection creates or changes side files,
and an immutable one misses the rows that are only in the -wal file.
"""

import json
import os
import re
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from palacelog.errors import SourceError
from palacelog.layout import private_file
from palacelog.text.dates import parse_instant
from palacelog.text.names import MAX_NAME_LENGTH, name_key

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]+")

_MAGIC = b"SQLite format 3\0"
_SIDE_FILES = ("-wal", "-journal")
_WAL_HEADER_BYTES = 32
# Judged: a second of retries in all outlasts a write by the other tool, but not constant use.
_ATTEMPTS = 5


class Memory(Struct, frozen=True, kw_only=True):
    identity: str
    """The same in every copy of the store, and in no other store."""
    kind: str
    text: str
    time: datetime | None
    wing: str
    room: str | None = None
    hall: str | None = None
    label: str | None = None
    title: str | None = None
    source: str | None = None
    session: str | None = None
    agent: str | None = None
    files_read: tuple[str, ...] = ()
    files_changed: tuple[str, ...] = ()
    by_model: bool = False
    former_id: str | None = None
    removed: tuple[str, ...] = ()
    """The kinds of private text that ran into its neighbours, and are already taken out."""


class Triple(Struct, frozen=True, kw_only=True):
    subject: str
    predicate: str
    object: str
    valid_from: str | None
    valid_to: str | None
    confidence: float
    source: str | None
    """The identity of the memory that it comes from."""
    time: datetime | None


class Tunnel(Struct, frozen=True, kw_only=True):
    ends: tuple[tuple[str, str], tuple[str, str]]
    """Each a wing and a room."""
    label: str | None
    time: datetime | None


class Identity(Struct, frozen=True):
    text: str
    time: datetime | None


class Skipped(Struct, frozen=True):
    """Rows that are left behind."""

    reason: str
    count: int = 1


class Unreadable(Struct, frozen=True):
    """A side file that failed, which the rest of the store does not need."""

    path: Path
    cause: str


Item = Memory | Triple | Tunnel | Identity | Skipped | Unreadable


class Store(NamedTuple):
    files: list[Path]
    rows: int
    """About how many items there are."""
    items: Iterator[Item]


def text_of(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value) if isinstance(value, str | int | float) else ""


def name_of(value: object) -> str | None:
    """A name that a wing or a room can have, or None."""
    name = _CONTROL.sub(" ", text_of(value)).strip()[:MAX_NAME_LENGTH].strip()
    return name if name_key(name) else None


def decoded(value: object) -> object:
    """What a column of JSON holds, or None when it is not JSON."""
    try:
        return json.loads(text_of(value))
    except (ValueError, RecursionError):
        return None


def list_of(value: object) -> tuple[str, ...]:
    """The entries of a JSON list. Any other text is a list of one."""
    text = text_of(value).strip()
    held = decoded(text)
    if not isinstance(held, list):
        held = [held if isinstance(held, str) or text == "null" else text]
    return tuple(entry for entry in map(text_of, held) if entry.strip())


def iso_time(value: object, *, is_utc: bool = False) -> datetime | None:
    """A time without a zone is local, unless `is_utc`."""
    try:
        time = datetime.fromisoformat(text_of(value).strip())
    except ValueError:
        return None
    time = time.replace(tzinfo=UTC) if is_utc and not time.tzinfo else parse_instant(time)
    return _plausible(time)


def epoch_time(value: object, *, per_second: int = 1) -> datetime | None:
    try:
        return _plausible(datetime.fromtimestamp(float(text_of(value)) / per_second, UTC))
    except (ValueError, OverflowError, OSError):
        return None


def _plausible(time: datetime) -> datetime | None:
    """A year at either end of the calendar, or a zero, stands for an unknown time."""
    return time if 1 < time.year < 9999 and time.timestamp() else None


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
                if os.name == "posix":  # Without a name, it cannot outlive a killed process.
                    copy.unlink()
                yield connection
        except sqlite3.DatabaseError as error:
            raise SourceError(f"the database cannot be read: {error}") from error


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
    if not path.is_file() or _head(path, len(_MAGIC)) != _MAGIC:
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
    """What must hold still. A -wal file may grow meanwhile, since any prefix of it is valid."""
    try:
        header = _head(Path(f"{path}-wal"), _WAL_HEADER_BYTES)
    except FileNotFoundError:
        header = b""
    status = path.stat()
    return status.st_mtime_ns, status.st_size, header


def _head(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def database_at(path: Path, names: Sequence[str], usual_folder: str) -> Path:
    """`path` is the file itself, its folder, or the folder above that."""
    if not path.is_dir():
        return path
    for folder in (".", usual_folder, "*"):
        found = sorted(file for name in names for file in path.glob(f"{folder}/{name}"))
        if len(found) > 1:
            listed = ", ".join(file.relative_to(path).as_posix() for file in found)
            raise SourceError(f"it holds several stores; name one of {listed}")
        if found:
            return found[0]
    raise SourceError(f"it holds no {' or '.join(names)}")
