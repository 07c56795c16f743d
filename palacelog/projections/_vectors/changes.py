"""What the vector index has to hold, read from the drawers projection."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select, union

from palacelog._text.names import make_id
from palacelog.projections._queries.drawers import with_passages
from palacelog.projections._runner import checkpoint
from palacelog.projections._scope import Scope
from palacelog.projections._tables import among, drawers, passages
from palacelog.projections._vectors.texts import Texts, indexed_texts, sentence_texts, spoken_parts

_BATCH_DRAWERS = 2048
_FIELDS = (drawers.c.wing, drawers.c.hall, drawers.c.instant)


class Wanted(NamedTuple):
    signature: str
    """Equal for two versions of a drawer that are indexed alike."""
    texts: Texts
    sentences: Texts
    fields: dict[str, str | float]


class Changes(NamedTuple):
    through: int
    """The event that the index has reached once it holds these."""
    drawers: dict[str, Wanted | None]
    """Each as it is now, so that what is already retired is never embedded."""
    is_last: bool


def changes(connection: Connection, after: int) -> Changes:
    through = position = checkpoint(connection).number
    moments = (drawers.c.born, drawers.c.retired)
    for moment in moments:
        nth = select(moment).where(moment > after).order_by(moment).offset(_BATCH_DRAWERS)
        through = min(through, connection.scalar(nth.limit(1)) or position)
    changed = (select(drawers.c.id).where(one > after, one <= through) for one in moments)
    ids = connection.scalars(union(*changed)).all()
    return Changes(through, dict.fromkeys(ids) | _wanted(connection, ids), through == position)


def backlog(connection: Connection, after: int) -> int:
    """How many live drawers are newer than event `after`."""
    newer = Scope().select(func.count()).where(drawers.c.born > after)
    return int(connection.scalars(newer).one())


def signatures(connection: Connection, through: int) -> dict[str, str | None]:
    """What an index that has reached `through` holds. None marks drawers that changed since."""
    live = with_passages(Scope().select(drawers.c.id, passages.c.hash, *_FIELDS))
    found: dict[str, str | None] = {row[0]: make_id(*row[1:]) for row in connection.execute(live)}
    later = select(drawers.c.id).where((drawers.c.born > through) | (drawers.c.retired > through))
    return found | dict.fromkeys(connection.scalars(later))


def embedded_hashes(connection: Connection) -> set[str]:
    """Under these the vectors of every passage, live or retired, are cached."""
    rows = connection.execute(select(passages.c.text, passages.c.segments))
    return {hash for row in rows for hash in (*indexed_texts(*row), *spoken_parts(*row))}


def chroma_filter(scope: Scope) -> dict[str, Any] | None:
    """The scope in Chroma's terms. It leaves out the room, which changes with its wing's size."""
    conditions: list[dict[str, Any]] = [{"hall": scope.hall}] if scope.hall else []
    if scope.wings:
        conditions.append({"wing": {"$in": list(scope.wings)}})
    if scope.since is not None:
        conditions.append({"instant": {"$gte": int(scope.since) - 1}})
    if scope.before is not None:
        conditions.append({"instant": {"$lte": int(scope.before) + 1}})
    return {"$and": conditions} if len(conditions) > 1 else next(iter(conditions), None)


def _wanted(connection: Connection, ids: Iterable[str]) -> dict[str, Wanted]:
    columns = (drawers.c.id, passages.c.text, passages.c.segments, passages.c.hash, *_FIELDS)
    live = with_passages(Scope().select(*columns)).where(drawers.c.id.in_(among(ids)))
    return {
        row.id: Wanted(
            make_id(*row[3:]),
            indexed_texts(row.text, row.segments),
            sentence_texts(row.text, row.segments),
            {
                "wing": row.wing,
                "hall": row.hall or "",
                "instant": int(row.instant),
            },
        )
        for row in connection.execute(live)
    }
