"""The graph projection: stated facts, and those derived from surveys and drawers.

A *witness* is the key of a triple, a survey or a drawer that makes claims about facts.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, select

from palacelog.ledger.events import SurveyTaken, TripleStated, WingRenamed
from palacelog.ledger.renamings import Renamings
from palacelog.projections.declarations import declared, record_spellings
from palacelog.projections.drawers.model import ProposedFact, decode_gist
from palacelog.projections.erasure import Erasure, NeedsReplay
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
from palacelog.text.names import name_key

ClaimsByWitness = dict[str, Sequence[Claim]]
"""For the key of a triple, a survey or a drawer, all that it claims."""

_CLAIM = msgspec.json.Decoder(Claim)

_KEY_PREFIXES = (TripleStated.key_of(""), SurveyTaken.key_of(""))
_RENAMING = WingRenamed.key_of("")
_DRAWER_KINDS = ("exchange", "note", "diary")
_PROPOSED = msgspec.json.Decoder(list[ProposedFact])
_STATED = [triples.c[name] for name in Period._fields if name != "rank"]

_ClaimChanges = Iterator[tuple[int, str, Sequence[Claim]]]
"""As of an event number, a witness and all that it claims."""


def _apply_steps(connection: Connection, steps: Mapping[int, ClaimsByWitness]) -> None:
    """Update the claims and the triples from what some witnesses now claim.

    Each step is applied as of its event number, so that the rows do not depend on the batch.
    """
    final = {key: claimed for number in sorted(steps) for key, claimed in steps[number].items()}
    stored_facts = select(claims.c.witness, claims.c.fact).where(claims.c.witness.in_(among(final)))
    facts_of: defaultdict[str, set[str]] = defaultdict(set)
    for witness, fact in connection.execute(stored_facts):
        facts_of[witness].add(fact)
    new = (claim.fact for step in steps.values() for claimed in step.values() for claim in claimed)
    facts = {*new, *chain.from_iterable(facts_of.values())}
    claims_of = _stored_claims(connection, facts)
    rows = _TripleRows(connection, facts)
    for number in sorted(steps):
        touched: set[str] = set()
        for witness, claimed in steps[number].items():
            for fact in facts_of.pop(witness, ()):
                del claims_of[fact][witness]
                touched.add(fact)
            for claim in claimed:
                fact = claim.fact
                claims_of[fact][witness].append(claim)
                facts_of[witness].add(fact)
                touched.add(fact)
        for fact in sorted(touched):
            rows.set_periods(
                fact, periods(fact, chain.from_iterable(claims_of[fact].values())), number
            )
    rows.write()
    connection.execute(claims.delete().where(claims.c.witness.in_(among(final))))
    if stored := list(_claim_rows(final)):
        connection.execute(claims.insert(), stored)


def _stored_claims(connection: Connection, facts: set[str]) -> dict[str, dict[str, list[Claim]]]:
    """The claims about each fact, by witness."""
    found: dict[str, dict[str, list[Claim]]] = {fact: defaultdict(list) for fact in facts}
    for row in connection.execute(select(claims).where(claims.c.fact.in_(among(facts)))):
        found[row.fact][row.witness].append(_CLAIM.decode(row.claim))
    return found


def _claim_rows(by_witness: ClaimsByWitness) -> Iterator[dict[str, Any]]:
    for witness, claimed in by_witness.items():
        for position, claim in enumerate(claimed):
            encoded = msgspec.json.encode(claim).decode()
            yield {"witness": witness, "position": position, "fact": claim.fact, "claim": encoded}


class _TripleRows:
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

    def set_periods(self, fact: str, wanted: set[Period], number: int) -> None:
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


class Graph(Projector):
    NAME = "graph"
    VERSION = 6

    def apply(self, batch: Batch) -> None:
        steps: defaultdict[int, ClaimsByWitness] = defaultdict(dict)
        for number, witness, claimed in (*_renamed(batch), *_from_drawers(batch)):
            steps[number][witness] = claimed
        if steps:
            _apply_steps(batch.connection, steps)

    def erase(self, erasure: Erasure) -> None:
        """A fact goes with its drawers, unless anything else has ever made a claim about it."""
        connection, is_erased = erasure.connection, drawers.c.row.in_(among(erasure.rows))
        erased = list(_drawer_claims(connection, drawers.c.born, is_erased))
        claimed = [claim for _, _, of_drawer in erased for claim in of_drawer]
        facts = {claim.fact for claim in claimed}
        erasure.delete(claims.c.witness, {witness for _, witness, _ in erased})
        erasure.delete(triples.c.fact, facts)
        erasure.account_for(stamps)
        if claimed and _has_other_witness(erasure, claimed):
            raise NeedsReplay("the history of a fact has other witnesses too")

    def content(self, connection: Connection) -> Iterator[Sequence[Any]]:
        live = select(*_STATED).where(triples.c.retired.is_(None))
        yield from connection.execute(live.order_by(*_STATED))

    def bookkeeping(self, connection: Connection) -> Iterator[Sequence[Any]]:
        for table in (stamps, claims):
            yield from connection.execute(select(table).order_by(*table.primary_key))
        history = [column for column in triples.c if column.name != "row"]
        yield from connection.execute(select(*history).order_by(*history))


def _has_other_witness(erasure: Erasure, claimed: Sequence[Claim]) -> bool:
    connection, facts = erasure.connection, {claim.fact for claim in claimed}
    if connection.scalar(select(claims.c.fact).where(claims.c.fact.in_(among(facts)))):
        return True
    predicates = {name_key(claim.predicate) for claim in claimed}
    for _, header, payload in erasure.remaining_of(TripleStated, SurveyTaken):
        for claim in of_payload(payload, header.stamp) if payload else ():
            # A survey's facts have had each name that its wing had.
            may_be_renamed = not claim.stated_id and name_key(claim.predicate) in predicates
            if may_be_renamed or claim.fact in facts:
                return True
    is_past = drawers.c.retired.is_not(None) & drawers.c.row.not_in(among(erasure.rows))
    past = _drawer_claims(connection, drawers.c.born, is_past)
    return any(claim.fact in facts for _, _, of_drawer in past for claim in of_drawer)


def _renamed(batch: Batch) -> _ClaimChanges:
    """What triples and surveys claim, under the names that wings have after each event."""
    steps: defaultdict[int, ClaimsByWitness] = defaultdict(dict)
    for number, witness, claimed in _from_events(batch):
        steps[number][witness] = claimed
    renamings = {
        unit[-1].number
        for unit in batch.units
        if any(payload and payload.key.startswith(_RENAMING) for *_, payload in unit)
    }
    if not (steps or renamings):
        return
    held: ClaimsByWitness = {}
    if renamings:
        stored = select(claims).where(~claims.c.witness.startswith("drawer:"))
        rows = batch.connection.execute(stored.order_by(*claims.primary_key))
        for witness, own in groupby(rows, key=lambda row: row.witness):
            held[witness] = [_CLAIM.decode(row.claim) for row in own]
    wings = Renamings(declared(batch.connection, WingRenamed, batch.after))
    for number in sorted({*steps, *renamings}):
        changed = steps[number]
        if number in renamings:
            wings = Renamings(declared(batch.connection, WingRenamed, number))
        for witness, claimed in (held | changed if number in renamings else changed).items():
            now = [claim.under(wings) for claim in claimed]
            if witness in changed or now != claimed:
                held[witness] = now
                yield number, witness, now


def _from_events(batch: Batch) -> _ClaimChanges:
    # A unit takes effect at its last event, so `known_at` never shows half of one.
    events = [
        (unit[-1].number, payload.key, header.stamp, of_payload(payload, header.stamp))
        for unit in batch.units
        for _, header, payload in unit
        if payload and payload.key.startswith(_KEY_PREFIXES)
    ]
    if not events:
        return
    stored = select(stamps).where(stamps.c.key.in_(among(key for _, key, _, _ in events)))
    latest = {row.key: row.stamp for row in batch.connection.execute(stored)}
    for number, key, stamp, claimed in events:
        if stamp > latest.get(key, ""):
            latest[key] = stamp
            yield number, key, claimed
    rows = [{"key": key, "stamp": stamp} for key, stamp in latest.items()]
    batch.connection.execute(stamps.insert().prefix_with("OR REPLACE"), rows)
    stamped = ((stamp, claim) for _, _, stamp, claimed in events for claim in claimed)
    record_spellings(
        batch.connection, (name for stamp, claim in stamped for name in claim.spellings(stamp))
    )


def _from_drawers(batch: Batch) -> _ClaimChanges:
    """Retirements come first, so that the version born at the same event has the last word."""
    born, retired = drawers.c.born, drawers.c.retired
    for number, witness, _ in _drawer_claims(batch.connection, retired, retired > batch.after):
        yield number, witness, ()
    yield from _drawer_claims(batch.connection, born, born > batch.after)


def _drawer_claims(
    connection: Connection, number: ColumnElement[int], condition: ColumnElement[bool]
) -> _ClaimChanges:
    row = drawers.c
    changed = (
        select(number, row.id, row.wing, row.time, passages.c.text, passages.c.gist, row.proposed)
        .join_from(drawers, passages, row.passage == passages.c.id)
        .where(condition, row.kind.in_(_DRAWER_KINDS) | row.proposed.is_not(None))
        .where(row.retired.is_distinct_from(row.born))
    )
    for at, id, wing, time, text, gist, proposed in connection.execute(changed):
        if claimed := (
            of_summary(wing, _PROPOSED.decode(proposed))
            if proposed
            else of_drawer(id, wing, time, decode_gist(gist).asserted(text))
        ):
            yield at, f"drawer:{id}", claimed
