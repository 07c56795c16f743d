"""Putting questions to the graph's views. Importing this loads SQLAlchemy."""

from collections.abc import Sequence
from datetime import date, datetime

from sqlalchemy import Connection

from palacelog._results.graph import Fact, FactStats, Overview
from palacelog.palace._parts import Parts
from palacelog.palace._reading import Reading
from palacelog.palace._requests import Filters, local_now
from palacelog.projections._graph import browsing, overview
from palacelog.projections._graph.finding import by_time
from palacelog.projections._graph.times import Span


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
            question = browsing.Question(local_now(), as_of, number, include_ended, all_time)
            found = browsing.facts(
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
            found = overview.foremost_ever(views, entity, number, limit + 1)
            shown = by_time(views, found[:limit], now, entity=entity)
            facts = self._reading.visible(views, shown, Filters())
            held = overview.holding(views, found[:limit], Span.of(as_of or now), number, now)
            events = self._parts.ledger.numbered(overview.moments(views, entity))
            return Overview(
                facts=facts,
                holding=[fact.id for fact in self._reading.visible(views, held, Filters())],
                moments={one: events[one].header.recorded_at for one in sorted(events)},
                more=len(found) > limit,
            )

        return self._parts.read(ask)

    def stats(self) -> FactStats:
        return FactStats(**self._parts.read(lambda views: browsing.counts(views, local_now())))

    def _number(self, known_at: int | datetime | None) -> int | None:
        ledger = self._parts.ledger
        return ledger.number_at(known_at) if isinstance(known_at, datetime) else known_at
