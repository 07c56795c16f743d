"""Reading drawers in time: past versions, news for the viewer, and sessions in order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, literal, or_, select, tuple_, union, union_all

from palacelog.ledger.drafts.chats import AFTER_ANY_TRANSCRIPT
from palacelog.ledger.drafts.packing import rest_of
from palacelog.ledger.drafts.summaries import summary_id
from palacelog.projections.declarations import display_name
from palacelog.projections.drawers.compose import SUMMARISED_KINDS
from palacelog.projections.drawers.queries import by_rows, with_passages
from palacelog.projections.runner import checkpoint
from palacelog.projections.scope import EVERYTHING, Scope
from palacelog.projections.tables import among, drawers, passages, registers
from palacelog.results import Drawer, Effect, News

_row = drawers.c

_NEWS_KINDS = ("exchange", "observation", "summary", "note", "diary")
# With more retirements than this, reloading is cheaper for a viewer than a list of ids.
_MAX_RETIRED = 1000

_ORDER = (_row.instant, _row.position, _row.part, _row.id)


class Span(NamedTuple):
    """One version of a drawer, live from event `born` until event `retired`."""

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
    part: int


def spans(connection: Connection, *conditions: Any) -> list[Span]:
    query = select(*(_row[name] for name in Span._fields)).where(*conditions)
    return [Span(*row) for row in connection.execute(query.order_by(_row.born, _row.row))]


def shown(connection: Connection, scope: Scope, versions: Sequence[Span]) -> list[Span]:
    """Those versions that are not hidden from a scope's reader."""
    if not scope.hidden.wings:
        return list(versions)
    listed = _row.row.in_(among(span.row for span in versions))
    hidden = set(connection.scalars(select(_row.row).where(listed, scope.hidden.drawer())))
    return [span for span in versions if span.row not in hidden]


def spans_with_any(connection: Connection, **columns: Iterable[str]) -> list[Span]:
    """The versions in which any of the named columns has one of the given values."""
    return spans(
        connection, or_(*(_row[name].in_(among(values)) for name, values in columns.items()))
    )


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
    found = spans_with_any(connection, id={span.id for span in spans(connection, *conditions)})
    latest = {span.id: span for span in sorted(found, key=lambda span: span.retired is None)}
    chosen = {
        span.id
        for span in shown(connection, scope, list(latest.values()))
        if not scope.wings or span.wing in scope.wings
    }
    return [span for span in found if span.id in chosen]


def between(connection: Connection, first: int, last: int) -> tuple[list[Span], list[Span]]:
    """The rows that were live after event `first` and not after `last`, and the other way round."""
    gone = spans(connection, _row.retired > first, _row.retired <= last, _row.born + 0 <= first)
    lasted = or_(_row.retired.is_(None), _row.retired + 0 > last)
    return gone, spans(connection, _row.born > first, _row.born <= last, lasted)


def effects(connection: Connection, scope: Scope, events: Sequence[int]) -> list[Effect]:
    """What some events did to each wing's drawers. A version that they both began and ended
    does not count."""
    began = _row.born.in_(among(events))
    ended = func.coalesce(_row.retired, 0).in_(among(events))
    first, last = min(events), max(events)
    touched = union_all(
        *(
            select(_row.wing, _row.id, literal(sign).label("sign")).where(
                edge.between(first, last), own, ~other, ~scope.hidden.drawer()
            )
            for sign, edge, own, other in (
                (1, _row.born, began, ended),
                (-1, _row.retired, ended, began),
            )
        )
    ).subquery()
    each = select(touched.c.wing, func.sum(touched.c.sign).label("net"))
    net = each.group_by(touched.c.wing, touched.c.id).subquery()
    size, sign = func.count(), net.c.net
    counts = size.filter(sign > 0), size.filter(sign < 0), size.filter(sign == 0)
    query = select(display_name("wing", net.c.wing), *counts).select_from(net)
    query = query.group_by(net.c.wing).order_by(size.desc(), net.c.wing)
    return [
        Effect(wing=wing, added=added, removed=removed, changed=changed)
        for wing, added, removed, changed in connection.execute(query)
    ]


def lineage(connection: Connection, id: str) -> list[Span]:
    """Every version of a drawer. A file's edited chunk has a new id, and is found by its place."""
    own = spans(connection, _row.id == id)
    if not own or own[0].kind != "file":
        return own
    others = spans(connection, _row.bundle == own[0].bundle, _row.kind == "file")
    ids, waiting = {id}, [id]
    while waiting:
        current = waiting.pop()
        for version in (span for span in others if span.id == current):
            for other in others:
                pair = (version, other) if version.retired == other.born else (other, version)
                if other.id not in ids and _replaces(*pair, others):
                    ids.add(other.id)
                    waiting.append(other.id)
    return [span for span in others if span.id in ids]


def _replaces(old: Span, new: Span, file: list[Span]) -> bool:
    """Whether one went and the other came at one event, between the same neighbours."""
    if (event := old.retired) != new.born:
        return False
    before = [chunk for chunk in file if chunk.born < event <= (chunk.retired or event)]
    after = [chunk for chunk in file if chunk.born <= event < (chunk.retired or event + 1)]
    kept = {chunk.id for chunk in before} & {chunk.id for chunk in after}

    def gap(span: Span, chunks: list[Span]) -> int:
        return sum(chunk.id in kept and chunk.position < span.position for chunk in chunks)

    return kept.isdisjoint([old.id, new.id]) and gap(old, before) == gap(new, after)


def news(connection: Connection, scope: Scope, after: int | None, limit: int) -> News:
    """The drawers that came and went after an event.

    A reader who has missed too much, or a purge, gets the newest drawers afresh.
    """
    scope, reached = scope._replace(kinds=_NEWS_KINDS), checkpoint(connection)
    if after is not None and reached.purge <= after <= reached.number:
        arrived = scope.select(_row.row, few=_row.born > after).order_by(_row.born.desc())
        rows = list(connection.scalars(arrived.limit(limit + 1)))
        # By its own wing, so that a reader drops a drawer that has just been moved out of sight.
        ended = select(_row.id).where(_row.retired > after, ~scope.hidden.filed(drawers))
        gone = connection.scalars(ended.limit(_MAX_RETIRED + 1)).all()
        if len(rows) <= limit and len(gone) <= _MAX_RETIRED:
            staying = connection.scalars(scope.select(_row.id, few=_row.id.in_(among(gone))))
            return _news_of(connection, scope, rows, sorted(set(gone) - set(staying)), whole=False)
    newest = scope.select(_row.row).order_by(_row.instant.desc(), _row.position.desc())
    return _news_of(
        connection, scope, list(connection.scalars(newest.limit(limit))), [], whole=True
    )


def _news_of(
    connection: Connection, scope: Scope, rows: list[int], retired: list[str], *, whole: bool
) -> News:
    return News(
        event=checkpoint(connection).number,
        drawers=load_drawers(connection, rows),
        retired=retired,
        whole=whole,
        total=count(connection, scope),
    )


def in_order(
    connection: Connection, scope: Scope, limit: int, offset: int = 0, *, newest_first: bool = True
) -> list[Drawer]:
    order = (column.desc() if newest_first else column for column in _ORDER)
    query = scope.select(_row.row).where(_row.cites.is_(None)).order_by(*order)
    return load_drawers(
        connection, list(connection.scalars(query.limit(limit).offset(offset))), scope
    )


class Outline(NamedTuple):
    id: str
    bundle: str
    session: str | None
    kind: str
    length: int
    changed: int | None
    """How many files an observation changed."""


def outlines(connection: Connection, scope: Scope, limit: int) -> list[Outline]:
    """The newest `limit` drawers of a scope, the oldest first."""
    sizes = (func.length(passages.c.text), func.json_array_length(_row.work, "$.files_changed"))
    rows = scope.select(_row.row).order_by(_row.instant.desc(), _row.id).limit(limit)
    query = select(_row.id, _row.bundle, _row.session, _row.kind, *sizes).select_from(drawers)
    query = with_passages(query).where(_row.row.in_(rows.correlate(None))).order_by(*_ORDER)
    return [Outline(*row) for row in connection.execute(query)]


def around(
    connection: Connection, scope: Scope, anchor: Drawer, before: int, after: int
) -> list[Drawer]:
    versions = select(*_ORDER).where(_row.id == anchor.id).order_by(_row.born.desc())
    place = tuple_(*connection.execute(versions.limit(1)).one())
    others = scope.select(_row.row).where(_row.cites.is_(None))
    earlier = others.where(tuple_(*_ORDER) < place).order_by(*(column.desc() for column in _ORDER))
    later = others.where(tuple_(*_ORDER) > place).order_by(*_ORDER)
    return [
        *reversed(load_drawers(connection, list(connection.scalars(earlier.limit(before))), scope)),
        *([anchor] if anchor.live else []),  # Its words may have been withdrawn.
        *load_drawers(connection, list(connection.scalars(later.limit(after))), scope),
    ]


def latest_sessions(connection: Connection, scope: Scope, limit: int) -> list[str]:
    newest = (
        scope.select(_row.session).where(_row.session.is_not(None)).order_by(_row.instant.desc())
    )
    found: dict[str, None] = {}
    with connection.execute(newest) as rows:
        for (session,) in rows:
            found[session] = None
            if len(found) == limit:
                break
    return list(found)


def session_title(connection: Connection, scope: Scope) -> tuple[str | None, bool]:
    """The latest title that a session's host gave it, and whether a model wrote that."""
    titled = scope.select(_row.session_title, _row.is_title_by_model)
    titled = titled.where(_row.session_title.is_not(None)).order_by(_row.instant.desc())
    row = connection.execute(titled.limit(1)).first()
    return (row.session_title, row.is_title_by_model) if row else (None, False)


def of_turn(connection: Connection, turn: str) -> list[Drawer]:
    query = EVERYTHING.select(_row.row, few=_row.bundle == f"turn:{turn}")
    return load_drawers(connection, list(connection.scalars(query)))


def with_ids(connection: Connection, scope: Scope, ids: Iterable[str]) -> dict[str, Drawer]:
    rows = connection.scalars(scope.select(_row.row, few=_row.id.in_(among(ids))))
    return {drawer.id: drawer for drawer in load_drawers(connection, list(rows), scope)}


def count(connection: Connection, scope: Scope) -> int:
    return int(connection.scalars(scope.select(func.count())).one())


def changed_wings(connection: Connection, after: int) -> set[str]:
    changed = (select(_row.wing).where(moment > after) for moment in (_row.born, _row.retired))
    return set(connection.scalars(union(*changed)))


def provisional_ids(connection: Connection, ids: Sequence[str]) -> list[str]:
    """For drawers with words that only a hook has recorded, ids that still apply after mining.

    The transcript may put those words anywhere in their turn, so the ids are of all its rest.
    """
    heard = EVERYTHING._replace(kinds=("exchange",)).select(_row.id, _row.bundle)
    heard = heard.where(_row.id.in_(among(ids)), _row.end_position >= AFTER_ANY_TRANSCRIPT)
    return [rest_of(bundle.removeprefix("turn:")) for _, bundle in connection.execute(heard)]


def load_drawers(
    connection: Connection, rows: list[int], scope: Scope | None = None
) -> list[Drawer]:
    found = by_rows(connection, rows, scope)
    return [found[row] for row in rows]


def events_in(connection: Connection, bundle: str) -> list[int]:
    """The numbers of a bundle's live events."""
    return list(connection.scalars(select(registers.c.number).where(registers.c.bundle == bundle)))


class SessionSize(NamedTuple):
    session: str
    wing: str
    """The one that has most of its drawers. Only those are summarised."""
    drawers: int
    last: float
    conversation: str
    wings: frozenset[str]


def session_sizes(connection: Connection, session: str | None = None) -> list[SessionSize]:
    """The sessions that could be summarised, the most recently active first."""
    counts = (func.count(), _row.wing, func.max(_row.instant), _row.whole)
    query = (
        EVERYTHING._replace(session=session)
        .select(_row.session, *counts)
        .where(_row.session.is_not(None), _row.kind.in_(SUMMARISED_KINDS))
        .where(_row.bundle.startswith("turn:"))
        .group_by(_row.session, _row.wing)
    )
    by_session = defaultdict(list)
    for id, *part in connection.execute(query):
        by_session[id].append(part)
    found = []
    for id, parts in by_session.items():
        count, wing, _, conversation = max(parts)
        last, wings = max(part[2] for part in parts), frozenset(part[1] for part in parts)
        found.append(SessionSize(id, wing, count, last, conversation, wings))
    return sorted(found, key=lambda size: (-size.last, size.session))


def shown_summaries(connection: Connection) -> set[str]:
    return set(connection.scalars(EVERYTHING.select(_row.id).where(_row.kind == "summary")))


def written_summary(connection: Connection, scope: Scope, session: str) -> Drawer | None:
    in_wings = scope.unfiltered()._replace(wings=scope.wings)
    query = in_wings.select(_row.row, few=_row.id == summary_id(session))
    return next(iter(by_rows(connection, list(connection.scalars(query))).values()), None)
