"""The facts projection: the statements that a wake-up may hold, ranked once and for all."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, or_, select

from palacelog.projections.drawers.model import decode_gist
from palacelog.projections.drawers.queries import with_passages
from palacelog.projections.scope import Scope
from palacelog.projections.tables import Batch, Projector, drawers, facts, passages
from palacelog.text.sentences import is_clean, plain, sentences

_LASTING = ("decision", "preference")
_BY_KIND = {"note": 0.3, "exchange": 0.0, "diary": 0.0, "file": -0.25}
_BY_HALL = {"hall_facts": ("decision", 0.7), "hall_preferences": ("preference", 0.7)}
_ANY_NOTE = ("note", 0.0)
_FIRM = 0.5
_LONGEST = 240
# With this a rank favours the newer statement and still needs no clock.
_WORTH_OF_A_SECOND = 0.1 / (365 * 86_400)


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
    VERSION = 1

    def apply(self, batch: Batch) -> None:
        connection, row = batch.connection, drawers.c
        gone = select(row.row).where(row.retired > batch.after)
        when = select(row.retired).where(row.row == facts.c.row).scalar_subquery()
        connection.execute(facts.update().where(facts.c.row.in_(gone)).values(retired=when))
        new = with_passages(select(drawers, passages.c.text, passages.c.gist).select_from(drawers))
        new = new.where(row.born > batch.after, or_(row.hall.is_not(None), row.kind == "note"))
        rows = [
            {
                **{
                    name: getattr(one, name)
                    for name in ("row", "wing", "born", "retired", "instant")
                },
                "kind": kind,
                "is_note": one.kind == "note",
                "text": text,
                "weight": weight + _BY_KIND[one.kind],
                "rank": weight + _BY_KIND[one.kind] + one.instant * _WORTH_OF_A_SECOND,
            }
            for one in connection.execute(new)
            if one.kind in _BY_KIND
            for kind, text, weight in _statements(one)
        ]
        if rows:
            connection.execute(facts.insert(), rows)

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


def weightiest(connection: Connection, scope: Scope, limit: int) -> list[KeyFact]:
    """Of the scope, only the wings and `known_at` count. `kinds` may ask for notes alone."""
    query = select(*(facts.c[name] for name in KeyFact._fields)).where(*scope.live(facts))
    if scope.without:
        query = query.where(facts.c.wing.not_in(scope.without))
    if scope.kinds:
        query = query.where(facts.c.is_note)
    best = query.order_by(facts.c.rank.desc(), facts.c.text.desc()).limit(limit)
    # One wing at a time, since only then does the index give the order.
    each = [best.where(facts.c.wing == wing) for wing in scope.wings] or [best]
    return [KeyFact(*row) for one in each for row in connection.execute(one)]


def _statements(drawer: Any) -> Iterator[tuple[str, str, float]]:
    found = [
        (one.kind, plain(drawer.text[one.start : one.end]), one.weight)
        for one in decode_gist(drawer.gist).statements
        if one.kind in _LASTING and one.standalone and one.weight >= _FIRM
    ]
    yield from found
    if drawer.kind == "note" and not found:
        # Somebody chose to save it, which says more than any cue.
        start, end = next(sentences(drawer.text), (0, 0))
        if 0 < end - start <= _LONGEST and is_clean(drawer.text[start:end]):
            kind, weight = _BY_HALL.get(drawer.hall, _ANY_NOTE)
            yield kind, plain(drawer.text[start:end]), weight
