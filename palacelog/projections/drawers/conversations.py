"""Reading a session as a conversation: finding it by its id, and its drawers turn by turn."""

import re
from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from palacelog.errors import NotFoundError, UsageError
from palacelog.projections.drawers.queries import by_id, imported_as
from palacelog.projections.scope import EVERYTHING, Scope, confidential_error
from palacelog.projections.tables import drawers

_row = drawers.c

_CANDIDATES_LISTED = 6  # Enough to choose from, in a message of a few lines.
_LAST_CHARACTER = "\U0010ffff"


class Turn(NamedTuple):
    """A prompt with all that answers it. A recap or an imported drawer is a turn by itself."""

    bundle: str
    conversation: str
    """A subagent's run is a conversation of its own, in its parent's session."""
    instant: float
    rows: list[int]
    """Of its drawers, as they were said, and last its observation."""
    ids: list[str]


def sessions_beginning(connection: Connection, scope: Scope, prefix: str) -> list[str]:
    """The sessions in a scope whose ids begin so, or only the one that has this very id."""
    for start in dict.fromkeys([prefix, prefix.lower()]):
        begun = _row.session.between(start, start + _LAST_CHARACTER)
        query = scope.select(_row.session, few=begun).distinct().order_by(_row.session)
        if found := list(connection.scalars(query)):
            return found[:1] if found[0] == start else found
    return []


def full_session(connection: Connection, scope: Scope, id: str) -> str:
    """The session that an id stands for: its own, a unique prefix, or that of a drawer in it."""
    found = sessions_beginning(connection, scope, id) or _sessions_of_drawer(connection, scope, id)
    if len(found) == 1:
        return found[0]
    if found:
        listed = [_described(connection, scope, name) for name in found[:_CANDIDATES_LISTED]]
        more = f", and {len(found) - len(listed):,} more" if len(found) > len(listed) else ""
        raise UsageError(f"several sessions begin with {id[:80]}: {', '.join(listed)}{more}")
    anywhere = EVERYTHING._replace(session=id, known_at=scope.known_at)
    if connection.scalar(anywhere.select(_row.row).limit(1)):
        raise confidential_error(f"session {id[:80]}")
    raise NotFoundError(f"there is no session {id[:80]!r}; `palacelog sessions` lists the latest")


def _sessions_of_drawer(connection: Connection, scope: Scope, id: str) -> list[str]:
    prefix = id.lower()
    begun = select(_row.row).where(_row.id.between(prefix, prefix + "g"))
    is_own = re.fullmatch(r"[0-9a-f]{4,64}", prefix) and connection.scalar(begun)
    if not (is_own or imported_as(connection, scope, id)):
        return []
    drawer = by_id(connection, scope, id)
    if not drawer.session:
        raise NotFoundError(f"the {drawer.kind} {drawer.short_id} belongs to no session")
    return [
        name
        for name in sessions_beginning(connection, scope, drawer.session)
        if name == drawer.session
    ]


def _described(connection: Connection, scope: Scope, session: str) -> str:
    # Beside one min(), SQLite takes a bare column from the row that has the minimum.
    query = scope.select(func.min(_row.instant), _row.time, few=_row.session == session)
    return f"{session} ({connection.execute(query).one().time[:16]})"


def turns_of_session(connection: Connection, scope: Scope, session: str) -> list[Turn]:
    """Its turns, by when each began.

    A turn stays in one piece, so subagents that ran at once do not interleave with their parent.
    Quotes are left out, since the drawers that they cite have their words.
    """
    columns = (_row.row, _row.id, _row.bundle, _row.whole, _row.instant, _row.position)
    query = scope.select(*columns, few=_row.session == session)
    query = query.where(_row.cites.is_(None), _row.kind != "commit")
    bundles = defaultdict(list)
    for row in connection.execute(query.order_by(_row.position, _row.part, _row.id)):
        bundles[row.bundle].append(row)
    ordered = sorted(bundles.values(), key=lambda rows: (rows[0].instant, rows[0].position))
    return [
        Turn(
            rows[0].bundle,
            rows[0].whole,
            rows[0].instant,
            [row.row for row in rows],
            [row.id for row in rows],
        )
        for rows in ordered
    ]


def branches_of_session(connection: Connection, scope: Scope, session: str) -> list[str]:
    """In the order in which it first was on each."""
    query = scope.select(_row.branch, few=_row.session == session).where(_row.branch.is_not(None))
    return list(connection.scalars(query.group_by(_row.branch).order_by(func.min(_row.instant))))
