"""Queries on the knowledge graph, limited to the facts that the caller may see."""

from collections.abc import Sequence
from datetime import date, datetime

from sqlalchemy import Connection

from palacelog.projections.graph import queries
from palacelog.projections.graph.queries import by_time
from palacelog.projections.graph.tables import Span
from palacelog.results import Fact, FactStats, Overview
from palacelog.services.access import ReadService
from palacelog.services.requests import Filters, local_now
from palacelog.services.runtime import Runtime


class GraphService:
    def __init__(self, runtime: Runtime, reads: ReadService) -> None:
        self._reads = reads
        self._runtime = runtime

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
            return self._reads.visible(views, found, Filters())

        return self._runtime.read(ask)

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
            facts = self._reads.visible(views, shown, Filters())
            held = queries.holding(views, found[:limit], Span.of(as_of or now), number, now)
            events = self._runtime.ledger.numbered(queries.moments(views, entity))
            return Overview(
                facts=facts,
                holding=[fact.id for fact in self._reads.visible(views, held, Filters())],
                moments={event: events[event].header.recorded_at for event in sorted(events)},
                more=len(found) > limit,
            )

        return self._runtime.read(ask)

    def stats(self) -> FactStats:
        return FactStats(**self._runtime.read(lambda views: queries.counts(views, local_now())))

    def _number(self, known_at: int | datetime | None) -> int | None:
        ledger = self._runtime.ledger
        return ledger.number_at(known_at) if isinstance(known_at, datetime) else known_at
