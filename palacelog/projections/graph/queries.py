"""Finding the facts that held at some time, for `KnowledgeGraph`, search and wake-up."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from functools import lru_cache
from itertools import chain, product, zip_longest
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    FromClause,
    and_,
    bindparam,
    case,
    exists,
    func,
    or_,
    select,
    union,
    union_all,
)

from palacelog.ledger.drafts.triples import FOREVER, entity_key
from palacelog.projections.declarations import display_name
from palacelog.projections.graph.tables import (
    ALWAYS,
    DAY,
    INSTANT,
    OPEN,
    Moment,
    Span,
    triples,
)
from palacelog.projections.scope import Hidden, Scope
from palacelog.projections.tables import among, drawers
from palacelog.results import Fact
from palacelog.text.terms import UNSPACED_CHARACTER

_row = triples.c

PREDICATE_NAME = display_name(
    "predicate", _row.predicate, func.coalesce(_row.predicate_name, _row.predicate)
)
_OWN_SUBJECT = func.coalesce(_row.subject_name, display_name("wing", _row.subject))

# A name that only drawers have mentioned has no spelling: it has to go when they are forgotten.
_SHOWN = select(
    triples,
    display_name("entity", _row.subject, _OWN_SUBJECT).label("shown_subject"),
    PREDICATE_NAME.label("shown_predicate"),
    display_name("entity", _row.object, _row.object_name).label("shown_object"),
    display_name("wing", _row.wing).label("shown_wing"),
)
_CHRONOLOGICAL = (_row.starts, _row.ends, _row.subject, _row.predicate, _row.object, _row.id)

# These bound the names that one text is checked for, which are their product at most.
_MAX_PIECES = 200
_MAX_NAME_PIECES = 12  # In pieces.
# A name begins and ends with a piece: a word, a sign, or a character of a script without spaces.
_PIECE = re.compile(
    rf"{UNSPACED_CHARACTER}|(?:(?!{UNSPACED_CHARACTER})[\w\u0300-\u036f\u0900-\u0dff-])+[+#]*|\S"
)

# More steps than this could not be told apart on the viewer's slider.
_MAX_MOMENTS = 200


class Found(NamedTuple):
    """A row of `triples`, which sorts by its rank."""

    rank: str
    row: int


class Finder(NamedTuple):
    """Looks at the facts that held at any moment of `span`, that a scope's reader may see.

    Of the scope's filters, only `known_at` applies.
    """

    connection: Connection
    span: Span
    scope: Scope

    def rows(self, limit: int | None = None, **keys: str | int | None) -> list[Found]:
        """The rows whose columns equal `keys`, the highest rank first."""
        found = self.connection.execute(*self._query(limit, keys))
        return sorted((Found._make(row) for row in found), reverse=True)[:limit]

    def size(self, **keys: str) -> int:
        lookup, parameters = self._query(None, keys)
        query = select(func.count()).select_from(lookup.subquery())
        return int(self.connection.scalars(query, parameters).one())

    def _query(
        self, limit: int | None, keys: Mapping[str, object]
    ) -> tuple[CompoundSelect[Any], dict[str, object]]:
        first, last = self.span
        parameters = {
            **keys,
            "first_instant": first.instant,
            "first_wall": first.wall,
            "last_instant": last.instant,
            "last_wall": last.wall,
            "known_at": self.scope.known_at,
            "most": -1 if limit is None else limit,
        }
        return _lookup(tuple(keys), self.scope.known_at is None, self.scope.hidden), parameters


@lru_cache
def _lookup(columns: tuple[str, ...], latest: bool, hidden: Hidden) -> CompoundSelect[Any]:
    """A branch for each range of an index, so that no ended or retired row is visited."""
    last = case((_row.start_kind == DAY, bindparam("last_wall")), else_=bindparam("last_instant"))
    wanted = select(_row.rank, _row.row).where(
        *(_row[name].is_not_distinct_from(bindparam(name)) for name in columns), _row.starts <= last
    )
    versions: list[ColumnElement[bool]] = [_row.retired.is_(None)]
    if not latest:
        wanted = wanted.where(_row.born <= bindparam("known_at"))
        versions.append(_row.retired > bindparam("known_at"))
    wanted = wanted.where(~_row.gives_way | ~_is_contradicted(latest, hidden), *_unhidden(hidden))
    endings = (
        (_row.end_kind == OPEN, _row.ends == FOREVER),
        (_row.end_kind == INSTANT, _row.ends > bindparam("first_instant")),
        (_row.end_kind == DAY, _row.ends > bindparam("first_wall")),
    )
    best = wanted.order_by(_row.rank.desc()).limit(bindparam("most"))
    branches = (best.where(version, *ending) for version, ending in product(versions, endings))
    return union_all(*(select(branch.subquery()) for branch in branches))


def _unhidden(hidden: Hidden, table: FromClause = triples) -> list[ColumnElement[bool]]:
    """The conditions for the facts that are neither in a hidden wing nor cite a hidden drawer.

    A retired version is also hidden when another one is, since it says the same.
    """
    if not hidden.wings:
        return []

    def is_confidential(version: FromClause) -> ColumnElement[bool]:
        source = drawers.alias()
        cited = exists().where(source.c.id == version.c.source).correlate(version)
        cites_one = cited.where(hidden.drawer(source)) & ~cited.where(~hidden.drawer(source))
        return hidden.filed(version) | cites_one

    others = triples.alias()
    has_none = table.c.id.not_in(select(others.c.id).where(is_confidential(others)))
    if hidden.is_strict:
        return [has_none]
    return [~is_confidential(table), table.c.retired.is_(None) | has_none]


def _is_contradicted(latest: bool, hidden: Hidden) -> ColumnElement[bool]:
    others = triples.alias("stated")
    stated = others.c
    is_known: ColumnElement[bool] = stated.retired.is_(None)
    if not latest:
        then = bindparam("known_at", type_=stated.born.type)
        is_known = (stated.born <= then) & (is_known | (stated.retired > then))
    same = (stated.subject == _row.subject, stated.predicate == _row.predicate)
    holds = (is_known, ~stated.derived, stated.ends > _row.starts)
    return exists().where(*same, *holds, *_unhidden(hidden, others))


def in_order(connection: Connection, found: Sequence[Found], now: datetime) -> list[Fact]:
    rows = connection.execute(_SHOWN.where(_row.row.in_(among(match.row for match in found))))
    moment = Moment.of(now)
    facts = {row.row: _fact(row, moment, None) for row in rows}
    return [facts[match.row] for match in found]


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
    query = _SHOWN.where(_row.row.in_(among(match.row for match in found))).order_by(
        *_CHRONOLOGICAL
    )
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


def mentioned(connection: Connection, scope: Scope, text: str) -> list[str]:
    """The keys of the entities in `text`, in order, less those that are part of a longer one."""
    candidates = list(_candidates(text))
    key = among({key for _, key in candidates}).subquery().c.value
    seen = exists().where(*_unhidden(scope.hidden))
    is_entity = or_(*(seen.where(triples.c[side] == key) for side in ("subject", "object")))
    known = set(connection.scalars(select(key).where(is_entity)))
    found, reached = [], 0
    for end, name in candidates:
        if name in known and end > reached:
            found.append(name)
            reached = end
    return list(dict.fromkeys(found))


def _candidates(text: str) -> Iterator[tuple[int, str]]:
    """The end and key of every run of pieces: from the left, and the longest first."""
    spans = [piece.span() for piece in _PIECE.finditer(text)][:_MAX_PIECES]
    for index, (start, _) in enumerate(spans):
        for _, end in reversed(spans[index : index + _MAX_NAME_PIECES]):
            yield end, entity_key(text[start:end])


class Question(NamedTuple):
    now: datetime
    as_of: date | datetime | None = None
    include_ended: bool = False
    all_time: bool = False

    def span(self) -> Span:
        span = ALWAYS if self.all_time else Span.of(self.as_of or self.now)
        return span.and_before() if self.include_ended else span


def facts(
    connection: Connection,
    scope: Scope,
    question: Question,
    alternatives: Sequence[dict[str, str]],
    *,
    entity: str | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> list[Fact]:
    """The facts whose columns have the keys of any of the alternatives, the earliest first."""
    finder = Finder(connection, question.span(), scope)
    found = [match for keys in alternatives for match in finder.rows(None, **keys)]
    return by_time(connection, found, question.now, entity=entity, limit=limit, offset=offset)


def counts(connection: Connection, scope: Scope, now: datetime) -> dict[str, Any]:
    row, moment = triples.c, Moment.of(now)
    live = and_(row.retired.is_(None), *_unhidden(scope.hidden))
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


def top_of_all_time(
    connection: Connection, scope: Scope, entity: str | None, limit: int
) -> list[Found]:
    """The highest-ranked facts, current or not: a part of the graph small enough to draw."""
    finder = Finder(connection, ALWAYS, scope)
    sides = [{}] if entity is None else [{"subject": entity}, {"object": entity}]
    found = {match for keys in sides for match in finder.rows(limit, **keys)}
    return sorted(found, reverse=True)[:limit]


def count_of_all_time(connection: Connection, scope: Scope, entity: str | None) -> int:
    count = Finder(connection, ALWAYS, scope).size
    if entity is None:
        return count()
    return count(subject=entity) + count(object=entity) - count(subject=entity, object=entity)


def holding(
    connection: Connection, scope: Scope, found: list[Found], span: Span, now: datetime
) -> list[Fact]:
    """Those of `found` that held at some moment of `span`."""
    finder = Finder(connection, span, scope)
    return by_time(connection, [match for match in found if finder.rows(1, row=match.row)], now)


def moments(connection: Connection, scope: Scope, entity: str | None) -> list[int]:
    """Events at which the graph changed, thinned evenly when there are many."""
    row = triples.c
    about = [] if entity is None else [(row.subject == entity) | (row.object == entity)]
    wanted = (*about, *_unhidden(scope.hidden))
    edges = (select(edge).where(edge.is_not(None), *wanted) for edge in (row.born, row.retired))
    numbers = sorted(connection.scalars(union(*edges)), reverse=True)
    return numbers[:: len(numbers) // _MAX_MOMENTS + 1][::-1]


def facts_about(
    connection: Connection, scope: Scope, text: str, now: datetime, *, limit: int
) -> list[Fact]:
    """Current facts about the entities that `text` names, one of each entity in turn."""
    finder = Finder(connection, Span.of(now), scope)
    each = [
        _best(limit, finder.rows(limit, subject=key), finder.rows(limit, object=key))
        for key in mentioned(connection, scope, text)
    ]
    turns = dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*each))))
    return in_order(connection, list(turns)[:limit], now) if turns else []


def key_triples(
    connection: Connection,
    scope: Scope,
    now: datetime,
    *,
    limit: int,
) -> list[Fact]:
    """Current facts for a wake-up: stated ones and then switches, the newest first, then surveys.

    When the scope has wings, the facts in or about them, and then those that have no wing.
    """
    finder = Finder(connection, Span.of(now), scope)
    if not scope.wings:
        return in_order(connection, finder.rows(limit), now)
    columns = ("wing", "subject", "object")
    own = (finder.rows(limit, **{column: key}) for key in scope.wings for column in columns)
    found = dict.fromkeys([*_best(limit, *own), *finder.rows(limit, wing=None)])
    return in_order(connection, list(found)[:limit], now)


def with_id(connection: Connection, scope: Scope, prefix: str, now: datetime) -> list[Fact]:
    row = triples.c
    query = select(row.rank, row.row).where(
        row.id.between(prefix, prefix + "g"), row.retired.is_(None), *_unhidden(scope.hidden)
    )
    return in_order(
        connection, [Found._make(match) for match in connection.execute(query.limit(2))], now
    )


def stated_about(
    connection: Connection, entities: Sequence[str], wings: Sequence[str | None]
) -> list[str]:
    """The ids of the stated periods that name one of some entities, in some wings or in None."""
    row = triples.c
    stated = select(row.id, row.wing).where(row.retired.is_(None), ~row.derived)
    about = stated.where(row.subject.in_(entities) | row.object.in_(entities))
    found = connection.execute(about.order_by(row.starts, row.id))
    return [id for id, wing in found if wing in wings]


def changed_between(
    connection: Connection, scope: Scope, first: int, last: int
) -> list[list[tuple[str, str | None]]]:
    """The periods that were known after event `first` and not after `last`, and the reverse.

    Each is a line of text, with its wing.
    """
    row = triples.c
    words = (display_name("entity", row.subject), PREDICATE_NAME, row.object_name)
    query = select(*words, row.valid_from, row.valid_to, row.wing).order_by(*words, row.starts)
    query = query.where(*_unhidden(scope.hidden))
    gone = (row.born <= first, row.retired > first, row.retired <= last)
    new = (row.born > first, *scope._replace(known_at=last).live(triples))
    return [
        [(_line(said, start, end), wing) for *said, start, end, wing in connection.execute(rows)]
        for rows in (query.where(*gone), query.where(*new))
    ]


def count_hidden_between(connection: Connection, scope: Scope, first: int, last: int) -> int:
    """How many of the facts that changed between two events are hidden."""
    changed = or_(*(edge.between(first + 1, last) for edge in (_row.born, _row.retired)))
    count = select(func.count(_row.id.distinct())).where(changed)
    seen = count.where(*_unhidden(scope.hidden))
    return connection.scalars(count).one() - connection.scalars(seen).one()


def _line(words: Sequence[str], start: str | None, end: str | None) -> str:
    bounds = (f"{word} {time}" for word, time in (("from", start), ("to", end)) if time)
    return " ".join([*words, *bounds])


def _best(limit: int, *found: Sequence[Found]) -> list[Found]:
    return sorted(set(chain.from_iterable(found)), reverse=True)[:limit]
