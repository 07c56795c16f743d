"""What `KnowledgeGraph` asks of the graph."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, case, func, select, union

from palacelog._results.fact import Fact
from palacelog.projections._graph.finding import PREDICATE_NAME, Finder, by_time
from palacelog.projections._graph.tables import triples
from palacelog.projections._graph.times import ALWAYS, DAY, Moment, Span


class Question(NamedTuple):
    now: datetime
    as_of: date | datetime | None = None
    known_at: int | None = None
    include_ended: bool = False
    all_time: bool = False

    def span(self) -> Span:
        span = ALWAYS if self.all_time else Span.of(self.as_of or self.now)
        return span.and_before() if self.include_ended else span


def facts(
    connection: Connection,
    question: Question,
    alternatives: Sequence[dict[str, str]],
    *,
    entity: str | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> list[Fact]:
    """The facts whose columns have the keys of any of the alternatives, the earliest first."""
    finder = Finder(connection, question.span(), question.known_at)
    found = [one for keys in alternatives for one in finder.rows(None, **keys)]
    return by_time(connection, found, question.now, entity=entity, limit=limit, offset=offset)


def counts(connection: Connection, now: datetime) -> dict[str, Any]:
    row, moment = triples.c, Moment.of(now)
    live = row.retired.is_(None)
    begun = row.starts <= case((row.start_kind == DAY, moment.wall), else_=moment.instant)
    ended = row.ends <= case((row.end_kind == DAY, moment.wall), else_=moment.instant)
    entities = union(select(row.subject).where(live), select(row.object).where(live)).subquery()
    totals = select(
        select(func.count()).select_from(entities).label("entities"),
        func.count().label("triples"),
        func.count().filter(begun, ~ended).label("current_facts"),
        func.count().filter(ended).label("expired_facts"),
        func.count().filter(row.derived).label("derived_facts"),
    ).where(live)
    predicates = select(PREDICATE_NAME).select_from(triples).where(live).group_by(row.predicate)
    return {
        **connection.execute(totals).one()._asdict(),
        "relationship_types": list(connection.scalars(predicates.order_by(row.predicate))),
    }
