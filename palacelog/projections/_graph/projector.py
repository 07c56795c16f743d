"""The graph projection: stated facts, and those derived from surveys and drawers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, select

from palacelog.ledger._events import SurveyTaken, TripleStated
from palacelog.projections._drawers.composed import Proposed
from palacelog.projections._graph.claims import Claim, of_drawer, of_payload, of_summary
from palacelog.projections._graph.periods import Period
from palacelog.projections._graph.revising import Testimony, revise
from palacelog.projections._graph.tables import claims, stamps, triples
from palacelog.projections._projector import Batch, Projector
from palacelog.projections._spellings import spell
from palacelog.projections._tables import among, drawers, passages

_KEYS = (TripleStated.key_of(""), SurveyTaken.key_of(""))
_SPOKEN_KINDS = ("exchange", "note", "diary")
_PROPOSED = msgspec.json.Decoder(list[Proposed])
_STATED = [triples.c[name] for name in Period._fields if name != "rank"]

_Said = Iterator[tuple[int, str, Sequence[Claim]]]
"""As of an event number, a witness and all that it claims."""


class Graph(Projector):
    NAME = "graph"
    VERSION = 3

    def apply(self, batch: Batch) -> None:
        steps: defaultdict[int, Testimony] = defaultdict(dict)
        for number, witness, said in (*_from_events(batch), *_from_drawers(batch)):
            steps[number][witness] = said
        if steps:
            revise(batch.connection, steps)

    def content(self, connection: Connection) -> Iterator[Sequence[Any]]:
        live = select(*_STATED).where(triples.c.retired.is_(None))
        yield from connection.execute(live.order_by(*_STATED))

    def bookkeeping(self, connection: Connection) -> Iterator[Sequence[Any]]:
        for table in (stamps, claims):
            yield from connection.execute(select(table).order_by(*table.primary_key))
        history = [column for column in triples.c if column.name != "row"]
        yield from connection.execute(select(*history).order_by(*history))


def _from_events(batch: Batch) -> _Said:
    # A unit takes effect at its last event, so `known_at` never shows half of one.
    ours = [
        (unit[-1].number, payload.key, header.stamp, of_payload(payload, header.stamp))
        for unit in batch.units
        for _, header, payload in unit
        if payload and payload.key.startswith(_KEYS)
    ]
    if not ours:
        return
    held = select(stamps).where(stamps.c.key.in_(among(key for _, key, _, _ in ours)))
    latest = {row.key: row.stamp for row in batch.connection.execute(held)}
    for number, key, stamp, said in ours:
        if stamp > latest.get(key, ""):
            latest[key] = stamp
            yield number, key, said
    rows = [{"key": key, "stamp": stamp} for key, stamp in latest.items()]
    batch.connection.execute(stamps.insert().prefix_with("OR REPLACE"), rows)
    claimed = ((stamp, claim) for _, _, stamp, said in ours for claim in said)
    spell(batch.connection, (one for stamp, claim in claimed for one in claim.spellings(stamp)))


def _from_drawers(batch: Batch) -> _Said:
    """Retirements come first, so that the version born at the same event has the last word."""
    for number, witness, _ in _claiming(batch, drawers.c.retired):
        yield number, witness, ()
    yield from _claiming(batch, drawers.c.born)


def _claiming(batch: Batch, number: ColumnElement[int]) -> _Said:
    row = drawers.c
    changed = (
        select(number, row.id, row.wing, row.time, passages.c.text, row.proposed)
        .join_from(drawers, passages, row.passage == passages.c.id)
        .where(number > batch.after, row.kind.in_(_SPOKEN_KINDS) | row.proposed.is_not(None))
        .where(row.retired.is_distinct_from(row.born))
    )
    for at, id, wing, time, text, proposed in batch.connection.execute(changed):
        if said := (
            of_summary(wing, _PROPOSED.decode(proposed))
            if proposed
            else of_drawer(id, wing, time, text)
        ):
            yield at, f"drawer:{id}", said
