"""Feeding the ledger's events to the projectors of one generation of the views."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, select

from palacelog.ledger.events import Event
from palacelog.ledger.store import Ledger
from palacelog.projections.analyses import caching
from palacelog.projections.branches import Branches
from palacelog.projections.changes import Replacements
from palacelog.projections.declarations import Declarations, Spellings
from palacelog.projections.drawers.projector import Drawers
from palacelog.projections.erasure import Erasing, Erasure, NeedsReplay
from palacelog.projections.facts import Facts
from palacelog.projections.file_changes import FileChanges
from palacelog.projections.graph.projector import Graph
from palacelog.projections.keywords import Keywords
from palacelog.projections.lessons import Lessons
from palacelog.projections.proposals import Proposals
from palacelog.projections.rooms import Rooms
from palacelog.projections.rules import Rules
from palacelog.projections.tables import Batch, Projector, checkpoints, metadata
from palacelog.projections.ties import Ties

PROJECTORS: tuple[Projector, ...] = (
    Spellings(),
    Declarations(),
    Drawers(),
    Keywords(),
    Rooms(),
    Replacements(),
    Proposals(),
    Facts(),
    Rules(),
    FileChanges(),
    Graph(),
    Ties(),
    Branches(),
    Lessons(),
)
"""In the order in which they run. They advance together, so a reader sees one moment."""

# Large enough to spread a transaction's cost, small enough to keep the write lock briefly.
BATCH_EVENTS = 2000
_CHECKPOINTS = select(checkpoints)


class Checkpoint(NamedTuple):
    number: int
    hash: str
    versions: dict[str, int]
    purge: int
    """The last purge that had been done when this generation was begun or copied."""
    delivery: int
    """Likewise, the last delivery of withheld payloads."""


def versions() -> dict[str, int]:
    return {projector.NAME: projector.VERSION for projector in PROJECTORS}


def create(connection: Connection, ledger: Ledger) -> None:
    metadata.create_all(connection, checkfirst=False)
    for projector in PROJECTORS:
        projector.create(connection)
    rows = [{"projection": name, "version": version} for name, version in versions().items()]
    begun = {"purge": ledger.last_purge(), "delivery": ledger.last_delivery()}
    connection.execute(checkpoints.insert().values(number=0, hash="", **begun), rows)


def checkpoint(connection: Connection) -> Checkpoint:
    rows = connection.execute(_CHECKPOINTS).all()
    number, hash = min(((row.number, row.hash) for row in rows), default=(0, ""))
    begun = (rows[0].purge, rows[0].delivery) if rows else (0, 0)
    return Checkpoint(number, hash, {row.projection: row.version for row in rows}, *begun)


def advance(connection: Connection, ledger: Ledger, through: int, *, afresh: bool = False) -> int:
    """Apply one batch of the events up to `through`, and return the checkpoint.

    With `afresh` every text is analysed, whatever the cache has.
    """
    start = checkpoint(connection)
    if (after := start.number) >= through:
        return after
    units = ledger.units(after, about=min(BATCH_EVENTS, through - after))
    known = {event.number: event for unit in units for event in unit}

    def fetch(numbers: Iterable[int]) -> dict[int, Event]:
        known.update(ledger.numbered([number for number in numbers if number not in known]))
        return known

    batch = Batch(connection, after, units, fetch, {})
    with nullcontext() if afresh else caching(ledger, start.purge, is_first_batch=not after):
        for projector in PROJECTORS:
            projector.apply(batch)
    number = units[-1][-1].number
    connection.execute(checkpoints.update().values(number=number, hash=ledger.hash_at(number)))
    return number


def erase(connection: Connection, ledger: Ledger, events: Iterable[Event]) -> None:
    """Take out all traces of these events, which the ledger has lost, or raise NeedsReplay."""
    erasure = Erasure(connection, ledger, checkpoint(connection).number, events)
    for projector in PROJECTORS:
        if not isinstance(projector, Erasing):
            raise NeedsReplay(f"the projector {projector.NAME} cannot erase")
        projector.erase(erasure)
    erasure.finish()


def record_purge(connection: Connection, number: int) -> None:
    connection.execute(checkpoints.update().values(purge=number))


class Digests(NamedTuple):
    content: dict[str, str]
    bookkeeping: dict[str, str]

    @property
    def overall(self) -> str:
        return _hashed(sorted(self.content.items()))


def digests(connection: Connection) -> Digests:
    return Digests(
        {projector.NAME: _hashed(projector.content(connection)) for projector in PROJECTORS},
        {projector.NAME: _hashed(projector.bookkeeping(connection)) for projector in PROJECTORS},
    )


def _hashed(rows: Iterable[Sequence[Any]]) -> str:
    digest = hashlib.sha256()
    for row in rows:
        digest.update(msgspec.json.encode(tuple(row)))
    return digest.hexdigest()
