"""The drawers projection: which events are live, and the drawers that they make."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from sqlalchemy import Connection, or_, select

from palacelog.ledger._events import (
    ChunkMined,
    ConversationMined,
    EditMade,
    ForgetSet,
    Payload,
    Retracted,
)
from palacelog.ledger._header import Event
from palacelog.projections._drawers import rows as drawer_rows
from palacelog.projections._drawers.composed import Composed
from palacelog.projections._drawers.composing import SOURCES, compose, placing, references
from palacelog.projections._drawers.shaping import (
    ABOUT_A_DRAWER,
    ABOUT_WINGS,
    Wings,
    edited,
    shaped,
    with_quotes,
)
from palacelog.projections._drawers.summaries import SUMMARIES, Dependants, compose_summary
from palacelog.projections._projector import Batch, Projector
from palacelog.projections._scope import Scope
from palacelog.projections._tables import among, drawers, passages, registers

_FOLLOWED = (*SOURCES, *ABOUT_WINGS, *ABOUT_A_DRAWER)
_BUNDLES_AT_ONCE = 2000


class _Register(NamedTuple):
    key: str
    stamp: str
    number: int
    is_set: bool
    bundle: str | None
    whole: str | None


class Drawers(Projector):
    NAME = "drawers"
    VERSION = 3

    def apply(self, batch: Batch) -> None:
        wave = _Wave(batch)
        for unit in batch.units:
            wave.take(unit)
        wave.flush()

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        return connection.execute(
            select(*drawer_rows.STATED, *(one for one in passages.c if one.name != "id"))
            .join_from(drawers, passages, drawers.c.passage == passages.c.id)
            .where(drawers.c.retired.is_(None))
            .order_by(drawers.c.id)
        )

    def bookkeeping(self, connection: Connection) -> Iterator[Sequence[Any]]:
        yield from connection.execute(select(registers).order_by(registers.c.key))
        yield from connection.execute(
            select(drawers.c.born, drawers.c.retired, *drawer_rows.STATED, passages.c.text)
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
        self._wings = self._load_wings()
        self._dependants = Dependants(self._connection)
        self._won: dict[str, _Register] = {}
        self._dirty: dict[str, int] = {}  # For each bundle, the last event of its unit.
        self._wholes: set[str | None] = set()

    def take(self, unit: Sequence[Event]) -> None:
        won: dict[str, _Register] = {}
        bundles: set[str | None] = set()
        for number, header, payload in unit:
            if payload is None or not (key := payload.key).startswith(_FOLLOWED):
                continue
            old = won.get(key) or self._held.get(key)
            if old and old.stamp >= header.stamp:
                continue
            is_set = not isinstance(payload, Retracted)
            new = won[key] = _Register(key, header.stamp, number, is_set, *placing(payload))
            bundles |= {new.bundle, old and old.bundle}
            if key.startswith(ChunkMined.key_of("")):
                bundles |= {new.whole, old and old.whole}
            elif key.startswith(ConversationMined.key_of("")):
                bundles |= self._bundles_in(key)
            elif key.startswith(SUMMARIES):
                self._dependants.note(payload)
        bundles |= self._dependants.of(bundles)
        ids = [key.partition(":")[2] for key in won if key.startswith(ABOUT_A_DRAWER)]
        is_about_wings = any(key.startswith(ABOUT_WINGS) for key in won)
        if ids or is_about_wings or not bundles.isdisjoint(self._dirty):
            self.flush()
        self._held |= won
        self._won |= won
        if ids:
            having = select(drawers.c.bundle).where(drawers.c.id.in_(among(ids)))
            bundles.update(self._connection.scalars(having))
        if is_about_wings:
            self._write_registers()
            earlier, self._wings = self._wings, self._load_wings()
            if changed := tuple(earlier.changed_in(self._wings)):
                bundles.update(self._connection.scalars(Scope(changed).select(drawers.c.bundle)))
        if ids or is_about_wings:
            bundles |= self._dependants.of(bundles)
        self._wholes |= {register.whole for register in won.values()}
        self._dirty |= dict.fromkeys(sorted(filter(None, bundles)), unit[-1].number)

    def flush(self) -> None:
        self._write_registers()
        # Summaries come last, since they are composed from the rows of their turns.
        for are_summaries in (False, True):
            dirty = (
                one for one in self._dirty.items() if one[0].startswith(SUMMARIES) == are_summaries
            )
            while some := dict(islice(dirty, _BUNDLES_AT_ONCE)):
                self._recompose(some)
        self._dirty, self._wholes = {}, set()

    def _recompose(self, at: dict[str, int]) -> None:
        bundles = defaultdict(list)
        members = self._live(registers.c.bundle.in_(among(at)))
        for register, event in members:
            bundles[register.bundle].append(event)
        referenced = self._by_key(chain.from_iterable(references(e.payload) for _, e in members))
        composed = {
            key: list(
                compose_summary(self._connection, bundles[key])
                if key.startswith(SUMMARIES)
                else compose(bundles[key], referenced)
            )
            for key in at
        }
        said = self._said_of(list(chain.from_iterable(composed.values())))
        for key, some in composed.items():
            composed[key] = list(
                with_quotes(edited(d, said.get(EditMade.key_of(d.id))) for d in some)
            )
        said |= self._said_of([one for some in composed.values() for one in some if one.cites])
        final = {key: list(shaped(some, self._wings, said)) for key, some in composed.items()}
        drawer_rows.replace(self._connection, final, at)

    def _said_of(self, some: Sequence[Composed]) -> dict[str, Payload | None]:
        keys = [prefix + drawer.id for prefix in ABOUT_A_DRAWER for drawer in some]
        keys += [ForgetSet.key_of(one.also_hidden_by) for one in some if one.also_hidden_by]
        return {key: event.payload for key, event in self._by_key(keys).items()} if keys else {}

    def _write_registers(self) -> None:
        if rows := [register._asdict() for register in self._won.values()]:
            self._connection.execute(registers.insert().prefix_with("OR REPLACE"), rows)
        self._won = {}

    def _load_wings(self) -> Wings:
        ranges = (registers.c.key.between(prefix, prefix + "~") for prefix in ABOUT_WINGS)
        return Wings(event.payload for _, event in self._live(or_(*ranges)))

    def _bundles_in(self, whole: str) -> set[str | None]:
        if whole in self._wholes:
            self.flush()
        return {register.bundle for register in self._registers(registers.c.whole == whole)}

    def _by_key(self, keys: Iterable[str]) -> dict[str, Event]:
        found = self._live(registers.c.key.in_(among(set(keys))))
        return {register.key: event for register, event in found}

    def _live(self, condition: Any) -> list[tuple[_Register, Event]]:
        found = self._registers(condition)
        events = self._batch.fetch(register.number for register in found)
        return [(register, events[register.number]) for register in found]

    def _registers(self, condition: Any) -> list[_Register]:
        rows = self._connection.execute(select(registers).where(condition))
        return [_Register(*row) for row in rows]
