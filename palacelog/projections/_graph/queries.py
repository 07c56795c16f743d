"""What search and wake-up ask of the graph."""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain, zip_longest

from sqlalchemy import Connection, exists, select

from palacelog._results.fact import Fact
from palacelog.projections._graph.finding import PREDICATE_NAME, Finder, Found, in_order
from palacelog.projections._graph.mentions import mentioned
from palacelog.projections._graph.tables import claims, triples
from palacelog.projections._graph.times import Span
from palacelog.projections._scope import Scope
from palacelog.projections._spellings import spelt


def about(
    connection: Connection, text: str, now: datetime, *, known_at: int | None, limit: int
) -> list[Fact]:
    """Current facts about the entities that `text` names, which take turns to give one."""
    finder = Finder(connection, Span.of(now), known_at)
    each = [
        _best(limit, finder.rows(limit, subject=key), finder.rows(limit, object=key))
        for key in mentioned(connection, text)
    ]
    turns = dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*each))))
    return in_order(connection, list(turns)[:limit], now) if turns else []


def foremost(
    connection: Connection,
    now: datetime,
    *,
    wing_keys: Sequence[str],
    known_at: int | None,
    limit: int,
) -> list[Fact]:
    """Current facts for a wake-up: stated ones and then switches, the newest first, then surveys.

    With `wing_keys`, the facts in or about those wings, and after them those that have no wing.
    """
    finder = Finder(connection, Span.of(now), known_at)
    if not wing_keys:
        return in_order(connection, finder.rows(limit), now)
    columns = ("wing", "subject", "object")
    own = (finder.rows(limit, **{column: key}) for key in wing_keys for column in columns)
    found = dict.fromkeys([*_best(limit, *own), *finder.rows(limit, wing=None)])
    return in_order(connection, list(found)[:limit], now)


def with_id(connection: Connection, prefix: str, now: datetime) -> list[Fact]:
    row = triples.c
    query = select(row.rank, row.row).where(
        row.id.between(prefix, prefix + "g"), row.retired.is_(None)
    )
    return in_order(
        connection, [Found._make(one) for one in connection.execute(query.limit(2))], now
    )


def endings_of_derived(connection: Connection, wing_keys: Sequence[str]) -> list[str]:
    """The ids of the stated periods that end what drawers say of their own wings."""
    row = triples.c
    is_claimed = exists().where(claims.c.fact == row.fact, claims.c.witness.startswith("drawer:"))
    ended = select(row.id).where(row.retired.is_(None), ~row.derived, row.valid_to.is_not(None))
    own = ended.where(row.subject.in_(wing_keys), row.wing == row.subject, is_claimed)
    return list(connection.scalars(own.order_by(row.starts, row.id)))


def changed_between(
    connection: Connection, first: int, last: int
) -> list[list[tuple[str, str | None]]]:
    """The periods that were known after event `first` and not after `last`, and the reverse.

    Each is a line of text, with its wing.
    """
    row = triples.c
    words = (spelt("entity", row.subject), PREDICATE_NAME, row.object_name)
    query = select(*words, row.valid_from, row.valid_to, row.wing).order_by(*words, row.starts)
    gone = (row.born <= first, row.retired > first, row.retired <= last)
    new = (row.born > first, *Scope(known_at=last).live(triples))
    return [
        [(_line(said, start, end), wing) for *said, start, end, wing in connection.execute(rows)]
        for rows in (query.where(*gone), query.where(*new))
    ]


def _line(words: Sequence[str], start: str | None, end: str | None) -> str:
    bounds = (f"{word} {time}" for word, time in (("from", start), ("to", end)) if time)
    return " ".join([*words, *bounds])


def _best(limit: int, *found: Sequence[Found]) -> list[Found]:
    return sorted(set(chain.from_iterable(found)), reverse=True)[:limit]
