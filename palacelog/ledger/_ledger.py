"""An open ledger."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar

from palacelog._layout import Layout
from palacelog.ledger import _arrivals, _read
from palacelog.ledger._append import Operation, Receipt, append, would_append
from palacelog.ledger._database import BUSY_SECONDS, explained, open_ledger
from palacelog.ledger._drafts.basic import Draft
from palacelog.ledger._erasing import last_purge
from palacelog.ledger._events import Payload
from palacelog.ledger._header import Event
from palacelog.ledger._origin import seat_of
from palacelog.ledger._privacy.filter import PrivacyFilter

_P = TypeVar("_P", bound=Payload)
_SCANNED_AT_ONCE = 2000


class Ledger:
    """Any number of threads may share one, and any number of processes may each have their own."""

    def __init__(
        self, layout: Layout, allowlist: Iterable[str] = (), patience: float = BUSY_SECONDS
    ) -> None:
        self.layout = layout
        self._privacy = PrivacyFilter(allowlist)
        self._connection = open_ledger(layout, patience)
        self._lock = threading.RLock()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        with self._lock, explained(self.layout.ledger):
            yield self._connection

    def append(self, operation: Operation, drafts: Sequence[Draft]) -> list[Receipt]:
        with self.connection() as connection:
            return append(connection, self._privacy, seat_of(self.layout), operation, drafts)

    def would_append(self, draft: Draft) -> list[Payload]:
        with self.connection() as connection:
            return would_append(connection, self._privacy, draft)

    def head(self) -> int:
        """The number of the last event, or 0."""
        return int(self._one("SELECT max(number) FROM events") or 0)

    def hash_at(self, number: int) -> str:
        """Identifies an event, so that a projection can tell whether it follows this ledger."""
        return str(self._one("SELECT hex(hash) FROM events WHERE number = ?", number) or "")

    def number_at(self, moment: datetime) -> int:
        """The last event that this palace had been told by `moment`, or 0."""
        with self.connection() as connection:
            return _arrivals.number_at(connection, moment)

    def units(self, after: int, *, about: int) -> list[list[Event]]:
        """The whole units that follow event `after`, until they hold `about` events."""
        query = "SELECT number FROM events WHERE number >= ? AND closes ORDER BY number LIMIT 1"
        head = self.head()
        through = self._one(query, min(after + about, head)) or head
        units: list[list[Event]] = [[]]
        for event in self.events(after, through):
            units[-1].append(event)
            if event.header.closes:
                units.append([])
        return [unit for unit in units if unit]

    def events(self, after: int, through: int) -> list[Event]:
        with self.connection() as connection:
            return _read.between(connection, after, through)

    def types_after(self, number: int) -> set[str]:
        with self.connection() as connection:
            query = "SELECT DISTINCT type FROM events WHERE number > ?"
            return {type for (type,) in connection.execute(query, (number,))}

    def numbered(self, numbers: Sequence[int]) -> dict[int, Event]:
        with self.connection() as connection:
            return _read.numbered(connection, numbers)

    def live(self, kind: type[_P], id: str) -> _P | None:
        payload = self.value(kind.key_of(id))
        return payload if isinstance(payload, kind) else None

    def value(self, key: str) -> Payload | None:
        with self.connection() as connection:
            return _read.live(connection, key)

    def versions(self, key: str) -> list[Event]:
        """The events of a key, the live one first."""
        with self.connection() as connection:
            return _read.versions(connection, key)

    def scan(self, after: int = 0) -> Iterator[Event]:
        for start in range(after, self.head(), _SCANNED_AT_ONCE):
            yield from self.events(start, start + _SCANNED_AT_ONCE)

    def last_purge(self) -> int:
        with self.connection() as connection:
            return last_purge(connection)

    def last_delivery(self) -> int:
        with self.connection() as connection:
            return _arrivals.last_delivery(connection)

    def is_own(self, number: int) -> bool:
        """Whether an event was written here, and did not come from a remote."""
        return bool(
            self._one(f"SELECT 1 FROM events WHERE number = ? AND {_arrivals.IS_OWN}", number)
        )

    def reaches(self) -> dict[str, int]:
        """How many events of each origin it holds."""
        with self.connection() as connection:
            return dict(connection.execute("SELECT origin, sequence FROM heads"))

    def all_live(self, kind: type[_P]) -> list[_P]:
        with self.connection() as connection:
            keys = _read.keys_under(connection, kind.key_of(""))
            payloads = [_read.live(connection, key) for key in keys]
        return [payload for payload in payloads if isinstance(payload, kind)]

    def _one(self, query: str, *parameters: object) -> Any:
        with self.connection() as connection:
            row = connection.execute(query, parameters).fetchone()
        return row[0] if row else None
