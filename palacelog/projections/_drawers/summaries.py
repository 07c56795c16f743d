"""The drawer of a model's summary, which exists only while all that it was made from stands.

So whatever hides, changes or erases a part of a session takes the summary out of sight with it.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from palacelog._text.names import make_id
from palacelog._text.summaries import summary_text
from palacelog.ledger._events import Payload, SummaryWritten
from palacelog.ledger._header import Event
from palacelog.projections._drawers.composed import Composed, Proposed
from palacelog.projections._drawers.gist import Segment, gist_of
from palacelog.projections._drawers.room_names import for_talk
from palacelog.projections._scope import Scope
from palacelog.projections._tables import among, drawers, passages, summary_turns

SUMMARIES = SummaryWritten.key_of("")
SUMMARISED_KINDS = ("exchange", "observation")

_AFTER_ANY_PART = 2_000_000
_row = drawers.c


class Source(NamedTuple):
    """A drawer that a summary is made from."""

    id: str
    bundle: str
    kind: str
    wing: str
    time: str
    position: int
    text: str


def sources(connection: Connection, scope: Scope, ids: Sequence[str] | None = None) -> list[Source]:
    """The live drawers of turns, in the order in which they were said."""
    columns = (*(_row[name] for name in Source._fields[:-1]), passages.c.text)
    query = (
        scope.select(*columns, few=None if ids is None else _row.id.in_(among(ids)))
        .join(passages, _row.passage == passages.c.id)
        .where(_row.kind.in_(SUMMARISED_KINDS), _row.bundle.startswith("turn:"))
        .order_by(_row.instant, _row.position, _row.part, _row.id)
    )
    return [Source(*row) for row in connection.execute(query)]


def basis_of(found: Iterable[Source]) -> str:
    return make_id(*(part for one in sorted(found) for part in (one.id, one.text)))


class Dependants:
    """Which summaries have to be looked at again when a turn changes."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._are_any = connection.scalar(select(summary_turns.c.bundle).limit(1)) is not None

    def note(self, payload: Payload) -> None:
        stale = summary_turns.delete().where(summary_turns.c.summary == payload.key)
        self._connection.execute(stale)
        if isinstance(payload, SummaryWritten) and payload.turns:
            rows = [{"bundle": f"turn:{id}", "summary": payload.key} for id in set(payload.turns)]
            self._connection.execute(summary_turns.insert(), rows)
            self._are_any = True

    def of(self, bundles: Iterable[str | None]) -> set[str]:
        if not self._are_any:
            return set()
        query = select(summary_turns.c.summary).where(summary_turns.c.bundle.in_(among(bundles)))
        return set(self._connection.scalars(query))


def compose_summary(connection: Connection, bundle: Sequence[Event]) -> Iterator[Composed]:
    for _, _, summary in bundle:
        if isinstance(summary, SummaryWritten):
            turns = {f"turn:{id}" for id in summary.turns}
            held = sources(connection, Scope(), summary.drawers)
            found = [one for one in held if one.bundle in turns]
            if len({one.wing for one in found}) == 1 and basis_of(found) == summary.basis:
                yield _drawer(summary, found)


def _drawer(summary: SummaryWritten, found: Sequence[Source]) -> Composed:
    parts = {
        "request": [summary.request],
        "investigated": summary.investigated,
        "learned": summary.learned,
        "completed": summary.completed,
        "next_steps": summary.next_steps,
        "cited": [" ".join(id[:8] for id in summary.cited)],
    }
    text = summary_text(summary.title, parts)
    words = summary_text(summary.title, parts | {"cited": []})
    segments = [Segment(0, len(words), personal=False)]
    last, times = found[-1], {one.id: one.time for one in found}
    return Composed(
        id=summary.id,
        kind="summary",
        wing=last.wing,
        rooms=for_talk([(words, 1)], last.wing),
        has_stated_room=False,
        hall="hall_events",
        title=summary.title,
        by_model=True,
        proposed=[Proposed(*one, times[one[3]]) for one in summary.triples if one[3] in times],
        time=last.time,
        whole=summary.id,
        text=text,
        segments=segments,
        gist=gist_of(text, segments, has_statements=False),
        source=summary.model,
        session=summary.session,
        position=last.position,
        end_position=last.position,
        part=_AFTER_ANY_PART,
    )
