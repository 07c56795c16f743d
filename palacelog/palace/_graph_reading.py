"""Putting questions to the graph's views. Importing this loads SQLAlchemy."""

from collections.abc import Sequence
from datetime import date, datetime

from sqlalchemy import Connection

from palacelog.palace._graph_results import Fact, FactStats
from palacelog.palace._parts import Parts
from palacelog.palace._reading import Reading
from palacelog.palace._requests import Filters, local_now
from palacelog.projections._graph import browsing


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
        ledger = self._parts.ledger
        number = ledger.number_at(known_at) if isinstance(known_at, datetime) else known_at

        def ask(views: Connection) -> list[Fact]:
            question = browsing.Question(local_now(), as_of, number, include_ended, all_time)
            found = browsing.facts(
                views, question, alternatives, entity=entity, limit=limit, offset=offset
            )
            return self._reading.visible(views, found, Filters())

        return self._parts.read(ask)

    def stats(self) -> FactStats:
        return FactStats(**self._parts.read(lambda views: browsing.counts(views, local_now())))
