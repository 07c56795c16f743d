"""The facts projection: the statements of chats and documents, each with a fixed rank.

Notes and coding sessions reach a wake-up as rules instead. Most of what is said while coding is an
order for that moment, which no cue tells from a decision.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, exists, select

from palacelog.projections.drawers.model import decode_gist
from palacelog.projections.drawers.queries import with_passages
from palacelog.projections.erasure import Erasure
from palacelog.projections.scope import Scope
from palacelog.projections.tables import (
    Batch,
    Projector,
    drawers,
    facts,
    passages,
)
from palacelog.text.sentences import plain

_STATEMENT_KINDS = ("decision", "preference")
# Judgements, on the 0 to 1 scale of a statement's weight. A file's sentence may be anybody's.
_DRAWER_KIND_BONUS = {"exchange": 0.0, "diary": 0.0, "file": -0.25}
# Keeps hedged and passing remarks out of a wake-up.
_MIN_WEIGHT = 0.5
# A year adds 0.1, so a rank favours the newer statement and still needs no clock.
_RANK_PER_SECOND = 0.1 / (365 * 86_400)
# A time that was read in the wrong zone is at most a day ahead.
_MAX_CLOCK_LEAD_SECONDS = 86_400


class KeyFact(NamedTuple):
    row: int
    wing: str
    kind: str
    text: str
    weight: float
    instant: float
    rank: float


class Facts(Projector):
    NAME = "facts"
    VERSION = 2

    def apply(self, batch: Batch) -> None:
        connection, row = batch.connection, drawers.c
        gone = select(row.row).where(row.retired > batch.after)
        when = select(row.retired).where(row.row == facts.c.row).scalar_subquery()
        connection.execute(facts.update().where(facts.c.row.in_(gone)).values(retired=when))
        new = with_passages(select(drawers, passages.c.text, passages.c.gist).select_from(drawers))
        new = new.where(row.born > batch.after, row.hall.is_not(None), ~row.is_coding)
        rows = [
            {
                **{
                    name: getattr(drawer, name)
                    for name in ("row", "wing", "born", "retired", "instant")
                },
                "kind": kind,
                "text": text,
                "weight": weight + _DRAWER_KIND_BONUS[drawer.kind],
                "rank": weight
                + _DRAWER_KIND_BONUS[drawer.kind]
                + drawer.instant * _RANK_PER_SECOND,
            }
            for drawer in connection.execute(new)
            if drawer.kind in _DRAWER_KIND_BONUS
            for kind, text, weight in _statements(drawer)
        ]
        if rows:
            connection.execute(facts.insert(), rows)

    def erase(self, erasure: Erasure) -> None:
        erasure.delete(facts.c.row, erasure.rows)

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        said = (
            drawers.c.id,
            facts.c.wing,
            facts.c.kind,
            facts.c.text,
            facts.c.weight,
            facts.c.rank,
        )
        query = select(*said).join_from(facts, drawers, facts.c.row == drawers.c.row)
        return connection.execute(query.where(facts.c.retired.is_(None)).order_by(*said))


def latest_credible() -> float:
    """What is dated after this was dated by a wrong clock."""
    return time.time() + _MAX_CLOCK_LEAD_SECONDS


def top_facts(connection: Connection, scope: Scope, limit: int) -> list[KeyFact]:
    """The highest-ranked facts of each wing in the scope, or of the whole palace.

    Only the scope's wings and `known_at` apply.
    """
    query = select(*(facts.c[name] for name in KeyFact._fields)).where(*scope.live(facts))
    if scope.without:
        query = query.where(facts.c.wing.not_in(scope.without))
    if scope.hidden.wings:
        query = query.where(exists().where(drawers.c.row == facts.c.row, *scope.unhidden()))
    best = query.order_by(facts.c.rank.desc(), facts.c.text.desc()).limit(limit)
    horizon, found = latest_credible(), []
    # One wing at a time, since only then does the index give the order.
    for of_wing in [best.where(facts.c.wing == wing) for wing in scope.wings] or [best]:
        top = [KeyFact(*row) for row in connection.execute(of_wing)]
        if misdated := [fact for fact in top if fact.instant > horizon]:
            # A wrong clock dated these, and they would outrank all that is said later.
            top = [
                *(
                    KeyFact(*row)
                    for row in connection.execute(of_wing.where(facts.c.instant <= horizon))
                ),
                *(fact._replace(instant=0, rank=fact.weight) for fact in misdated),
            ]
        found += top[:limit]
    return found


def _statements(drawer: Any) -> Iterator[tuple[str, str, float]]:
    return (
        (statement.kind, plain(drawer.text[statement.start : statement.end]), statement.weight)
        for statement in decode_gist(drawer.gist).statements
        if statement.kind in _STATEMENT_KINDS
        and statement.standalone
        and statement.weight >= _MIN_WEIGHT
    )
