"""Reading drawers: by id, by scope and as candidates of a search, and counting them."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, func, select

from palacelog.errors import NotFoundError, UsageError, suggestion
from palacelog.ledger.drafts.summaries import summary_id
from palacelog.ledger.events import ForgetSet
from palacelog.projections.declarations import display_name
from palacelog.projections.drawers.model import Gist, decode_gist
from palacelog.projections.drawers.retellings import HANDOFF
from palacelog.projections.replacements import PROPOSED, Replacement, Shown, pointers
from palacelog.projections.scope import Scope, confidential_error, standing_ties
from palacelog.projections.tables import Query, among, drawers, passages, registers, ties
from palacelog.results import Drawer, MessageRef, Room, Work
from palacelog.text.authorship import RETELLINGS
from palacelog.text.labels import count_tokens
from palacelog.text.names import MEMPALACE_ID, imported_id, name_key

# Shown ids have at least this many digits, and more where a neighbour shares them.
_SHORT_ID_LENGTH = 8
_MESSAGES = msgspec.json.Decoder(list[MessageRef])
_WORK = msgspec.json.Decoder(Work)
_others = drawers.alias("others")


def _around(session: Any) -> tuple[Any, Any]:
    """The ids that come before and after a session's."""
    other = _others.c.session
    below, above = select(func.max(other)), select(func.min(other))
    return below.where(other < session).label("below"), above.where(other > session).label("above")


_COLUMNS = (
    drawers,
    passages.c.text,
    display_name("wing", drawers.c.wing).label("wing_name"),
    display_name("room", drawers.c.room).label("room_name"),
    select(func.max(_others.c.id)).where(_others.c.id < drawers.c.id).label("lower"),
    select(func.min(_others.c.id)).where(_others.c.id > drawers.c.id).label("higher"),
    *_around(drawers.c.session),
)

_row = drawers.c
# Beside one max(), SQLite takes a bare column from the row that has the maximum.
_LATEST = (func.max(_row.instant).label("instant"), _row.time, func.count().label("size"))


class DrawerGist(NamedTuple):
    row: int
    kind: str
    time: str
    gist: Gist


def with_passages(query: Query) -> Query:
    return query.join(passages, drawers.c.passage == passages.c.id)


def in_scope(connection: Connection, scope: Scope) -> list[Drawer]:
    order = (
        drawers.c[name] for name in ("wing", "source", "whole", "position", "part", "cites", "id")
    )
    query = with_passages(scope.select(*_COLUMNS)).order_by(*order)
    return _drawers(connection, scope, connection.execute(query).all())


def by_rows(
    connection: Connection, rows: list[int], scope: Scope | None = None
) -> dict[int, Drawer]:
    """Without the reader's scope, `superseded_by` points only within the wings of these drawers."""
    query = with_passages(select(*_COLUMNS).select_from(drawers))
    found = connection.execute(query.where(drawers.c.row.in_(among(rows)))).all()
    return dict(zip((row.row for row in found), _drawers(connection, scope, found), strict=True))


def gists(connection: Connection, scope: Scope, limit: int | None = None) -> list[DrawerGist]:
    """The newest first. Quotes are left out, since the drawers that they cite have their words."""
    query = with_passages(
        scope.select(drawers.c.row, drawers.c.kind, drawers.c.time, passages.c.gist)
    )
    if not scope.pinned:
        query = query.where(drawers.c.cites.is_(None))
    rows = connection.execute(query.order_by(drawers.c.instant.desc(), drawers.c.id).limit(limit))
    return [DrawerGist(row, kind, time, decode_gist(gist)) for row, kind, time, gist in rows]


def diary_of(connection: Connection, scope: Scope, agent: str, last: int) -> list[Drawer]:
    own = with_passages(scope.select(*_COLUMNS)).where(drawers.c.agent == agent)
    rows = connection.execute(own.order_by(drawers.c.instant.desc(), drawers.c.id).limit(last))
    return _drawers(connection, scope, rows.all())


def full_id(connection: Connection, scope: Scope, id: str) -> str:
    """The id that a unique prefix stands for, of a drawer that is live or ever was.

    An imported drawer also answers to the id that it had in the other tool.
    """
    prefix = id.strip().lower()
    if imported := imported_as(connection, scope, id):
        if len(imported) > 1:
            raise UsageError(f"several imported stores have {id.strip()}: {', '.join(imported)}")
        return imported[0]
    if re.fullmatch(MEMPALACE_ID, id.strip()):
        raise NotFoundError(f"no drawer was imported as {id.strip()[:80]!r}")
    if not re.fullmatch(r"[0-9a-f]{4,64}", prefix):
        raise UsageError(f"{id[:80]!r} is not a drawer id, which has 4 or more hexadecimal digits")
    begun = _beginning(prefix)
    ids = connection.scalars(begun.where(~scope.hidden.drawer()).limit(5)).all()
    if not ids and connection.scalar(begun.limit(1)):
        raise confidential_error(f"drawer {prefix}")
    if not ids:
        raise NotFoundError(f"there is no drawer {prefix}")
    if len(ids) > 1:
        raise UsageError(f"several drawers begin with {prefix}: {', '.join(ids)}")
    return str(ids[0])


def _beginning(prefix: str) -> Query:
    return select(_row.id).where(_row.id.between(prefix, prefix + "g")).distinct()


def imported_as(connection: Connection, scope: Scope, id: str) -> list[str]:
    """The drawers that had this id in MemPalace, or this number in claude-mem.

    Digits may begin one of our own ids too. That wins when they are as many as we show.
    """
    id = id.strip().encode(errors="replace").decode()
    if number := re.fullmatch(r"#?([SPsp]?)0*([0-9]+)", id):
        may_be_ours = len(id) >= _SHORT_ID_LENGTH or id.startswith("0")
        if may_be_ours and connection.scalar(_beginning(id).limit(1)):
            return []
        is_it = _row.former_id == number[1].upper() + number[2]
    else:  # The chunks of a long drawer were joined.
        names = {id, re.sub(r"_chunk_\d+$", "", id)}
        is_it = _row.id.in_([imported_id("mempalace", name) for name in names])
    query = select(_row.id).where(is_it, ~scope.hidden.drawer()).distinct().order_by(_row.id)
    return list(connection.scalars(query.limit(5)))


def by_id(connection: Connection, scope: Scope, id: str) -> Drawer:
    """The live version of a drawer, or the last one if it was replaced."""
    versions = select(drawers.c.row).where(drawers.c.id == full_id(connection, scope, id))
    latest = versions.order_by(drawers.c.retired.is_not(None), drawers.c.born.desc())
    row = connection.scalars(latest.limit(1)).one()
    drawer = by_rows(connection, [row], scope)[row]
    follows = [drawer.id, drawer.cites]
    if drawer.kind == "observation" and not drawer.live:  # It retells its turn's exchanges.
        bundle = select(drawers.c.bundle).where(drawers.c.row == row).scalar_subquery()
        follows += connection.scalars(select(drawers.c.id).where(drawers.c.bundle == bundle))
    keys = [ForgetSet.key_of(drawer_id) for drawer_id in follows if drawer_id]
    if connection.scalar(
        select(registers.c.key).where(registers.c.key.in_(keys), registers.c.is_set)
    ):
        raise NotFoundError(f"drawer {drawer.short_id} was forgotten; `history` shows it")
    is_written = drawer.id == summary_id(drawer.session or "") or drawer.label in (
        *RETELLINGS,
        HANDOFF,
    )
    if not drawer.live and is_written:
        raise NotFoundError(f"summary {drawer.short_id} was withdrawn; `history` shows it")
    return drawer


def counts(connection: Connection, kind: str, scope: Scope) -> dict[str, int]:
    """How many drawers each wing, or each room, has."""
    key = drawers.c[kind]
    query = scope.select(display_name(kind, key), func.count()).group_by(key).order_by(key)
    return {row[0]: row[1] for row in connection.execute(query)}


def known_key(connection: Connection, kind: str, name: str, scope: Scope) -> str:
    """The key of a wing or room that has drawers in a scope, now or at its `known_at`."""
    key = name_key(name)
    for then in {scope, scope._replace(known_at=None)}:
        if connection.scalar(then.select(drawers.c.row).where(drawers.c[kind] == key).limit(1)):
            return key
    hint = suggestion(name, counts(connection, kind, scope))
    where = f" in {', '.join(scope.wings)}" if scope.wings else ""
    raise NotFoundError(
        f"there is no {kind} {name!r}{where}.{hint or f' `palacelog list-{kind}s` names them.'}"
    )


def _shortened(id: str, *neighbours: str | None) -> str:
    shared = max(len(os.path.commonprefix([id, other or ""])) for other in neighbours)  # noqa: RUF071
    return id[: max(_SHORT_ID_LENGTH, shared + 1)]


def _short_session(session: str, *neighbours: str | None) -> str:
    """An id that is a name, such as `standup-notes`, is kept whole unless it is long."""
    if len(session) <= 2 * _SHORT_ID_LENGTH:
        return session
    short = _shortened(session, *neighbours)
    return session if short[-1].isspace() else short


def _drawers(connection: Connection, scope: Scope | None, rows: Sequence[Any]) -> list[Drawer]:
    shown = [
        Shown(row.id, row.wing, row.bundle, bool(row.cites or row.work), row.text)
        for row in rows
        if row.retired is None or (scope and scope.known_at is not None)
    ]
    found = pointers(connection, scope, shown)
    made = _makers(connection, scope, [row.id for row in rows if row.commit])
    return [_drawer(row, found.get(row.id, []), made.get((row.id, row.wing))) for row in rows]


def _makers(
    connection: Connection, scope: Scope | None, commits: Sequence[str]
) -> dict[tuple[str, str], Any]:
    """The first tie of each of these commits, by its drawer's id and wing."""
    if not commits:
        return {}
    query = standing_ties(scope.known_at if scope else None, ties, *_around(ties.c.session))
    found = connection.execute(query.where(ties.c.commit.in_(among(commits)), ties.c.rank == 0))
    return {(tie.commit, tie.wing): tie for tie in found}


def _drawer(row: Any, replacements: Sequence[Replacement], tie: Any) -> Drawer:
    said = tie or row
    whole = [link for link in replacements if link.statement is None]
    statements = [] if whole else [link.statement for link in replacements if link.statement]
    return Drawer(
        id=row.id,
        short_id=_shortened(row.id, row.lower, row.higher),
        text=row.text,
        wing=row.wing_name,
        room=row.room_name,
        hall=row.hall,
        kind=row.kind,
        time=row.time,
        source=row.source,
        line=row.line,
        end_line=row.end_line,
        session=said.session,
        short_session=said.session and _short_session(said.session, said.below, said.above),
        branch=row.branch,
        commit=row.commit,
        tie=tie.evidence if tie else None,
        made_by=tie.drawer if tie else None,
        tokens=count_tokens(row.text),
        messages=_MESSAGES.decode(row.messages),
        title=row.title,
        label=row.label,
        work=row.work and _WORK.decode(row.work),
        cites=row.cites,
        model_written=row.by_model,
        pinned=row.pinned,
        superseded_by=next((link.new for link in whole or replacements), None),
        superseded_statements=statements,
        superseded_by_model=any(link.reason == PROPOSED for link in whole or replacements),
        live=row.retired is None,
    )


class Candidate(NamedTuple):
    """What ranking needs to know about a drawer that a search may return."""

    row: int
    id: str
    passage: int
    hash: str
    text: str
    context: str
    kind: str
    wing: str
    whole: str
    position: int
    end_position: int
    instant: float
    born: int
    bundle: str
    session: str | None
    label: str | None
    cites: str | None
    is_coding: bool

    @property
    def is_work(self) -> bool:
        """Whether it records work on code, whose time is when that was done."""
        return self.is_coding or self.kind == "commit" or self.label in RETELLINGS


_CANDIDATE_COLUMNS = [
    (drawers.c if name in drawers.c else passages.c)[name] for name in Candidate._fields
]


def candidates(connection: Connection, scope: Scope, of: Iterable[int]) -> list[Candidate]:
    """The drawers in a scope that have one of these passages."""
    query = with_passages(scope.select(*_CANDIDATE_COLUMNS, few=drawers.c.passage.in_(among(of))))
    return [Candidate(*row) for row in connection.execute(query).all()]


def candidates_by_id(connection: Connection, scope: Scope, ids: Iterable[str]) -> list[Candidate]:
    query = with_passages(scope.select(*_CANDIDATE_COLUMNS, few=drawers.c.id.in_(among(ids))))
    return [Candidate(*row) for row in connection.execute(query).all()]


def works(connection: Connection, rows: Iterable[int]) -> dict[int, Work]:
    """What each of these observations records."""
    if not (rows := list(rows)):
        return {}
    query = select(_row.row, _row.work).where(_row.row.in_(among(rows)), _row.work.is_not(None))
    return {row: _WORK.decode(work) for row, work in connection.execute(query)}


def turns_of_commits(connection: Connection, scope: Scope, ids: Sequence[str]) -> dict[str, str]:
    """The bundle of the turn that made each of these commits, where that is known."""
    if not ids:
        return {}
    query = standing_ties(scope.known_at, ties.c.commit, drawers.c.bundle)
    query = query.join(drawers, drawers.c.id == ties.c.drawer).where(ties.c.rank == 0)
    return {
        row[0]: row[1] for row in connection.execute(query.where(ties.c.commit.in_(among(ids))))
    }


def passage_ids(connection: Connection, hashes: Iterable[str]) -> list[int]:
    return list(connection.scalars(select(passages.c.id).where(passages.c.hash.in_(among(hashes)))))


def passages_of_work(connection: Connection, scope: Scope, limit: int) -> list[int]:
    """Those of a scope's observations and commits, the newest first."""
    query = scope.select(drawers.c.passage).where(drawers.c.kind.in_(("observation", "commit")))
    return list(connection.scalars(query.order_by(drawers.c.instant.desc()).limit(limit)))


def containing(connection: Connection, scope: Scope, text: str, limit: int) -> list[int]:
    """Passages that hold `text` as it is, newest first. This reads every text, so it is slow."""
    holds = func.instr(passages.c.text, text) > 0
    query = with_passages(scope.select(drawers.c.passage)).where(holds)
    return list(connection.scalars(query.order_by(drawers.c.row.desc()).limit(limit)))


class Diary(NamedTuple):
    agent: str
    wing: str
    entries: int
    latest: str


def room_counts(connection: Connection, scope: Scope) -> list[Room]:
    names = (
        display_name("wing", _row.wing).label("wing"),
        display_name("room", _row.room).label("room"),
    )
    keys = (_row.wing, _row.room, _row.hall)
    query = scope.select(*names, _row.hall, *_LATEST).group_by(*keys).order_by(*keys)
    found = []
    for (wing, room), group in groupby(connection.execute(query), key=lambda row: tuple(row[:2])):
        halls = list(group)
        found.append(
            Room(
                wing=wing,
                room=room,
                drawers=sum(hall.size for hall in halls),
                halls={hall.hall: hall.size for hall in halls if hall.hall},
                latest=max(halls, key=lambda hall: hall.instant).time,
            )
        )
    return found


def diaries(connection: Connection, scope: Scope) -> list[Diary]:
    query = scope.select(
        display_name("agent", _row.agent), display_name("wing", _row.wing), *_LATEST
    )
    rows = connection.execute(query.where(_row.agent.is_not(None)).group_by(_row.agent))
    return [Diary(row[0], row[1], row.size, row.time) for row in rows]
