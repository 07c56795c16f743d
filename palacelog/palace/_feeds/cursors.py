"""How far each feed has got. It is kept in state/, where no rebuild or backup reaches."""

import time

import msgspec
from msgspec import Struct, field

from palacelog._layout import Layout, write_atomically
from palacelog._settings import Feed
from palacelog.ledger._ledger import Ledger
from palacelog.ledger._origin import copy_id

_FILE = "feeds.json"


class Turn(Struct):
    """One that used tools, and has not been dealt with."""

    conversation: str
    heard_as: str
    """The turn that hooks were following. A transcript may file the same work under another."""
    noticed: float
    has_reply: bool = False
    refusals: int = 0


class Cursor(Struct):
    destination: str
    copy: str
    number: int
    hash: str
    since: float
    waiting: dict[str, Turn] = field(default_factory=dict)
    done: dict[str, int] = field(default_factory=dict)
    """When each recent turn was posted or passed over."""
    rest_until: float = 0
    """The service's own limits, which hold for a command too."""
    retry_at: float = 0
    failures: int = 0
    error: str | None = None
    failed_at: float = 0
    posted_at: float | None = None


def destination(feed: Feed) -> str:
    return f"{feed.service} {feed.variable} {feed.chat}"


def stored_cursors(layout: Layout) -> dict[str, Cursor] | None:
    """None when the file is damaged."""
    try:
        return msgspec.json.decode((layout.state / _FILE).read_bytes(), type=dict[str, Cursor])
    except FileNotFoundError:
        return {}
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


class Cursors:
    """Only for the holder of the lock `feeds`."""

    def __init__(self, ledger: Ledger, feeds: tuple[Feed, ...]) -> None:
        self._path = ledger.layout.state / _FILE
        stored, copy = stored_cursors(ledger.layout), copy_id(ledger.layout)
        self._saved = msgspec.json.encode(stored)
        self.by_name: dict[str, Cursor] = {}
        for feed in feeds:
            cursor = (stored or {}).get(feed.name)
            # A cursor of another copy, ledger or chat says nothing about what is new here.
            if not cursor or (cursor.destination, cursor.copy, cursor.hash) != (
                destination(feed),
                copy,
                ledger.hash_at(cursor.number),
            ):
                head = ledger.head()
                cursor = Cursor(destination(feed), copy, head, ledger.hash_at(head), time.time())
            if stored is None:
                cursor.error = "its cursor was damaged, so it began again from the present"
                cursor.failed_at = time.time()
            self.by_name[feed.name] = cursor

    def save(self) -> None:
        if (encoded := msgspec.json.encode(self.by_name)) != self._saved:
            write_atomically(self._path, encoded)
            self._saved = encoded
