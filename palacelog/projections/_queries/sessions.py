"""Reading drawers in the order of time."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select, tuple_, union

from palacelog._results.basic import Drawer
from palacelog._text.names import make_id
from palacelog.ledger._drafts.chats import AFTER_ANY_TRANSCRIPT
from palacelog.projections._drawers.turns import rest_of
from palacelog.projections._queries.drawers import by_rows
from palacelog.projections._scope import Scope
from palacelog.projections._tables import among, drawers

_row = drawers.c
_ORDER = (_row.instant, _row.position, _row.part, _row.id)


def in_order(
    connection: Connection, scope: Scope, limit: int, offset: int = 0, *, newest_first: bool = True
) -> list[Drawer]:
    order = (one.desc() if newest_first else one for one in _ORDER)
    query = scope.select(_row.row).where(_row.cites.is_(None)).order_by(*order)
    return _listed(connection, list(connection.scalars(query.limit(limit).offset(offset))))


def around(
    connection: Connection, scope: Scope, anchor: Drawer, before: int, after: int
) -> list[Drawer]:
    versions = select(*_ORDER).where(_row.id == anchor.id).order_by(_row.born.desc())
    place = tuple_(*connection.execute(versions.limit(1)).one())
    others = scope.select(_row.row).where(_row.cites.is_(None))
    earlier = others.where(tuple_(*_ORDER) < place).order_by(*(one.desc() for one in _ORDER))
    later = others.where(tuple_(*_ORDER) > place).order_by(*_ORDER)
    return [
        *reversed(_listed(connection, list(connection.scalars(earlier.limit(before))))),
        anchor,
        *_listed(connection, list(connection.scalars(later.limit(after)))),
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


def of_turn(connection: Connection, turn: str) -> list[Drawer]:
    query = Scope().select(_row.row, few=_row.bundle == f"turn:{turn}")
    return _listed(connection, list(connection.scalars(query)))


def count(connection: Connection, scope: Scope) -> int:
    return int(connection.scalars(scope.select(func.count())).one())


def changed_wings(connection: Connection, after: int) -> set[str]:
    changed = (select(_row.wing).where(moment > after) for moment in (_row.born, _row.retired))
    return set(connection.scalars(union(*changed)))


def stand_ins(connection: Connection, ids: Sequence[str]) -> list[str]:
    """For drawers that only a hook has heard, ids that still apply once the transcript is mined."""
    heard = Scope(kinds=("exchange",)).select(_row.id, _row.bundle)
    heard = heard.where(_row.id.in_(among(ids)), _row.position >= AFTER_ANY_TRANSCRIPT)
    turns = {id: bundle.removeprefix("turn:") for id, bundle in connection.execute(heard)}
    return [rest_of(turn) for id, turn in turns.items() if id != make_id("drawer", turn, 0)]


def _listed(connection: Connection, rows: list[int]) -> list[Drawer]:
    found = by_rows(connection, rows)
    return [found[row] for row in rows]
