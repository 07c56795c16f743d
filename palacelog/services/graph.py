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
        question = queries.Question(local_now(), as_of, include_ended, all_time)

        def ask(views: Connection) -> list[Fact]:
            scope = self._reads.scope(views, Filters(known_at=known_at))
            return queries.facts(
                views, scope, question, alternatives, entity=entity, limit=limit, offset=offset
            )

        return self._runtime.read(ask)

    def overview(
        self,
        entity: str | None,
        as_of: date | datetime | None,
        known_at: int | datetime | None,
        limit: int,
        offset: int,
    ) -> Overview:
        now = local_now()

        def ask(views: Connection) -> Overview:
            scope = self._reads.scope(views, Filters(known_at=known_at))
            found = queries.top_of_all_time(views, scope, entity, offset + limit)[offset:]
            total = queries.count_of_all_time(views, scope, entity)
            held = queries.holding(views, scope, found, Span.of(as_of or now), now)
            events = self._runtime.ledger.numbered(queries.moments(views, scope, entity))
            return Overview(
                facts=by_time(views, found, now, entity=entity),
                holding=[fact.id for fact in held],
                moments={event: events[event].header.recorded_at for event in sorted(events)},
                more=total > offset + limit,
                total=total,
            )

        return self._runtime.read(ask)

    def stats(self) -> FactStats:
        counts = self._runtime.read(
            lambda views: queries.counts(views, self._reads.gate(views), local_now())
        )
        return FactStats(**counts)
