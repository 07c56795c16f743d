"""The drawers projection: which events are live, and the drawers that they make."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from palacelog.ledger._events import ChunkMined, ConversationMined, FileMined
from palacelog.ledger._header import Event
from palacelog.projections import _drawer_rows
from palacelog.projections._composing import compose, placing, references
from palacelog.projections._projector import Batch, Projector
from palacelog.projections._tables import among, drawers, passages, registers


class _Register(NamedTuple):
    key: str
    stamp: str
    number: int
    bundle: str | None
    whole: str | None


class Drawers(Projector):
    NAME = "drawers"
    VERSION = 1

    def apply(self, batch: Batch) -> None:
        wave = _Wave(batch)
        for unit in batch.units:
            wave.take(unit)
        wave.flush()

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        return connection.execute(
            select(*_drawer_rows.STATED, *(one for one in passages.c if one.name != "id"))
            .join_from(drawers, passages, drawers.c.passage == passages.c.id)
            .where(drawers.c.retired.is_(None))
            .order_by(drawers.c.id)
        )

    def bookkeeping(self, connection: Connection) -> Iterator[Sequence[Any]]:
        yield from connection.execute(select(registers).order_by(registers.c.key))
        yield from connection.execute(
            select(drawers.c.born, drawers.c.retired, *_drawer_rows.STATED, passages.c.text)
            .join_from(drawers, passages, drawers.c.passage == passages.c.id)
            .order_by(drawers.c.id, drawers.c.born)
        )


class _Wave:
    """Units that touch different bundles, and can therefore share their SQL statements.

    A unit that touches a waiting bundle flushes the wave first, so the rows and their spans are
    those that one unit at a time would give.
    """

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._connection = batch.connection
        keys = [event.payload.key for event in batch.events() if event.payload]
        self._held = {one.key: one for one in self._registers(registers.c.key.in_(among(keys)))}
        self._won: dict[str, _Register] = {}
        self._dirty: dict[str, int] = {}  # For each bundle, the last event of its unit.
        self._wholes: set[str | None] = set()

    def take(self, unit: Sequence[Event]) -> None:
        won: dict[str, _Register] = {}
        bundles: set[str | None] = set()
        for number, header, payload in unit:
            if payload is None or (place := placing(payload)) is None:
                continue
            old = won.get(payload.key) or self._held.get(payload.key)
            if old and old.stamp >= header.stamp:
                continue
            won[payload.key] = _Register(payload.key, header.stamp, number, *place)
            bundles |= {place[0], old and old.bundle}
            if isinstance(payload, ChunkMined):
                bundles.add(FileMined.key_of(payload.file))
            elif isinstance(payload, ConversationMined):
                bundles |= self._bundles_in(payload.key)
        if not bundles.isdisjoint(self._dirty):
            self.flush()
        self._held |= won
        self._won |= won
        self._wholes |= {register.whole for register in won.values()}
        self._dirty |= dict.fromkeys(filter(None, bundles), unit[-1].number)

    def flush(self) -> None:
        if self._won:
            rows = [register._asdict() for register in self._won.values()]
            self._connection.execute(registers.insert().prefix_with("OR REPLACE"), rows)
        if self._dirty:
            members = self._live(registers.c.bundle.in_(among(self._dirty)))
            needed = set(chain.from_iterable(references(event.payload) for _, event in members))
            found = self._live(registers.c.key.in_(among(needed)))
            referenced = {register.key: event for register, event in found}
            bundles = defaultdict(list)
            for register, event in members:
                bundles[register.bundle].append(event)
            composed = {key: list(compose(bundles[key], referenced)) for key in self._dirty}
            _drawer_rows.replace(self._connection, composed, self._dirty)
        self._won, self._dirty, self._wholes = {}, {}, set()

    def _bundles_in(self, whole: str) -> set[str | None]:
        if whole in self._wholes:
            self.flush()
        return {register.bundle for register in self._registers(registers.c.whole == whole)}

    def _live(self, condition: Any) -> list[tuple[_Register, Event]]:
        found = self._registers(condition)
        events = self._batch.fetch(register.number for register in found)
        return [(register, events[register.number]) for register in found]

    def _registers(self, condition: Any) -> list[_Register]:
        rows = self._connection.execute(select(registers).where(condition))
        return [_Register(*row) for row in rows]
