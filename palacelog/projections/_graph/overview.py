"""A part of the graph that is small enough to draw."""

from datetime import datetime

from sqlalchemy import Connection, select, union

from palacelog._results.fact import Fact
from palacelog.projections._graph.finding import Finder, Found, by_time
from palacelog.projections._graph.tables import triples
from palacelog.projections._graph.times import ALWAYS, Span

_MOST_MOMENTS = 200


def foremost_ever(
    connection: Connection, entity: str | None, known_at: int | None, limit: int
) -> list[Found]:
    finder = Finder(connection, ALWAYS, known_at)
    sides = [{}] if entity is None else [{"subject": entity}, {"object": entity}]
    found = {one for keys in sides for one in finder.rows(limit, **keys)}
    return sorted(found, reverse=True)[:limit]


def holding(
    connection: Connection, found: list[Found], span: Span, known_at: int | None, now: datetime
) -> list[Fact]:
    finder = Finder(connection, span, known_at)
    return by_time(connection, [one for one in found if finder.rows(1, row=one.row)], now)


def moments(connection: Connection, entity: str | None) -> list[int]:
    """Events at which the graph changed, thinned evenly when there are many."""
    row = triples.c
    about = [] if entity is None else [(row.subject == entity) | (row.object == entity)]
    edges = (select(edge).where(edge.is_not(None), *about) for edge in (row.born, row.retired))
    numbers = sorted(connection.scalars(union(*edges)), reverse=True)
    return numbers[:: len(numbers) // _MOST_MOMENTS + 1][::-1]
