"""Reading the drawers that came and went after an event."""

from sqlalchemy import Connection, select

from palacelog._results.health import News
from palacelog.projections._queries.drawers import by_rows
from palacelog.projections._runner import checkpoint
from palacelog.projections._scope import Scope
from palacelog.projections._tables import among, drawers

_KINDS = ("exchange", "observation", "summary", "note", "diary")
_MOST_RETIRED = 1000

_row = drawers.c


def news(connection: Connection, scope: Scope, after: int | None, limit: int) -> News:
    """A reader who has missed too much, or a purge, gets the newest drawers afresh."""
    scope, reached = scope._replace(kinds=_KINDS), checkpoint(connection)
    if after is not None and reached.purge <= after <= reached.number:
        arrived = scope.select(_row.row, few=_row.born > after).order_by(_row.born.desc())
        rows = list(connection.scalars(arrived.limit(limit + 1)))
        ended = select(_row.id).where(_row.retired > after).limit(_MOST_RETIRED + 1)
        gone = connection.scalars(ended).all()
        if len(rows) <= limit and len(gone) <= _MOST_RETIRED:
            staying = connection.scalars(scope.select(_row.id, few=_row.id.in_(among(gone))))
            return _told(connection, rows, sorted(set(gone) - set(staying)), whole=False)
    newest = scope.select(_row.row).order_by(_row.instant.desc(), _row.position.desc())
    return _told(connection, list(connection.scalars(newest.limit(limit))), [], whole=True)


def _told(connection: Connection, rows: list[int], retired: list[str], *, whole: bool) -> News:
    found = by_rows(connection, rows)
    return News(
        event=checkpoint(connection).number,
        drawers=[found[row] for row in rows],
        retired=retired,
        whole=whole,
    )
