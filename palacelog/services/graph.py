"""Putting questions to the graph's views, and saying what a write to it did."""

from collections.abc import Sequence
from datetime import date, datetime

from sqlalchemy import Connection

from palacelog.ledger.drafts.triples import entity_key, holds
from palacelog.ledger.events import TripleStated
from palacelog.ledger.store import Receipt
from palacelog.projections.graph import queries
from palacelog.projections.graph.queries import by_time
from palacelog.projections.graph.tables import Span
from palacelog.results import Fact, FactChange, FactStats, Overview
from palacelog.services.access import Reading
from palacelog.services.requests import Filters, local_now
from palacelog.services.runtime import Parts

# Saying what a write to the graph did, and what is odd about it.

_NAMED_CONFLICTS = 3


def change_of(receipt: Receipt) -> FactChange:
    now = local_now()
    *superseded, fact = (
        Fact(
            subject=period.subject,
            predicate=period.predicate,
            object=period.object,
            valid_from=period.valid_from,
            valid_to=period.valid_to,
            current=holds(period, now),
            confidence=period.confidence,
            source=period.source,
            derived=False,
            wing=period.wing,
            id=period.id,
        )
        for period, _ in receipt.outcomes
        if isinstance(period, TripleStated)
    )
    return FactChange(
        id=fact.id,
        fact=fact,
        superseded=superseded[0] if superseded else None,
        changed=receipt.events > 0,
        warnings=[],
        removed=dict(receipt.removed),
    )


def as_stated(fact: Fact) -> TripleStated:
    """A derived fact, as the user would have stated it."""
    return TripleStated(
        id=fact.id,
        subject=fact.subject,
        predicate=fact.predicate,
        object=fact.object,
        valid_from=fact.valid_from,
        valid_to=fact.valid_to,
        wing=fact.wing,
    )


def conflict(fact: Fact, current: Sequence[Fact]) -> str | None:
    """A warning, if `current` has other values for the fact's subject and predicate."""
    others = [one for one in current if entity_key(one.object) != entity_key(fact.object)]
    if not others:
        return None
    named = ", ".join(repr(str(one)) for one in others[:_NAMED_CONFLICTS])
    more = " and more" if len(others) > _NAMED_CONFLICTS else ""
    return (
        f"{str(fact)!r} conflicts with {named}{more}. It is stored all the same; "
        "`palacelog kg invalidate` ends what no longer holds."
    )


# Putting questions to the graph's views. Importing this loads SQLAlchemy.


class GraphReading:
    def __init__(self, parts: Parts, reading: Reading) -> None:
        self._reading = reading
        self._parts = parts

    def facts(
        self,
        alternatives: Sequence[dict[str, str]],
        *,
        entity: str | None = None,
        as_of: date | datetime | None = None,
        known_at: int | datetime | None = None,
        include_ended: bool = False,
        all_time: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Fact]:
        number = self._number(known_at)

        def ask(views: Connection) -> list[Fact]:
            question = queries.Question(local_now(), as_of, number, include_ended, all_time)
            found = queries.facts(
                views, question, alternatives, entity=entity, limit=limit, offset=offset
            )
            return self._reading.visible(views, found, Filters())

        return self._parts.read(ask)

    def overview(
        self,
        entity: str | None,
        as_of: date | datetime | None,
        known_at: int | datetime | None,
        limit: int,
    ) -> Overview:
        number, now = self._number(known_at), local_now()

        def ask(views: Connection) -> Overview:
            found = queries.top_of_all_time(views, entity, number, limit + 1)
            shown = by_time(views, found[:limit], now, entity=entity)
            facts = self._reading.visible(views, shown, Filters())
            held = queries.holding(views, found[:limit], Span.of(as_of or now), number, now)
            events = self._parts.ledger.numbered(queries.moments(views, entity))
            return Overview(
                facts=facts,
                holding=[fact.id for fact in self._reading.visible(views, held, Filters())],
                moments={one: events[one].header.recorded_at for one in sorted(events)},
                more=len(found) > limit,
            )

        return self._parts.read(ask)

    def stats(self) -> FactStats:
        return FactStats(**self._parts.read(lambda views: queries.counts(views, local_now())))

    def _number(self, known_at: int | datetime | None) -> int | None:
        ledger = self._parts.ledger
        return ledger.number_at(known_at) if isinstance(known_at, datetime) else known_at
