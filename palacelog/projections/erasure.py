"""Taking purged events out of the views, so that they equal a replay without needing one.

A replay is always right, and is what happens unless every erased event is of a type listed here,
every projector has an `erase` method, each of those succeeds, and between them they account for
every table. So a new type, projector or table makes a purge slower until it takes part, and never
leaves text behind.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, Protocol, runtime_checkable

from sqlalchemy import Column, Connection, Table

from palacelog.ledger import events as kinds
from palacelog.ledger.events import Event, Payload
from palacelog.ledger.mentions import naming, of_kinds, with_words
from palacelog.ledger.store import Ledger
from palacelog.projections.tables import Batch, among, checkpoints, drawers, metadata, passages
from palacelog.text.wording import words_of

ERASABLE = (
    kinds.NoteSaved,
    kinds.DiaryWritten,
    kinds.MemoryImported,
    kinds.CommitMined,
    kinds.FileMined,
    kinds.ChunkMined,
    kinds.ConversationMined,
    kinds.MessageMined,
    kinds.HookHeard,
    kinds.ToolUsed,
    kinds.SummaryWritten,
    kinds.EditMade,
    kinds.MoveMade,
    kinds.PinSet,
    kinds.ForgetSet,
    kinds.ReplacementSet,
    kinds.RuleJudged,
    kinds.SessionSeen,
    kinds.PathMoved,
)
"""The types whose traces, and those of their retractions, the projectors' `erase` methods know."""


class NeedsReplay(Exception):
    """What would be left cannot be told from the rows that there are."""


@runtime_checkable
class Erasing(Protocol):
    def erase(self, erasure: "Erasure") -> None:
        """Leave the rows that a replay without the erased events gives, or raise NeedsReplay.

        Projectors are called in their usual order. Each table of theirs has to be given to
        `erasure.delete` or `erasure.account_for`.
        """


class Erasure:
    """One purge, as the projectors see it.

    Drawers go only as whole bundles, with all their versions. The drawers projector finds them and
    retires them, so that `retirement` shows the others an ordinary change. Their rows and passages
    can be read until `finish`.
    """

    def __init__(
        self, connection: Connection, ledger: Ledger, position: int, events: Iterable[Event]
    ) -> None:
        self.connection = connection
        self.position = position
        """The checkpoint of the views. Later events, erased or not, have left no trace in them."""
        self.events = [event for event in events if event.payload and event.number <= position]
        """What was erased, with the payloads that the ledger no longer has."""
        self.bundles: Collection[str] = ()
        """The bundles that go."""
        self.rows: Collection[int] = ()
        """The rows of `drawers` that go."""
        self.passages: Collection[int] = ()
        """The passages that no other row has."""
        self._ledger = ledger
        self._accounted = {checkpoints.name}
        prefixes = tuple(kind.key_of("") for kind in ERASABLE)
        for _, header, payload in self.events:
            if payload and not payload.key.startswith(prefixes):
                raise NeedsReplay(f"an event of the type {header.type} is erased")

    def keys(self, *prefixes: str) -> set[str]:
        """The erased keys with these prefixes. Each has to have lost all of its versions."""
        erased = (payload.key for _, _, payload in self.events if payload)
        keys = {key for key in erased if key.startswith(prefixes)}
        for key in keys:
            if any(event.number <= self.position for event in self._ledger.versions(key)):
                raise NeedsReplay("a key keeps some of its versions")
        return keys

    def delete(self, column: Column[Any], values: Collection[object]) -> None:
        """Delete the rows that have one of the values, and account for their table."""
        self.account_for(column.table)
        if values:
            self.connection.execute(column.table.delete().where(column.in_(among(values))))

    def account_for(self, *tables: Table) -> None:
        """Say that the caller makes these tables what a replay would."""
        self._accounted.update(table.name for table in tables)

    def retirement(self) -> Batch:
        """A batch in which the drawers are retired, for a projector that keeps no history."""
        return Batch(self.connection, self.position, [], self._fetch, {})

    def remaining_of(self, *types: type[Payload]) -> Iterator[Event]:
        """Every remaining event of these types, live or not."""
        return self._seen(of_kinds(self._ledger, *types))

    def remaining(self, ids: Iterable[str]) -> Iterator[Event]:
        """Every remaining event that names one of these ids, live or not, and perhaps others."""
        return self._seen(naming(self._ledger, ids))

    def remaining_with(self, names: Iterable[str]) -> Iterator[Event]:
        """Like `remaining`, for the keys of names, which events may spell in any way."""
        phrases = (words_of(name) if name.isascii() else () for name in names)
        return self._seen(with_words(self._ledger, phrases))

    def end_of_unit(self, event: Event) -> int:
        if event.header.closes:
            return event.number
        with self._ledger.connection() as connection:
            query = "SELECT min(number) FROM events WHERE number > ? AND closes"
            return int(connection.execute(query, (event.number,)).fetchone()[0])

    def finish(self) -> None:
        self.delete(drawers.c.row, self.rows)
        self.delete(passages.c.id, self.passages)
        if left := sorted(metadata.tables.keys() - self._accounted):
            raise NeedsReplay(f"no projector erases from {', '.join(left)}")

    def _seen(self, events: Iterable[Event]) -> Iterator[Event]:
        return (event for event in events if event.number <= self.position)

    def _fetch(self, numbers: Iterable[int]) -> dict[int, Event]:
        return self._ledger.numbered(list(numbers))
