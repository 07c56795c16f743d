"""Reading what a search needs to know about the drawers that it may return."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from palacelog.projections._queries.drawers import with_passages
from palacelog.projections._scope import Scope
from palacelog.projections._tables import among, drawers, passages


class Candidate(NamedTuple):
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


_COLUMNS = [(drawers.c if name in drawers.c else passages.c)[name] for name in Candidate._fields]


def candidates(connection: Connection, scope: Scope, of: Iterable[int]) -> list[Candidate]:
    """The drawers in a scope that have one of these passages."""
    query = with_passages(scope.select(*_COLUMNS, few=drawers.c.passage.in_(among(of))))
    return [Candidate(*row) for row in connection.execute(query).all()]


def passage_ids(connection: Connection, hashes: Iterable[str]) -> list[int]:
    return list(connection.scalars(select(passages.c.id).where(passages.c.hash.in_(among(hashes)))))


def containing(connection: Connection, scope: Scope, text: str, limit: int) -> list[int]:
    """Passages that hold `text` as it is, newest first. This reads every text, so it is slow."""
    holds = func.instr(passages.c.text, text) > 0
    query = with_passages(scope.select(drawers.c.passage)).where(holds)
    return list(connection.scalars(query.order_by(drawers.c.row.desc()).limit(limit)))
