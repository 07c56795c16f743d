"""Finding the rows that held at some time, by index, and turning them into facts."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    bindparam,
    case,
    exists,
    func,
    select,
    union_all,
)

from palacelog._results.fact import Fact
from palacelog.ledger._drafts.triples import FOREVER
from palacelog.projections._graph.tables import triples
from palacelog.projections._graph.times import DAY, INSTANT, OPEN, Moment, Span
from palacelog.projections._spellings import spelt
from palacelog.projections._tables import among

_row = triples.c


class Found(NamedTuple):
    """These sort by rank."""

    rank: str
    row: int


class Finder(NamedTuple):
    """Looks at the facts that held at any moment of `span`, as known after event `known_at`."""

    connection: Connection
    span: Span
    known_at: int | None = None

    def rows(self, limit: int | None = None, **keys: str | int | None) -> list[Found]:
        """The rows whose columns equal `keys`, the highest rank first."""
        first, last = self.span
        parameters = {
            **keys,
            "first_instant": first.instant,
            "first_wall": first.wall,
            "last_instant": last.instant,
            "last_wall": last.wall,
            "known_at": self.known_at,
            "most": -1 if limit is None else limit,
        }
        found = self.connection.execute(_lookup(tuple(keys), self.known_at is None), parameters)
        return sorted((Found._make(row) for row in found), reverse=True)[:limit]


@cache
def _lookup(columns: tuple[str, ...], latest: bool) -> CompoundSelect[Any]:
    """A branch for each range of an index, so that no ended or retired row is visited."""
    last = case((_row.start_kind == DAY, bindparam("last_wall")), else_=bindparam("last_instant"))
    wanted = select(_row.rank, _row.row).where(
        *(_row[name].is_not_distinct_from(bindparam(name)) for name in columns), _row.starts <= last
    )
    versions: list[ColumnElement[bool]] = [_row.retired.is_(None)]
    if not latest:
        wanted = wanted.where(_row.born <= bindparam("known_at"))
        versions.append(_row.retired > bindparam("known_at"))
    wanted = wanted.where(~_row.gives_way | ~_is_contradicted(latest))
    endings = (
        (_row.end_kind == OPEN, _row.ends == FOREVER),
        (_row.end_kind == INSTANT, _row.ends > bindparam("first_instant")),
        (_row.end_kind == DAY, _row.ends > bindparam("first_wall")),
    )
    best = wanted.order_by(_row.rank.desc()).limit(bindparam("most"))
    branches = (best.where(version, *ending) for version, ending in product(versions, endings))
    return union_all(*(select(branch.subquery()) for branch in branches))


def _is_contradicted(latest: bool) -> ColumnElement[bool]:
    stated = triples.alias("stated").c
    is_known: ColumnElement[bool] = stated.retired.is_(None)
    if not latest:
        then = bindparam("known_at", type_=stated.born.type)
        is_known = (stated.born <= then) & (is_known | (stated.retired > then))
    same = (stated.subject == _row.subject, stated.predicate == _row.predicate)
    return exists().where(*same, is_known, ~stated.derived, stated.ends > _row.starts)


PREDICATE_NAME = spelt(
    "predicate", _row.predicate, func.coalesce(_row.predicate_name, _row.predicate)
)
_OWN_SUBJECT = func.coalesce(_row.subject_name, spelt("wing", _row.subject))

# A name that only drawers have mentioned has no spelling: it has to go when they are forgotten.
_SHOWN = select(
    triples,
    spelt("entity", _row.subject, _OWN_SUBJECT).label("shown_subject"),
    PREDICATE_NAME.label("shown_predicate"),
    spelt("entity", _row.object, _row.object_name).label("shown_object"),
    spelt("wing", _row.wing).label("shown_wing"),
)
_CHRONOLOGICAL = (_row.starts, _row.ends, _row.subject, _row.predicate, _row.object, _row.id)


def in_order(connection: Connection, found: Sequence[Found], now: datetime) -> list[Fact]:
    rows = connection.execute(_SHOWN.where(_row.row.in_(among(one.row for one in found))))
    moment = Moment.of(now)
    facts = {row.row: _fact(row, moment, None) for row in rows}
    return [facts[one.row] for one in found]


def by_time(
    connection: Connection,
    found: Sequence[Found],
    now: datetime,
    *,
    entity: str | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> list[Fact]:
    """The earliest first, with their directions as seen from the key `entity`."""
    query = _SHOWN.where(_row.row.in_(among(one.row for one in found))).order_by(*_CHRONOLOGICAL)
    moment = Moment.of(now)
    rows = connection.execute(query.limit(limit).offset(offset))
    return [_fact(row, moment, entity) for row in rows]


def _fact(row: Any, now: Moment, entity: str | None) -> Fact:
    has_begun = now.has_reached(row.start_kind, row.starts)
    return Fact(
        subject=row.shown_subject,
        predicate=row.shown_predicate,
        object=row.shown_object,
        valid_from=row.valid_from,
        valid_to=row.valid_to,
        current=has_begun and not now.has_reached(row.end_kind, row.ends),
        confidence=row.confidence,
        direction=entity and ("outgoing" if row.subject == entity else "incoming"),
        source=row.source,
        derived=row.derived,
        model_written=row.by_model,
        wing=row.shown_wing,
        id=row.id,
    )
