"""The graph projection: stated facts, and those derived from surveys and drawers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, select

from palacelog.ledger.events import SurveyTaken, TripleStated
from palacelog.projections.declarations import spell
from palacelog.projections.drawers.model import Proposed
from palacelog.projections.graph.claims import (
    Claim,
    Period,
    of_drawer,
    of_payload,
    of_summary,
    periods,
)
from palacelog.projections.graph.tables import claims, stamps, triples
from palacelog.projections.tables import Batch, Projector, among, drawers, passages

# Bringing the claims and the triples in line with what some witnesses now say.

Testimony = dict[str, Sequence[Claim]]
"""For the key of a triple, a survey or a drawer, all that it claims."""

_CLAIM = msgspec.json.Decoder(Claim)


def revise(connection: Connection, steps: Mapping[int, Testimony]) -> None:
    """Take each step as of its event number, so that the rows do not depend on the batch."""
    final = {key: said for number in sorted(steps) for key, said in steps[number].items()}
    held = select(claims.c.witness, claims.c.fact).where(claims.c.witness.in_(among(final)))
    facts_of: defaultdict[str, set[str]] = defaultdict(set)
    for witness, fact in connection.execute(held):
        facts_of[witness].add(fact)
    new = (claim.fact for step in steps.values() for said in step.values() for claim in said)
    facts = {*new, *chain.from_iterable(facts_of.values())}
    evidence = _evidence(connection, facts)
    rows = _Rows(connection, facts)
    for number in sorted(steps):
        touched: set[str] = set()
        for witness, said in steps[number].items():
            for fact in facts_of.pop(witness, ()):
                del evidence[fact][witness]
                touched.add(fact)
            for claim in said:
                fact = claim.fact
                evidence[fact][witness].append(claim)
                facts_of[witness].add(fact)
                touched.add(fact)
        for fact in sorted(touched):
            rows.become(fact, periods(fact, chain.from_iterable(evidence[fact].values())), number)
    rows.write()
    connection.execute(claims.delete().where(claims.c.witness.in_(among(final))))
    if stored := list(_claim_rows(final)):
        connection.execute(claims.insert(), stored)


def _evidence(connection: Connection, facts: set[str]) -> dict[str, dict[str, list[Claim]]]:
    """The claims about each fact, by witness."""
    found: dict[str, dict[str, list[Claim]]] = {fact: defaultdict(list) for fact in facts}
    for row in connection.execute(select(claims).where(claims.c.fact.in_(among(facts)))):
        found[row.fact][row.witness].append(_CLAIM.decode(row.claim))
    return found


def _claim_rows(testimony: Testimony) -> Iterator[dict[str, Any]]:
    for witness, said in testimony.items():
        for position, claim in enumerate(said):
            encoded = msgspec.json.encode(claim).decode()
            yield {"witness": witness, "position": position, "fact": claim.fact, "claim": encoded}


class _Rows:
    """The live rows of some facts. They change in memory, and are written once."""

    def __init__(self, connection: Connection, facts: set[str]) -> None:
        self._connection = connection
        self._live: dict[str, dict[Period, dict[str, Any]]] = {fact: {} for fact in facts}
        self._stored: list[dict[str, Any]] = []
        self._new: list[dict[str, Any]] = []
        # With `retired` in the condition, SQLite may walk every live row instead.
        columns = (triples.c[name] for name in ("row", "retired", *Period._fields))
        for row in connection.execute(select(*columns).where(triples.c.fact.in_(among(facts)))):
            if row.retired is None:
                self._stored.append({"old": row.row, "retired": None})
                self._live[row.fact][Period(*row[2:])] = self._stored[-1]

    def become(self, fact: str, wanted: set[Period], number: int) -> None:
        live = self._live[fact]
        for period in live.keys() - wanted:
            live.pop(period)["retired"] = number
        for period in wanted - live.keys():
            live[period] = {**period._asdict(), "born": number, "retired": None}
            self._new.append(live[period])

    def write(self) -> None:
        if outdated := [row for row in self._stored if row["retired"] is not None]:
            update = triples.update().where(triples.c.row == bindparam("old"))
            self._connection.execute(update, outdated)
        if self._new:
            self._connection.execute(triples.insert(), self._new)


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
