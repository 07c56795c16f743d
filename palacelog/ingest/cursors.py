"""How far checkpoints have read a session's transcripts.

Each session has a small SQLite file in `state/cursors/`, which can be deleted at any time. It holds
offsets, times, the hosts' ids, and counts under the hashes that stored turns already have as ids.
A withheld message is emptied before it is counted, and a conversation that a purge has marked gets
no bookmark.
"""

import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

import palacelog.sources.chats
from palacelog.layout import private_file
from palacelog.ledger import queries
from palacelog.ledger.events import (
    ConversationMined,
    HookHeard,
    MarkSet,
    PauseSet,
    ProjectLocated,
    PurgeDone,
    SkipSet,
    WingRenamed,
)
from palacelog.ledger.store import Ledger
from palacelog.services.gate_in import Course
from palacelog.settings import Settings
from palacelog.sources.chats.tail import Bookmark
from palacelog.text.names import make_id
from palacelog.version import VERSION

# After one of these, the gate may decide otherwise about a turn that was settled.
_UNSETTLING = {
    kind.TYPE for kind in (PurgeDone, MarkSet, PauseSet, SkipSet, WingRenamed, ProjectLocated)
}
# Judged: few sessions are resumed after a month, and one that is only needs a whole read.
_KEPT_SECONDS = 30 * 24 * 3600
_SCHEMA = """
    PRAGMA secure_delete = ON;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS cursor (body BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS settled (
        key TEXT, file TEXT, count INTEGER NOT NULL, PRIMARY KEY (key, file)
    ) WITHOUT ROWID;
"""


class Stat(Struct, frozen=True):
    size: int
    modified: int
    """In nanoseconds."""
    inode: str

    def has_grown_from(self, earlier: "Stat") -> bool:
        return self == earlier or (self.inode == earlier.inode and self.size > earlier.size)


class Resumption(Struct, frozen=True, kw_only=True):
    """The turn at which a file is taken up again, and what the turns before it have left."""

    bookmark: Bookmark
    index: int
    """Of its first message, among all of the conversation's."""
    position: int
    opened: datetime
    course: Course


class FileCursor(Struct, frozen=True, kw_only=True):
    stat: Stat
    ends: float
    """The time of its last message."""
    resumption: Resumption | None = None


class Cursor(Struct, kw_only=True):
    rules: str = ""
    number: int = 0
    hash: str = ""
    """With `number`, the ledger's last event when the checkpoint began."""
    filed: dict[str, str] = {}
    """For each of the session's conversations, the stamp of the event that files it."""
    heard: int = 0
    """How many restricting visits the hooks had noted."""
    restricted: set[tuple[float, float, int]] = set()
    """The main transcript's unsettled turns that restrict their subagents."""
    files: dict[str, FileCursor] = {}


class Cursors:
    """One session's cursor, and the ids and counts of its settled turns."""

    def __init__(self, connection: sqlite3.Connection, ledger: Ledger, settings: Settings) -> None:
        self._connection = connection
        self._ledger = ledger
        gate = settings.exclude_projects, settings.confidential_wings, settings.privacy_allowlist
        self._rules = make_id(_readers(), msgspec.json.encode(gate).decode())
        self._number = ledger.head()

    def load(self, session: str) -> Cursor:
        """The cursor if it still holds, or else one from which everything is read."""
        for (body,) in self._connection.execute("SELECT body FROM cursor").fetchall():
            with suppress(msgspec.DecodeError):
                if self._holds(cursor := msgspec.json.decode(body, type=Cursor), session):
                    return cursor
        return self.reset()

    def reset(self) -> Cursor:
        self._connection.execute("DELETE FROM settled")
        return Cursor()

    def save(self, cursor: Cursor) -> None:
        cursor.rules, cursor.number = self._rules, self._number
        cursor.hash = self._ledger.hash_at(self._number)
        self._connection.execute("DELETE FROM cursor")
        self._connection.execute("INSERT INTO cursor VALUES (?)", (msgspec.json.encode(cursor),))

    def filing(self, conversation: str) -> str:
        with self._ledger.connection() as connection:
            found = queries.versions(connection, ConversationMined.key_of(conversation), 1)
        return found[0].header.stamp if found else ""

    def count(self, file: str, key: str) -> int:
        query = "SELECT count FROM settled WHERE key = ? AND file = ?"
        row = self._connection.execute(query, (key, make_id(file))).fetchone()
        return row[0] if row else 0

    def settle(self, file: str, counts: Mapping[str, int]) -> None:
        id = make_id(file)
        self._connection.executemany(
            "INSERT INTO settled VALUES (?, ?, ?) "
            "ON CONFLICT (key, file) DO UPDATE SET count = count + excluded.count",
            [(key, id, count) for key, count in counts.items()],
        )

    def unsettle(self, file: str) -> None:
        self._connection.execute("DELETE FROM settled WHERE file = ?", (make_id(file),))

    def _holds(self, cursor: Cursor, session: str) -> bool:
        ledger = self._ledger
        if (cursor.rules, cursor.hash) != (self._rules, ledger.hash_at(cursor.number)):
            return False
        if any(self.filing(id) != stamp for id, stamp in cursor.filed.items()):
            return False
        if _UNSETTLING & ledger.types_after(cursor.number):
            return False
        with ledger.connection() as connection:
            if "undo" in queries.actions_after(connection, cursor.number):
                return False
            captured = queries.of_operation(connection, session[:16], after=cursor.number)
        # A hook that missed some turns gives a repeated text the id of an earlier occurrence.
        query = "SELECT 1 FROM settled WHERE key = ?"
        heard = (payload.id for _, _, payload in captured if isinstance(payload, HookHeard))
        return not any(self._connection.execute(query, (id,)).fetchone() for id in heard)


@contextmanager
def open_cursors(ledger: Ledger, settings: Settings, session: str) -> Iterator[Cursors]:
    """A session's cursors, locked. What is saved takes effect if the block ends well.

    While another checkpoint holds them they are empty, and are thrown away.
    """
    path, purge = ledger.layout.cursors / f"{session}.db", ledger.last_purge()
    if not path.exists():
        _remove_old(path.parent)
    try:
        with closing(_connect(path)) as connection, connection:
            yield Cursors(connection, ledger, settings)
    except sqlite3.DatabaseError:
        path.unlink(missing_ok=True)
        raise
    if ledger.last_purge() != purge:
        path.unlink(missing_ok=True)


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(private_file(path), timeout=0, isolation_level=None)
    try:
        connection.executescript(_SCHEMA)
    except sqlite3.DatabaseError as error:
        connection.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:  # It is damaged.
            path.unlink(missing_ok=True)
        connection = sqlite3.connect(":memory:", isolation_level=None)
        connection.executescript(_SCHEMA)
    return connection


def _remove_old(folder: Path) -> None:
    for path in folder.glob("*.db"):
        with suppress(FileNotFoundError):  # Another checkpoint does the same.
            if time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                path.unlink()


@cache
def _readers() -> str:
    """Changes with a release, and with any reinstalled or edited reader."""
    sources = sorted(Path(palacelog.sources.chats.__file__).parent.rglob("*.py"))
    return make_id(VERSION, *(path.stat().st_mtime_ns for path in sources))
