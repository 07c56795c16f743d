"""Which sessions there are to summarise, and which have a summary."""

from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import Connection, func

from palacelog._results.basic import Drawer
from palacelog.ledger._drafts.summaries import summary_id
from palacelog.projections._drawers.summaries import SUMMARISED_KINDS
from palacelog.projections._queries.drawers import by_rows
from palacelog.projections._scope import Scope
from palacelog.projections._tables import drawers

_row = drawers.c


class Extent(NamedTuple):
    session: str
    wing: str
    """The one that has most of its drawers. Only those are summarised."""
    drawers: int
    last: float
    conversation: str
    wings: frozenset[str]


def extents(connection: Connection, session: str | None = None) -> list[Extent]:
    """The session that was last active first."""
    counts = (func.count(), _row.wing, func.max(_row.instant), _row.whole)
    query = (
        Scope(session=session)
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
        found.append(Extent(id, wing, count, last, conversation, wings))
    return sorted(found, key=lambda one: (-one.last, one.session))


def shown_summaries(connection: Connection) -> set[str]:
    return set(connection.scalars(Scope().select(_row.id).where(_row.kind == "summary")))


def written_summary(connection: Connection, scope: Scope, session: str) -> Drawer | None:
    query = Scope(without=scope.without).select(_row.row, few=_row.id == summary_id(session))
    return next(iter(by_rows(connection, list(connection.scalars(query))).values()), None)
