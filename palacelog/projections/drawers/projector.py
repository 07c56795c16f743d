"""The drawers projection: which events are live, and the rows of the drawers that they make."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, bindparam, func, or_, select

from palacelog.ledger.events import (
    ChunkMined,
    ConversationMined,
    EditMade,
    Event,
    ForgetSet,
    Payload,
    Retracted,
)
from palacelog.projections.drawers.compose import (
    SOURCES,
    SUMMARIES,
    Dependants,
    compose,
    compose_summary,
    placing,
    references,
)
from palacelog.projections.drawers.model import Composed
from palacelog.projections.drawers.overrides import (
    ABOUT_A_DRAWER,
    ABOUT_WINGS,
    Wings,
    edited,
    shaped,
    with_quotes,
)
from palacelog.projections.scope import Scope
from palacelog.projections.tables import Batch, Projector, among, drawers, passages, registers
from palacelog.text.names import make_id

# Bringing the rows of some bundles in line with their drawers, and keeping what they were.

_LOCAL = ("row", "born", "retired", "passage")

STATED = [one for one in drawers.c if one.name not in (*_LOCAL, "room")]
"""The columns that a drawer's own events decide. The rooms projector sets `room`."""

_COMPARED = [*STATED, drawers.c.passage]


def replace(
    connection: Connection, bundles: Mapping[str, Sequence[Composed]], at: Mapping[str, int]
) -> None:
    """Retire and add rows where a bundle's drawers have changed, as of its event number in `at`."""
    composed = [(bundle, drawer) for bundle in sorted(bundles) for drawer in bundles[bundle]]
    composed.sort(key=lambda pair: at[pair[0]])
    passage_ids = _passages(connection, [drawer for _, drawer in composed])
    wanted, hidden = {}, {}
    for (bundle, drawer), passage in zip(composed, passage_ids, strict=True):
        row = _row(bundle, drawer, passage)
        if drawer.is_hidden:
            hidden[drawer.id] = row
        else:
            wanted[tuple(row.values())] = row
    live = select(drawers.c.row, *_COMPARED).where(
        drawers.c.bundle.in_(among(bundles)), drawers.c.retired.is_(None)
    )
    outdated = [
        {"old": row.row, "retired": at[row.bundle]}
        for row in connection.execute(live)
        if wanted.pop(tuple(row[1:]), None) is None
    ]
    if outdated:
        connection.execute(drawers.update().where(drawers.c.row == bindparam("old")), outdated)
    new = [_spanning(row, at[row["bundle"]], None) for row in wanted.values()]
    if hidden:
        # A replica may hear of a forgetting first. An empty span still ties the id to its bundle.
        known = set(connection.scalars(select(drawers.c.id).where(drawers.c.id.in_(among(hidden)))))
        unknown = (row for id, row in hidden.items() if id not in known)
        new += [_spanning(row, at[row["bundle"]], at[row["bundle"]]) for row in unknown]
    if new:
        connection.execute(drawers.insert(), new)


def _spanning(row: dict[str, Any], born: int, retired: int | None) -> dict[str, Any]:
    return {**row, "room": row["fallback"], "born": born, "retired": retired}


def _row(bundle: str, drawer: Composed, passage: int) -> dict[str, Any]:
    values = drawer._asdict() | {
        "bundle": bundle,
        "passage": passage,
        "choices": msgspec.json.encode(drawer.rooms.names).decode(),
        "work": drawer.work and msgspec.json.encode(drawer.work).decode(),
        "proposed": msgspec.json.encode(drawer.proposed).decode() if drawer.proposed else None,
        "files": "".join(f"/{path}\n" for path in _files(drawer)) or None,
        "fallback": drawer.rooms.fallback,
        "instant": datetime.fromisoformat(drawer.time).timestamp(),
        "messages": msgspec.json.encode(drawer.messages).decode(),
    }
    return {column.name: values[column.name] for column in _COMPARED}


def _files(drawer: Composed) -> Sequence[str]:
    if drawer.work:
        return [*drawer.work.files_changed, *drawer.work.files_read]
    return [drawer.source] if drawer.source and drawer.kind == "file" else []


def _passages(connection: Connection, composed: Sequence[Composed]) -> list[int]:
    """Store the texts that are new, and return the passage of each drawer."""
    rows = []
    for drawer in composed:
        segments = msgspec.json.encode(drawer.segments).decode()
        gist = msgspec.json.encode(drawer.gist).decode()
        row = {"segments": segments, "gist": gist, "context": drawer.context, "text": drawer.text}
        rows.append({"hash": make_id(len(drawer.context), *row.values()), **row})
    stored = select(passages.c.hash, passages.c.id).where(
        passages.c.hash.in_(among(row["hash"] for row in rows))
    )
    ids: dict[str, int] = {hash: id for hash, id in connection.execute(stored)}  # noqa: C416
    last = connection.scalar(select(func.max(passages.c.id))) or 0
    new: list[dict[str, Any]] = []
    for row in rows:
        if row["hash"] not in ids:
            ids[row["hash"]] = last = last + 1
            new.append({**row, "id": last})
    if new:
        connection.execute(passages.insert(), new)
    return [ids[row["hash"]] for row in rows]


# The drawers projection: which events are live, and the drawers that they make.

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
            select(*STATED, *(one for one in passages.c if one.name != "id"))
            .join_from(drawers, passages, drawers.c.passage == passages.c.id)
            .where(drawers.c.retired.is_(None))
            .order_by(drawers.c.id)
        )

    def bookkeeping(self, connection: Connection) -> Iterator[Sequence[Any]]:
        yield from connection.execute(select(registers).order_by(registers.c.key))
        yield from connection.execute(
            select(drawers.c.born, drawers.c.retired, *STATED, passages.c.text)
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
        replace(self._connection, final, at)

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
