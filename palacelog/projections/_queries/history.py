"""Reading the rows that are no longer live."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, or_, select

from palacelog.projections._scope import Scope
from palacelog.projections._tables import among, drawers

_row = drawers.c


class Span(NamedTuple):
    row: int
    id: str
    born: int
    retired: int | None
    bundle: str
    whole: str
    kind: str
    wing: str
    position: int
    end_position: int
    cites: str | None
    choices: str


def spans(connection: Connection, *conditions: Any) -> list[Span]:
    query = select(*(_row[name] for name in Span._fields)).where(*conditions)
    return [Span(*row) for row in connection.execute(query.order_by(_row.born, _row.row))]


def with_any(connection: Connection, **columns: Iterable[str]) -> list[Span]:
    return spans(connection, or_(*(_row[name].in_(among(some)) for name, some in columns.items())))


def matching(
    connection: Connection,
    scope: Scope,
    ids: Sequence[str],
    source: str | None,
    session: str | None,
) -> list[Span]:
    """Every version of the drawers that last were in a scope's wings, and meet the conditions."""
    conditions: list[Any] = [_row.id.in_(among(ids))] if ids else []
    if session is not None:
        conditions.append(_row.session == session)
    if source is not None:
        path = source.replace("\\", "/").removeprefix("./").rstrip("/")
        conditions.append((_row.source == path) | (func.instr(_row.source, f"{path}/") == 1))
    if scope.wings:
        conditions.append(_row.wing.in_(scope.wings))
    found = with_any(connection, id={span.id for span in spans(connection, *conditions)})
    wings = {span.id: span.wing for span in sorted(found, key=lambda span: span.retired is None)}
    return [
        span
        for span in found
        if wings[span.id] in (scope.wings or [wings[span.id]])
        and wings[span.id] not in scope.without
    ]


def between(connection: Connection, first: int, last: int) -> tuple[list[Span], list[Span]]:
    """The rows that were live after event `first` and not after `last`, and the other way round."""
    gone = spans(connection, _row.retired > first, _row.retired <= last, _row.born + 0 <= first)
    lasted = or_(_row.retired.is_(None), _row.retired + 0 > last)
    return gone, spans(connection, _row.born > first, _row.born <= last, lasted)


def lineage(connection: Connection, id: str) -> list[Span]:
    """Every version of a drawer. An edited part of a file has a new id, so its place tells."""
    own = spans(connection, _row.id == id)
    if not own or own[0].kind != "file":
        return own
    others = spans(connection, _row.bundle == own[0].bundle, _row.kind == "file")
    ids, waiting = {id}, [id]
    while waiting:
        current = waiting.pop()
        for one in (span for span in others if span.id == current):
            for other in others:
                pair = (one, other) if one.retired == other.born else (other, one)
                if other.id not in ids and _replaces(*pair, others):
                    ids.add(other.id)
                    waiting.append(other.id)
    return [span for span in others if span.id in ids]


def _replaces(old: Span, new: Span, file: list[Span]) -> bool:
    """Whether one went and the other came at one event, between the same neighbours."""
    if (event := old.retired) != new.born:
        return False
    before = [one for one in file if one.born < event <= (one.retired or event)]
    after = [one for one in file if one.born <= event < (one.retired or event + 1)]
    kept = {one.id for one in before} & {one.id for one in after}

    def gap(span: Span, among: list[Span]) -> int:
        return sum(one.id in kept and one.position < span.position for one in among)

    return kept.isdisjoint([old.id, new.id]) and gap(old, before) == gap(new, after)
